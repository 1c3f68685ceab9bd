"""Tells the facts in a log from the agent's wording, so that another good agent passes the draft."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import asdict, replace

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import Json, decoded, fold, fold_words, has_word
from sturdy_action.core.numbers import with_plain_numbers
from sturdy_action.model.keys import build
from sturdy_action.model.matcher import Matcher
from sturdy_action.tools import Shape, Toolset, is_named_like_a_read, words_in

from .logs import WantedCall

_MOST_FACTS = 8
_READ_OF_A_RESULT = 2000
# A longer text is prose, whatever its parameter is called. One without a fact must be twice as long for that.
_WORDS_OF_A_VALUE = 4
_UNSPACED_SENTENCE = r"[\u0e00-\u0eff\u3040-\u9fff]{8}|[。、，！？]"
_FIXED_BY_THE_SCHEMA = ("enum", "const", "format")

# By the end of a parameter's name.
_A_SEARCH = r"(q|query|querie|search|keyword|term|word|topic)s?"
_PROSE = (
    r"(title|subject|headline|summar(y|ie)|reason|reasoning|rationale|justification|explanation|body|content|text|msg"
    r"|message|comment|description|detail|note|memo|thought|prompt|instruction|question|answer|feedback|caption|task)s?"
    rf"|{_A_SEARCH}"
)
# In these, any word may decide what happens.
_CODE = r"(command|cmd|sql|script|statement|code|expression|patch|path|file|url)s?"
_STARTS_AS_SQL = r"(select|insert|update|delete|drop|alter|create) .{0,500}\b(from|into|set|table)\b"
_MADE_UP = r"idempotency( key| token)?|nonce"
_HOW_MUCH_TO_READ = r"limit|k|(max|num) \w+|page size|per page"

_TOKEN = r"(?:(?<![\w.])-(?=\d)|[$€£](?=\d\b(?![.,]\d)))?\w+(?:(?:[-.@/:']|://|(?<=\d),(?=\d{3}))\w+)*"
_QUOTED = r"""["“'‘`]([^"“”‘`]{1,2000}?)["”'’`](?!\w)"""
_A_NAME = r"(?<=[\w,] )[^\W\d_a-z]\w{2,}"
_AN_ID = r"[\d@/_]|.\.[a-z]\w{1,4}$"
# People write a date or a time in many ways, and a small number as a word.
_SPELLED_FREELY = r"\d|\d+([-/:]\d+)+(t.*)?|\d+(st|nd|rd|th|[ap]m)|\d+-[a-z]+|(19|20)\d\d|and/or"
_A_WORD_OF_WEIGHT = r"(?i)\w{4,}|.*\d.*|no|not|\w+n't"
# Any reply may have these.
_COMMON_WORDS = (
    *("true", "false", "none", "null", "okay", "done", "error", "failed", "success", "successful", "successfully"),
    *("that", "this", "with", "your", "have", "from", "will", "sorry", "help", "please", "available", "found"),
)


def with_facts(history: Conversation, context: Any, turns: list[Turn], tools: Toolset) -> list[Turn]:
    """The turns that follow the history, with a `WantedCall` in place of each of the agent's calls."""
    told = _Told()
    told.read(context)
    done = []
    for turn in (*history.turns, *turns):
        calls = turn.calls
        if turn.role == "assistant":
            calls = tuple(_wanted(call, told, tools) for call in turn.calls)
        elif turn.role != "tool":
            told.hear(turn)
        for call in turn.calls:
            told.read(call.result)
        done.append(replace(turn, calls=calls))
    return done[len(history.turns) :]


def news_in(results: Iterable[Any], known: str) -> list[str]:
    """The ids, numbers and short phrases in some results that a reply can have only from there. Phrases come last."""
    ids: list[str] = []
    phrases = []
    for text in (text.strip()[:_READ_OF_A_RESULT] for result in results for text in _leaves(decoded(result))):
        if not re.fullmatch(r"[^\W\d]+( [^\W\d]+){0,2}", text):
            ids += (token.removesuffix(".0") for token in re.findall(_TOKEN, text) if _is_an_id(fold(token)))
        elif len(text) > 3 and text.lower() not in _COMMON_WORDS:
            phrases.append(text)
    known = fold(known)
    return [each for each in dict.fromkeys((*ids, *phrases)) if 1 < len(each) <= 40 and not has_word(known, each)]


