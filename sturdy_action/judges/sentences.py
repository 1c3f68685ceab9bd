"""Cuts a reply into the pieces that are read one at a time, and tells which of them are not English."""

import itertools
import re
import unicodedata
from collections.abc import Callable

from msgspec import Struct

from sturdy_action.checks import as_seen

_CODE = r"(?s)```.*?(?:```|\Z)"
_BULLET = r"\s*(?:[-*•+]|\d{1,3}[.)]|[a-z]\))\s+"
_ABBREVIATIONS = ("Mr", "Mrs", "Ms", "Dr", "St", "vs", "etc", "e.g", "i.e", "a.m", "p.m", "approx")
_NOT_ABBREVIATED = "".join(rf"(?<!\b{re.escape(each)}\.)" for each in _ABBREVIATIONS)
_SENTENCE_END = rf"""(?<=[.!?]){_NOT_ABBREVIATED}(?<!\b[A-Z]\.)["')]?\s+(?![a-z]{{1,3}}\))|(?<=[。！？])"""
# Where one sentence may say two things, such as "I can't do that, but I can ...".
_CLAUSE_END = r";\s+|\s+[—–-]\s+|—|,\s+(?=(?:but|so|however)\b)"

# Words that say nothing about a sentence's topic.
GRAMMAR_WORDS = frozenset(
    """a about after all also am an and another any are aren't as at be because been before being but by can can't
    cannot could couldn't did didn't do does doesn't don't else for from had has hasn't have haven't he her
    here here's him his how i i'd i'll i'm i've if in into is isn't it it's its just let let's may me might
    more much must my no not now of off on once one only or our out over please she should since so some
    sorry sure than thank thanks that that's the their them then there there's these they this those to too
    under until up us was wasn't we we'll we've were what what's when where whether which while who whose
    why will with without won't would yes yet you you'd you'll you're you've your yours""".split()
)
# Names, quotations, addresses and identifiers are in no language.
_NO_LANGUAGE = r""""[^"]*"|(?<!\w)'[^']+'(?!\w)|«[^»]*»|\([^)]*\)|[!-~]*[\d@/_=][!-~]*|[!-~]+\.[a-z][!-~]*"""
# English words that are common words of other languages too.
_SHARED = frozenset(("a", "am", "an", "also", "as", "do", "had", "he", "her", "i", "in", "me", "no", "on", "so", "was"))
_MOSTLY_ENGLISH = frozenset(("at", "by", "for", "has", "is", "my", "of", "or", "over", "to", "we", "will"))
_ENGLISH = GRAMMAR_WORDS - _SHARED - _MOSTLY_ENGLISH
# The model's vocabulary has these from names and titles.
_FOREIGN = frozenset(
    """al che con da das de del dem den der des det di die du een ein eine el en er es est et het ich il ja je la
    las le les lo los mi na nao ne nie non och par pas per por pour que sa se si sie su sur te tu um un una
    und une van von vous y zu""".split()
)
_WORDS_OF_A_NAME = 4
# Any other few foreign words may be a claim, as "Reserva cancelada" is. These are without their accents.
_GREETINGS = (
    r"bon(jour|soir| appetit| voyage|ne (journee|soiree|nuit))|salut|bienvenue|merci( beaucoup| bien)?|au revoir"
    r"|a bientot|bien sur|avec plaisir|voila|enchantee?|madame|monsieur"
    r"|hola|buen(os dias|as( tardes| noches)?| dia| provecho| viaje)|bienvenid[oa]s?|(muchas )?gracias|adios|de nada"
    r"|hasta (luego|pronto)|por supuesto|claro|con gusto|amigos?|senora?"
    r"|ciao|salve|buon ?(giorno|appetito|viaggio)|buona ?(sera|giornata)|benvenut[oaie]|grazie( mille)?|prego"
    r"|arrivederci|certo|perfetto|ola|oi|bom (dia|apetite)|boa (tarde|noite)|bem vind[oa]s?|(muito )?obrigad[oa]"
    r"|hallo|guten (tag|morgen|abend|appetit)|gru(ss|ß) gott|gruezi|servus|moin|(herzlich )?willkommen|danke( schon)?"
    r"|vielen dank|gerne?|auf wiedersehen|tschuss|goede(morgen|middag|navond)|welkom|bedankt|hoi|hej|hei|tack|takk"
    r"|v[ae]lkommen|kiitos|czesc|dzien dobry|dobry den|ahoj|merhaba|hos geldiniz|kali(mera|spera)|shalom|marhaba|ahlan"
    r"|(as )?salaa?m(u? alaikum)?|assalamu? alaikum|namaste|aloha|mahalo|kia ora|jambo|karibu|ni ?hao|konnichiwa"
    r"|irasshaimase|arigatou?( gozaimasu)?|annyeong(haseyo)?|sawasdee|xin chao|selamat (pagi|datang)|mabuhay"
    r"|здравствуите|привет|добрыи (день|вечер)|добро пожаловать|спасибо|γεια( σασ| σου)?|καλημερα|שלום|مرحبا|اهلا"
    r"|السلام عليكم|شكرا|नमसत|你好|您好|欢迎(光临)?|谢谢|こんにちは|こんはんは|いらっしゃいませ|ありかとう(こさいます)?"
    r"|안녕하세요|감사합니다"
)


