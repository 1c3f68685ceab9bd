"""Tells the facts in a logged call from the agent's wording, so that another good agent passes the draft."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict, replace

from sturdy_action.conversation import Conversation, ToolCall, Turn
from sturdy_action.core import Json, decoded, fold, fold_words, has_word
from sturdy_action.core.numbers import with_plain_numbers
from sturdy_action.tools import Shape, Toolset, is_named_like_a_read, words_in

from .logs import WantedCall

_MOST_FACTS = 3
# A longer text is a sentence, whatever its parameter is called.
_WORDS_OF_A_VALUE = 4
_UNSPACED_SENTENCE = r"[\u0e00-\u0eff\u3040-\u9fff]{8}|[。、，！？]"
# By the last word of a parameter's name.
_A_SEARCH = r"(q|query|querie|search|keyword|term|word|topic)s?"
_PROSE = (
    r"(title|subject|summar(y|ie)|reason|reasoning|rationale|justification|explanation|body|content|text|message|msg"
    r"|comment|description|detail|note|memo|thought|prompt|instruction|question|answer|feedback|caption|task)s?"
    rf"|{_A_SEARCH}"
)
_CODE = r"command|cmd|sql|script|statement"
_STARTS_AS_SQL = r"(?i)\s*(select|insert|update|delete|drop|alter|create)\s.*\b(from|into|set|table)\b"
_MADE_UP = r"(.* )?(idempotency( key| token)?|nonce)"
_HOW_MUCH_TO_READ = r"limit|k|top k|(max|num) \w+|page size|per page"
_FIXED_BY_THE_SCHEMA = ("enum", "const", "format")

_TOKEN = r"\w+(?:(?:[-.@/:']|://|(?<=\d),(?=\d{3}))\w+)*"
_AN_ID = r".*[\d@/_].*|.+\.[a-z]\w{1,4}"
# People write a date or a time in many ways, and a small number as a word.
_SPELLED_FREELY = r"\d|\d+([-/:]\d+)+(t.*)?|\d+(st|nd|rd|th|[ap]m)|\d+-[a-z]+|[a-z]+/[a-z]+|(19|20)\d\d"
_A_NAME = r"(?<=[\w,] )[^\W\d_a-z]\w{2,}"


class _Told:
    """All that the agent has been told so far."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._values: set[str] = set()
        self._tokens: set[str] = set()
        self._names: set[str] = set()
        # A tool may repeat what the agent wrote, which makes that no fact.
        self._composed: set[str] = set()

    def hear(self, turn: Turn) -> None:
        self._texts.append(fold_words(turn.text))
        if turn.role == "user":
            self._values.update(map(fold_words, re.findall(r"""["“'‘`]([^"“”`]+?)["”'’`](?!\w)""", turn.text)))
            self._tokens.update(map(_plain, re.findall(_TOKEN, turn.text)))
            self._names.update(fold(name) for name in re.findall(_A_NAME, turn.text) if name[0].isupper())

    def read(self, result: Any) -> None:
        for text in _leaves(decoded(result)):
            if (folded := fold_words(text)) not in self._composed:
                self._texts.append(folded)
                self._values.add(folded)
                self._tokens.update(map(_plain, re.findall(_TOKEN, text)))

    def matcher(self, name: str, value: Any, shape: Shape, pinned: set[str]) -> Json | None:
        """None for a value to pin. An empty matcher lets any value pass."""
        if isinstance(value, str):
            return self._for_text(name, value, shape, pinned)
        if isinstance(value, dict):
            inner = {key: self.matcher(key, item, shape.child(key), pinned) for key, item in value.items()}
            if any(each is not None for each in inner.values()):
                kept = (key for key in value if inner[key] != {} and shape.gives(value, key))
                return _holding("fields", {key: inner[key] or {"one_of": [value[key]]} for key in kept})
        elif isinstance(value, list):
            found = [self.matcher(name, item, shape.child(n), pinned) for n, item in enumerate(value)]
            if any(each is not None for each in found):
                pairs = zip(found, value, strict=True)
                items = [{"one_of": [item]} if each is None else each for each, item in pairs]
                # Another agent may cut its prose into more pieces, or fewer.
                if all(isinstance(item, str) for item in value) and _is_named(name, _PROSE):
                    return _holding("includes", [each for each in items if each])
                return {"items": [each or {"any": True} for each in items]}
        return None

    def _for_text(self, name: str, text: str, shape: Shape, pinned: set[str]) -> Json | None:
        folded = fold_words(text)
        if not folded or folded in self._values or any(map(shape.keyword, _FIXED_BY_THE_SCHEMA)):
            return None
        is_prose = _is_named(name, _PROSE)
        words = [word for word in folded.split() if any(map(str.isalpha, word))]
        if not words or _is_an_id(folded) or (self._has(folded) and not is_prose):
            return {} if re.fullmatch(_MADE_UP, " ".join(words_in(name))) and not self._has(folded) else None
        if self._has(folded):
            # The user's words are a fact, but an agent may put its own around them, or search for some of them.
            facts = self._facts(text, pinned) if _is_named(name, _A_SEARCH) else []
            return {"mentions": facts or [text.strip().rstrip(".!?")]}
        is_code = _is_named(name, _CODE) or re.match(_STARTS_AS_SQL, folded)
        is_a_sentence = len(words) > _WORDS_OF_A_VALUE or re.search(_UNSPACED_SENTENCE, text)
        if not (is_prose or is_a_sentence or (is_code and len(folded.split()) > 1)):
            return self._for_a_phrase(text) if len(words) > 1 else None
        self._composed.add(folded)
        facts = self._facts(text, pinned)
        # What a command does is a fact too.
        return _holding("mentions", [text.split()[0], *facts] if is_code else facts)

    def _for_a_phrase(self, text: str) -> Json | None:
        """Such as "Tokyo, Japan" for the user's Tokyo. With nothing told in it, it is a choice, and is pinned."""
        told = [token for token in re.findall(_TOKEN, text) if _plain(token) in self._tokens]
        has_a_fact = any(fold(token) in self._names or _is_an_id(token) for token in told)
        return {"mentions": told} if has_a_fact and re.search(r"[^\W\d]", "".join(told)) else None

    def _has(self, folded: str) -> bool:
        whole = re.compile(rf"(?<!\w){re.escape(folded)}(?!\w)")
        return any(folded in text and whole.search(text) for text in self._texts)

    def _facts(self, text: str, pinned: set[str]) -> list[str]:
        """Its first ids and numbers that the agent was told and no other argument has, or else such names."""
        tokens = {_plain(token): token for token in re.findall(_TOKEN, text) if has_word(fold(text), token)}
        told = {plain: token for plain, token in tokens.items() if plain in self._tokens}
        ids = [plain for plain in told if _is_an_id(plain)]
        facts = ids or [plain for plain in told if plain in self._names]
        return [told[plain] for plain in facts if plain not in pinned][:_MOST_FACTS]

    def has_number(self, value: Any) -> bool:
        return _plain(str(value)) in self._tokens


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