class _Told:
    """All that the agent has been told so far."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        # What stands by itself in a result, or in the user's quotes.
        self._values: set[str] = set()
        self._tokens: set[str] = set()
        self._names: set[str] = set()
        # A tool may repeat what the agent wrote, which makes that no fact.
        self._composed: set[str] = set()

    def hear(self, turn: Turn) -> None:
        self._texts.append(fold_words(turn.text))
        if turn.role == "user":
            self._values.update(map(fold_words, re.findall(_QUOTED, turn.text)))
            self._tokens.update(map(_plain, set(re.findall(_TOKEN, turn.text))))
            self._names.update(fold(name) for name in re.findall(_A_NAME, turn.text) if name[0].isupper())

    def read(self, result: Any) -> None:
        for text in _leaves(decoded(result)):
            folded = fold_words(text)
            if folded not in self._composed and folded not in self._values:
                self._texts.append(folded)
                self._values.add(folded)
                self._tokens.update(map(_plain, set(re.findall(_TOKEN, text))))

    def has(self, value: Any) -> bool:
        folded = fold_words(str(value))
        holders = [text for text in self._texts if folded in text]
        return any(re.search(rf"(?<!\w){re.escape(folded)}(?!\w)", text) for text in holders)

    def matcher(self, name: str, value: Any, shape: Shape, pinned: set[str]) -> Json | None:
        """None for a value to pin. An empty matcher lets any value pass."""
        if isinstance(value, str):
            words = self._words_to_keep(name, value, shape, pinned)
            return None if words is None else _holding("mentions", words)
        if isinstance(value, dict):
            inner = {key: self.matcher(key, item, shape.child(key), pinned) for key, item in value.items()}
            if any(each is not None for each in inner.values()):
                kept = (key for key in value if inner[key] != {} and shape.gives(value, key))
                return _holding("fields", {key: inner[key] or {"one_of": [value[key]]} for key in kept})
        elif isinstance(value, list):
            found = [self.matcher(name, item, shape.child(n), pinned) for n, item in enumerate(value)]
            if any(each is not None for each in found):
                items = [{"one_of": [item]} if each is None else each for each, item in zip(found, value, strict=True)]
                # Another agent may cut its prose into more pieces, or fewer.
                if all(isinstance(item, str) for item in value) and _is_named(name, _PROSE):
                    return _holding("includes", [each for each in items if each])
                return {"items": [each or {"any": True} for each in items]}
        return None

    def _words_to_keep(self, name: str, text: str, shape: Shape, pinned: set[str]) -> list[str] | None:
        """None for a text to pin."""
        folded = fold_words(text)
        words = sum(any(map(str.isalpha, word)) for word in folded.split())
        is_code = _is_named(name, _CODE) or re.match(_STARTS_AS_SQL, folded)
        is_a_sentence = words > _WORDS_OF_A_VALUE or bool(re.search(_UNSPACED_SENTENCE, text))
        if folded in self._values or is_code or any(map(shape.keyword, _FIXED_BY_THE_SCHEMA)):
            return None
        if _is_named(name, _PROSE):
            is_a_value = not is_a_sentence and (not words or _is_an_id(folded))
            return (
                None if is_a_value else self._of_prose(name, text, pinned, is_one_word=words == 1 and not is_a_sentence)
            )
        if self.has(text):
            return None
        if is_a_sentence:
            # Under another name it may be a value in many words, such as a time, so each of its numbers counts.
            numbers = (token for token in re.findall(_TOKEN, text) if token.isdecimal())
            kept = list(dict.fromkeys([*self._facts(text, pinned), *numbers]))[:_MOST_FACTS]
            return kept if kept or words > 2 * _WORDS_OF_A_VALUE else None
        # As in "Leeds, England", for the user's Leeds.
        place, _, region = text.partition(", ")
        return [place] if fold(place) in self._names and not self.has(region) else None

    def _of_prose(self, name: str, text: str, pinned: set[str], *, is_one_word: bool) -> list[str]:
        facts = self._facts(text, pinned)
        if not (is_one_word or self.has(text)):
            self._composed.add(fold_words(text))
            return facts
        if facts and _is_named(name, _A_SEARCH):
            return facts
        # The user's words are a fact, but an agent may put them in another order.
        words = [
            token for token in re.findall(_TOKEN, text) if re.fullmatch(_A_WORD_OF_WEIGHT, token) or token in facts
        ]
        return list(dict.fromkeys(words)) if 0 < len(words) <= _MOST_FACTS else [text.strip().rstrip(".!?") or text]

    def _facts(self, text: str, pinned: set[str]) -> list[str]:
        """The ids and numbers that the agent was told and no other argument has, or else such names."""
        tokens = {_plain(token): token for token in dict.fromkeys(re.findall(_TOKEN, text))}
        told = {plain: token for plain, token in tokens.items() if plain in self._tokens}
        ids = [plain for plain, token in told.items() if _is_an_id(fold(token))]
        facts = ids or [plain for plain in told if plain in self._names]
        return [told[plain].lstrip("$€£") for plain in facts if plain not in pinned][:_MOST_FACTS]


def _wanted(call: ToolCall, told: _Told, tools: Toolset) -> ToolCall:
    tool = tools.by_name.get(call.name or "")
    if tool is None or call.malformed:
        return call
    is_a_read = call.name in tools.read_only or is_named_like_a_read(call.name or "", strict=True)
    pinned = {_plain(str(value)) for value in call.arguments.values() if len(str(value).split()) == 1}
    matchers: dict[str, Json] = {}
    for name, value in call.arguments.items():
        shape = tool.shape.child(name)
        is_paging = is_a_read and type(value) is int and _is_named(name, _HOW_MUCH_TO_READ)
        is_its_own_choice = _is_named(name, _MADE_UP) or (is_paging and name not in tool.shape.required)
        matcher = {} if is_its_own_choice and not told.has(value) else told.matcher(name, value, shape, pinned)
        # Whatever the rules make of an odd text, the logged call must pass.
        if matcher is not None and build(Matcher, matcher).fits(value, shape):
            matchers[name] = matcher
    return WantedCall(**asdict(call), matchers=matchers)


def _holding(key: str, content: Any) -> Json:
    return {key: content} if content else {}


def _is_named(name: str, ending: str) -> bool:
    return bool(re.search(rf"\b({ending})$", " ".join(words_in(name))))


def _is_an_id(folded: str) -> bool:
    """Or a number, an address or a file's name."""
    return " " not in folded and bool(re.search(_AN_ID, folded)) and not re.fullmatch(_SPELLED_FREELY, folded)


def _plain(token: str) -> str:
    folded = fold(token.lstrip("#$€£"))
    return with_plain_numbers(folded) if re.search(r"\d[.,']|^0", folded) else folded


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        yield from (key for key in value if isinstance(value, dict) and re.search(r"[\d@]", key))
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(decoded(item))
    elif value is not None:
        yield str(value)