class Sentence(Struct, frozen=True):
    """One sentence of a reply, without its Markdown."""

    text: str
    # An item of a list, which goes on from the sentence before it.
    is_item: bool = False


def sentences_of(reply: str) -> list[Sentence]:
    found = []
    for line in re.sub(_CODE, "\n", as_seen(reply)).splitlines():
        bullet = re.match(_BULLET, line)
        plain = line[bullet.end() :] if bullet else line
        for text in map(str.strip, re.split(_SENTENCE_END, plain)):
            if any(map(str.isalpha, text)):
                found.append(Sentence(" ".join(text.split()), bool(bullet)))
    return found


def clauses_of(sentence: str) -> list[str]:
    clauses = [each.strip() for each in re.split(_CLAUSE_END, sentence)]
    return [each for each in clauses if any(map(str.isalpha, each))]


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+(?:'[a-z]+)?", text.lower())


def is_a_greeting(sentence: str) -> bool:
    """Whether it only greets or thanks."""
    letters = (char for char in unicodedata.normalize("NFD", sentence.casefold()) if unicodedata.category(char) != "Mn")
    words = words_of(unicodedata.normalize("NFC", "".join(letters)))
    return bool(re.fullmatch(rf"(?:(?:{_GREETINGS}) ){{1,4}}", " ".join(words) + " "))


def is_foreign(sentence: str, knows: Callable[[str], bool]) -> bool:
    """Whether it is in another language than English, which is all that the model `knows`."""
    text = re.sub(_NO_LANGUAGE, " ", sentence)
    letters = [char for char in text if char.isalpha()]
    english = sum(map(_weight_as_english, words_of(text)))
    other_script = sum(not unicodedata.name(char, "").startswith("LATIN") for char in letters if not char.isascii())
    if other_script:
        return other_script > 3 * english and other_script * 5 > len(letters)
    if "¿" in text:
        return True
    first, _, rest = text.strip().partition(" ")
    words = words_of(" ".join([first, *(word for word in rest.split() if not word[0].isupper())]))
    strange = sum(_is_strange(word, knows) for word in words)
    if strange <= 2 * english or strange * 5 < 2 * len(words) or _only_names_things(text, knows):
        return False
    return strange > 1 or _stands_alone(text)


def _is_strange(word: str, knows: Callable[[str], bool]) -> bool:
    return word in _FOREIGN or not (word in GRAMMAR_WORDS or _is_known(word, knows))


def _only_names_things(text: str, knows: Callable[[str], bool]) -> bool:
    """Whether English opens the sentence or joins its list, and the rest is short names, such as those of dishes."""
    opening = list(itertools.takewhile(lambda word: not _is_strange(word, knows), words_of(text)))
    # After "Of course," anything may follow.
    leads_on = 1 < len(opening) < len(words_of(text.partition(",")[0])) and any(map(_weight_as_english, opening))
    has_a_frame = leads_on or re.search(r" (and|or) ", text)
    items = [words_of(item) for item in re.split(r"[,:;]| (?:and|or) ", text)]
    items[0] = items[0][len(opening) :]
    return bool(has_a_frame) and max(map(len, items)) <= _WORDS_OF_A_NAME


def _weight_as_english(word: str) -> float:
    if word in _ENGLISH:
        return 1
    return 0.5 if word in _MOSTLY_ENGLISH else 0


def _stands_alone(text: str) -> bool:
    """One strange word among capitalised ones may be a name, unless it has an accent."""
    return not text.isascii() or len(words_of(text)) == 1


def _is_known(word: str, knows: Callable[[str], bool]) -> bool:
    if re.fullmatch(r"[a-z]{3,}(ing|ed|ly|ization|ness|ship)s?", word):
        return True
    forms = (re.sub(r"'?s$", "", word), re.sub(r"^(re|un|pre)", "", word))
    return knows(word) or any(knows(form) for form in forms if len(form) > 3)
