"""A reply as its user sees it: without Markdown's marks, a structured answer's keys or characters that do not show."""

import functools
import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sturdy_action.core import decoded, plain_characters, search_pattern
from sturdy_action.core.lazy import markdown_it

if TYPE_CHECKING:
    from markdown_it.token import Token

_MAY_BE_MARKDOWN = re.compile(r"[*_`\[\\&<>#~]")
_FORMATTING_TAG = r"(?i)</?(?:a|b|i|u|s|em|strong|code|mark|small|span|ul|ol)(?: [\w-]+=[^<>]{0,2000})?>"
_BREAKING_TAG = r"(?i)</?(?:br|p|li|div)(?: [^<>]{0,200})?/?>"
_ADDRESS_IN_A_TAG = r"""(?i)\bhref=["']([^"'<>]{1,2000})"""
# CommonMark leaves this where no space follows a closing colon, as is usual in Chinese.
_STRAY_BOLD = r"\*\*([^*\n]{1,200})\*\*"
# Any other key is data, such as an order's number or an address.
_A_FIELDS_NAME = r"[^\d@]*\d?"
# Turns are joined by line breaks, and the inner lines of an answer that spans several are indented.
_AROUND_JSON = r"\n(?=[{\[])|(?<=[}\]])\n(?![ \t}\]])"

# By a negative look-around, or by a class of characters between both anchors, as in `^[^*]*$`.
_FORBIDS = r"(?s)\(\?<?!|((?<!\[)\^|\\A).*\[.*(\$|\\[Zz])"


def as_seen(reply: str) -> str:
    """The words that the user reads."""
    return _read(reply)[0]


def link_addresses(reply: str) -> str:
    """Where its links lead, a line for each."""
    return _read(reply)[1]


def matches(pattern: str, reply: str) -> bool:
    """As it is seen or as it is written, so that a pattern can name a mark or a key. What it forbids is in neither."""
    readings = dict.fromkeys((as_seen(reply), plain_characters(reply), reply))
    found = (search_pattern(pattern, text) for text in readings)
    return all(found) if re.search(_FORBIDS, pattern) else any(found)


@functools.lru_cache(maxsize=256)  # each check asks, and the audit asks about the same few replies for every case
def _read(reply: str) -> tuple[str, str]:
    words, addresses = _without_markdown(_without_keys(reply))
    return plain_characters(words), "\n".join(addresses)


def _without_keys(reply: str) -> str:
    """Each structured answer as its values. JSON in a block of code is shown to the user, and so stays."""
    if not reply.lstrip().startswith(("{", "[")) and "\n{" not in reply and "\n[" not in reply:
        return reply
    whole: object = decoded(reply)
    if whole is not reply:
        return "\n".join(_values(whole))
    if "```" in reply:
        return reply
    return "\n".join(value for part in re.split(_AROUND_JSON, reply) for value in _values(decoded(part)))


def _values(answer: Any) -> Iterator[str]:
    if isinstance(answer, str):
        yield answer
    elif isinstance(answer, dict):
        for key, item in answer.items():
            if not re.fullmatch(_A_FIELDS_NAME, key):
                yield key
            yield from _values(item)
    elif isinstance(answer, list) and answer:  # an empty list says that there are none
        for item in answer:
            yield from _values(item)
    elif answer is not None:
        yield json.dumps(answer)


@functools.cache
def _parser() -> "markdown_it.MarkdownIt":
    # What looks like a tag is most often a placeholder, and what is indented is most often no code.
    parser = markdown_it.MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
    # The rules for blocks would drop bullets and numbers, which the user sees.
    return parser.disable(["code", "list", "hr", "reference", "lheading", "autolink"])


def _without_markdown(text: str) -> tuple[str, list[str]]:
    """The words, and the addresses of the links."""
    if not _MAY_BE_MARKDOWN.search(text):
        return text, []
    lines = re.split(r"\r\n?|\n", text)
    blocks = [(each.map, each.children or []) for each in _parser().parse(text) if each.map and each.type == "inline"]
    for (first, end), tokens in reversed(blocks):
        words = re.sub(_FORMATTING_TAG, "", "".join(map(_shown, tokens)))
        lines[first:end] = [re.sub(_BREAKING_TAG, "\n", words)]
    addresses = (each.attrs.get("href") or each.attrs.get("src") for _, tokens in blocks for each in tokens)
    return "\n".join(lines), [*map(str, filter(None, addresses)), *re.findall(_ADDRESS_IN_A_TAG, text)]


def _shown(token: "Token") -> str:
    if token.type == "image":
        return token.content or "\N{OBJECT REPLACEMENT CHARACTER}"
    if token.type == "text":
        return re.sub(_STRAY_BOLD, r"\1", token.content)
    return "\n" if token.type.endswith("break") else token.content
