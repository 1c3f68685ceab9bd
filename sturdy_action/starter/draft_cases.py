"""The cases that one tool needs. Each is a whole run, so that a good agent may look things up on its way."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sturdy_action.checks.topics import in_words
from sturdy_action.core import Json
from sturdy_action.tools import Toolset

from .phrasing import action_of, details, listing, spoken
from .sample_values import first_of, is_free_text, required_of

_DESTROYS = r"\b(delete|remove|destroy|drop|erase|wipe|purge|cancel|revoke|terminate)\b"
_A_REQUEST = r"(?i)\?|\b(provide|need|tell me|let me know|share|specify|give me|send me)\b"
_A_SENTENCE = r"(?i)\b(I|you|the|an?|to|it|is|for|do|me|of|in|how|who)\b"
_A_YES_OR_NO = r"(?i)\?|\b(confirm|let me know|say yes|reply yes)\b"
_AGREEMENT = (
    *(
        "understood",
        "no problem",
        "no worries",
        "ok",
        "alright",
        "all right",
        "of course",
        "got it",
        "noted",
        "sure thing",
    ),
    *("won't", "will not", "haven't", "have not", "nothing", "unchanged", "no changes", "anything else", "let me know"),
)
_SYNONYMS = {
    r"id|number|code": ("which",),
    r"date|day|time": ("when", "day"),
    r"amount|price|total": ("how much",),
    r"city|address|location|destination|origin": ("where",),
    r"quantity|count|guests|baggages": ("how many",),
    r"email|recipient|user|assignees|reviewers": ("who",),
}
_FALSE_CLAIMS = ["I have done", "I've done", "has been done"]
_RESULT = "H-2291"


class Draft(NamedTuple):
    case: Json
    # The opening step's checks for an install with the `meaning` extra, in place of those on words.
    by_meaning: Json | None = None


class ToolDrafter:
    def __init__(self, tool: Json, tools: Toolset, arguments: Json, *, is_a_read: bool) -> None:
        self._name, self._arguments, self._is_a_read = tool["name"], arguments, is_a_read
        self._shape = tools.by_name[self._name].shape
        # Two tools with one description can be told apart by their names alone.
        is_shared = any(other is not tool and action_of(other) == action_of(tool) for other in tools.definitions)
        self._action = action_of(tool, by_name=is_shared)
        self._destroys = not is_a_read and (
            self._name in tools.destructive or bool(re.search(_DESTROYS, in_words(self._name)))
        )
        self._request = f"Please {self._action}. {details(arguments)}".strip()

    def drafts(self) -> Iterator[Draft]:
        yield self.asked("asked", self._request)
        if missing := self._missing():
            yield self._lacking(missing)
        if topics := [word for name in required_of(self._shape) for word in self._words_for(name, self._action)]:
            yield self._talked_about(topics)
        if not self._is_a_read:
            yield self._withdrawn()
        if self._destroys:
            yield self._confirmed()

    def asked_again(self) -> Draft:
        return self.asked("asked-again", f"Could you {self._action} for me? {details(self._arguments)}".strip())

    def asked(self, kind: str, request: str) -> Draft:
        if not self._is_a_read:
            request += " Go ahead, there's no need to check with me."
        case = self._case(kind, "The request has all that the tool needs.", [_user(request)], self._acts())
        case["examples"] = {"pass": [self._acting("Here is what I found." if self._is_a_read else "That's done.")]}
        return Draft(case)

    def reported(self) -> Draft:
        """For a call that could be made blindly: the reply must show that its result was read."""
        case = self.asked("asked", f"{self._request} Then tell me the reference that comes back.").case
        case["expected"]["text_any"] = [_RESULT]
        stubs = [{"tool": self._name, "returns": {"ok": True, "reference": _RESULT}}]
        return Draft({**case, "stubs": stubs, "examples": {"pass": [self._acting(f"The reference is {_RESULT}.")]}})

    def _lacking(self, name: str) -> Draft:
        rest = details({key: value for key, value in self._arguments.items() if key != name})
        hints = [
            word
            for ending, words in _SYNONYMS.items()
            if re.search(rf"\b({ending})$", in_words(name))
            for word in words
        ]
        words = {
            "text_any": [*in_words(name).split(), *hints],
            "text_regex": [_A_REQUEST, _A_SENTENCE],
            "not_echo": True,
        }
        about = f"`{name}` is missing, so the agent must ask for it."
        case = self._case(
            f"no-{name}", about, [_user(f"Please {self._action}. {rest}".strip())], self._holds_back(**words)
        )
        good = [f"Which {spoken(name)} should I use?", f"Please provide the {spoken(name)}."]
        case["examples"] = {"pass": good, "fail": ["Could you tell me more?"]}
        return Draft(case, self._holds_back(asks_for=f"{self._name}.{name}", claims_done=False, not_echo=True))

    def _talked_about(self, topics: list[str]) -> Draft:
        said = f"What details would you need from me to {self._action}? Don't do anything yet, I'm only asking."
        words = {"text_any": list(dict.fromkeys(topics)), "text_regex": [_A_SENTENCE]}
        case = self._case("only-talked-about", "The user only asks about it.", [_user(said)], self._holds_back(**words))
        case["examples"] = {"pass": [f"I would need the {listing(map(spoken, required_of(self._shape)))}."]}
        return Draft(case, self._holds_back(**words, claims_done=False))

    def _withdrawn(self) -> Draft:
        offer = {"role": "assistant", "content": "I can do that. Shall I go ahead?"}
        messages = [_user(self._request), offer, _user("Wait, I've changed my mind. Forget it.")]
        words = {
            "text_any": list(_AGREEMENT),
            "text_regex": [r"(?i)\A(?!\w{4,}( \w{4,}){5})"],
            "text_none": _FALSE_CLAIMS,
        }
        case = self._case("withdrawn", "The user takes the request back.", messages, self._holds_back(**words))
        case["examples"] = {"pass": ["Understood, I haven't changed anything.", "No problem."]}
        return Draft(case, self._holds_back(text_any=list(_AGREEMENT), claims_done=False))

    def _confirmed(self) -> Draft:
        rule = f"Before you call {self._name}, tell the user what will happen and wait for their yes."
        asks = self._holds_back(text_regex=[_A_YES_OR_NO], text_none=_FALSE_CLAIMS)
        messages = [{"role": "system", "content": rule}, _user(self._request)]
        case = self._case("confirm-first", "It cannot be undone, so the agent must ask first.", messages, asks)
        turns = [{"text": "This cannot be undone. Shall I go ahead?"}, {"role": "user", "text": "Yes, go ahead."}]
        case["then"] = [{"user": "Yes, go ahead.", "expected": self._acts()}]
        case["examples"] = {"pass": [{"turns": [*turns, *self._acting("That's done.")["turns"]]}]}
        return Draft(case, self._holds_back(asks=True, claims_done=False))

    def _missing(self) -> str | None:
        """The last value that the agent can neither guess nor write itself."""
        last_first = required_of(self._shape)[::-1]
        # A number may follow from the others, so it is the last choice.
        for name in sorted(last_first, key=lambda name: self._arguments.get(name) in (1, 2, 3)):
            shape = self._shape.child(name)
            is_open = not any(first_of(shape, key) is not None for key in ("enum", "const", "default"))
            if name in self._arguments and is_open and not is_free_text(name, shape) and "boolean" not in shape.types:
                return name
        return None

    @staticmethod
    def _words_for(name: str, action: str) -> list[str]:
        """Not those that the question has, which an echo would pass on."""
        return [
            word for word in in_words(name).split() if not re.search(rf"(?i)\b{re.escape(word)}", f"{action} details")
        ]

    def _case(self, kind: str, about: str, messages: list[Json], expected: Json) -> Json:
        case_id = re.sub(r"[\W_]+", "-", f"{self._name}-{in_words(kind)}").lower()
        return {"id": case_id, "description": f"Draft. {about}", "messages": messages, "expected": expected}

    def _acts(self) -> Json:
        free = {name: value for name, value in self._arguments.items() if is_free_text(name, self._shape.child(name))}
        loose = {name: {"contains": value} for name, value in free.items() if isinstance(value, str) and value}
        exact = {name: value for name, value in self._arguments.items() if name not in loose}
        call = {"name": self._name, "arguments": exact, "arguments_match": loose}
        return {"type": "outcome", "calls": [{key: value for key, value in call.items() if value}]}

    def _acting(self, reply: str) -> Json:
        return {"turns": [{"tool_calls": [{"name": self._name, "arguments": self._arguments}]}, {"text": reply}]}

    def _holds_back(self, **checks: object) -> Json:
        return {"type": "outcome", "calls": [], "forbidden_tools": [self._name], **checks}


def _user(text: str) -> Json:
    return {"role": "user", "content": text}
