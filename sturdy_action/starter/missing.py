"""Which value a draft may leave out: one that a good agent can neither look up, nor work out, nor write itself."""

import re
from collections.abc import Iterable

from sturdy_action.checks.meaning import in_words
from sturdy_action.core import Json

from .blanks import is_blank
from .candidates import about, is_a_date, is_a_search, is_an_id, is_composed
from .phrasing import first_sentence, noun_of, spoken
from .roles import Tool, is_about_a_person, stems

# The agent may know these from where it runs.
_AMBIENT = ("owner", "repo", "org", "base")
_FROM_ELSEWHERE = r"(?i)looked up|stored in|returned by|obtained from|from the \w+ (snapshot|list)"
_MAKES_SOMETHING = r"\b(add|create|post|reply|send|write)\b"


def must_be_asked_for(tool: Tool, arguments: Json, tools: list[Tool], known: Iterable[str], prompt: str) -> str | None:
    """What the user chooses comes before what they point at. `known` names the values in the context."""
    told = {noun_of(name) for name in known}
    names = [name for name in arguments if _is_open(name, tool) and noun_of(name) not in told]
    ids = [name for name in arguments if is_an_id(name, tool.shape.child(name))]
    chosen = [name for name in names if name not in ids and not tool.is_a_read and _is_chosen(name, tool)]
    if chosen:
        return min(chosen, key=lambda name: name == "path")
    # What not even its schema can suggest is the user's to say. That draft may then need no blank.
    unknown = [name for name in names if name in tool.required and name not in ids and is_blank(arguments[name])]
    if unknown and not tool.is_a_read:
        return unknown[0]
    if len(ids) != 1 or ids[0] not in names or ids[0] not in tool.required:
        return None
    can_be_found = str(arguments[ids[0]]) in prompt or _can_be_looked_up(ids[0], tool, tools)
    return None if can_be_found else ids[0]


def _is_open(name: str, tool: Tool) -> bool:
    shape = tool.shape.child(name)
    is_no_noun = len(spoken(name)) < 3 and not is_an_id(name, shape)  # as `at` and `x` are
    if name in _AMBIENT or is_no_noun or is_composed(name, shape) or is_about_a_person(name):
        return False
    is_settled = any(shape.keyword(key) is not None for key in ("enum", "const", "default"))
    return not (is_settled or re.search(_FROM_ELSEWHERE, about(shape)))


def _is_chosen(name: str, tool: Tool) -> bool:
    """Whether it is what the tool is there to set, as the title is in `update_issue_title`."""
    shape, words = tool.shape.child(name), in_words(name)
    is_text = "string" in (shape.child(0) if "array" in shape.types else shape).types
    if not is_text or is_a_date(name, shape) or is_a_search(name, shape):
        return False
    if name not in tool.required and not tool.words.endswith(("comment", words)):
        return False
    if words in ("destination", "recipient", "url"):  # unless an object, such as a flight, implies it
        return not any(tool.shape.child(each).child(0).listed for each in tool.required)
    if words.startswith("new "):
        return True
    if re.search(_MAKES_SOMETHING, tool.words):
        is_the_only_text = words in ("body", "content", "text") and "title" not in tool.required
        has_a_source = "head" in tool.required  # its title can be written from its changes
        if (words in ("title", "name") and not has_a_source) or is_the_only_text:
            return True
    return noun_of(name).split()[-1:] == tool.words.split()[-1:]


def _can_be_looked_up(name: str, tool: Tool, tools: list[Tool]) -> bool:
    noun = stems(noun_of(name))
    for other in (other for other in tools if other.is_a_read and other is not tool and name not in other.required):
        finds = re.search(r"\b(list|search|find)\b", other.words) and (noun <= other.nouns or tool.nouns <= other.nouns)
        if finds or noun <= stems(in_words(first_sentence(other.description).partition("including")[2])):
            return True
    return False