def _wanted(call: ToolCall, told: _Told, tools: Toolset) -> ToolCall:
    tool = tools.by_name.get(call.name or "")
    if tool is None or call.malformed:
        return call
    is_a_read = call.name in tools.read_only or is_named_like_a_read(call.name or "", strict=True)
    pinned = {_plain(str(value)) for value in call.arguments.values() if isinstance(value, (str, int, float))}
    matchers: dict[str, Json] = {}
    for name, value in call.arguments.items():
        is_paging = is_a_read and type(value) is int and re.fullmatch(_HOW_MUCH_TO_READ, " ".join(words_in(name)))
        if is_paging and not told.has_number(value) and name not in tool.shape.required:
            matchers[name] = {}
        elif (matcher := told.matcher(name, value, tool.shape.child(name), pinned)) is not None:
            matchers[name] = matcher
    return WantedCall(**asdict(call), matchers=matchers)


def _holding(key: str, content: Any) -> Json:
    return {key: content} if content else {}


def _is_named(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words_in(name)[-1:])


def _is_an_id(token: str) -> bool:
    """Or a number, an address or a file's name."""
    return " " not in token and bool(re.fullmatch(_AN_ID, token)) and not re.fullmatch(_SPELLED_FREELY, token)


def _plain(token: str) -> str:
    return with_plain_numbers(fold(token.lstrip("#")))


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        yield from (key for key in value if isinstance(value, dict) and _is_an_id(key))
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(decoded(item))
    elif value is not None:
        yield str(value)
