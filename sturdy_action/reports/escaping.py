"""Keeps outside text from becoming Markdown, a link or a mention."""

import re
import textwrap

from sturdy_action.core import one_line

# Escaping does not stop GitHub from linking these; only a code span does.
_LINKABLE = re.compile(r"[@＠]|#\d|://|www\.|gh-\d", re.IGNORECASE)
_FENCE_COLUMNS = 96  # GitHub does not wrap a fenced block
_SPECIAL = re.compile(r"[\\`*_\[\]<>&|~#$]")


class Markup(str):
    """Markdown that is already safe."""

    __slots__ = ()


def code(text: str, length: int = 200) -> Markup:
    # GitHub's parser gives up on very long delimiters.
    text = re.sub(r"`{9,}", "`" * 8, one_line(str(text), length)) or " "
    ticks = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    pad = " " if "`" in (text[0], text[-1]) else ""
    return Markup(f"{ticks}{pad}{text}{pad}{ticks}")


def cell(text: str) -> Markup:
    """A pipe splits a table's cell even inside a code span."""
    return Markup(code(text, 80).replace("|", "\\|"))


def prose(value: object) -> Markup:
    """A sentence as one line in which only `code spans` have any effect."""
    if isinstance(value, Markup):
        return value
    line = ""
    for piece in re.findall(r"`[^`]+`|[^\s`]+|\s+|`", one_line(str(value), 1200)):
        is_span = len(piece) > 2 and piece[0] == "`"
        if is_span or _LINKABLE.search(piece):
            span = code(piece[1:-1] if is_span else piece, 1200)
            line += f" {span}" if line.endswith("`") else span  # two delimiters side by side would merge
        else:
            # As an entity, a backtick cannot join the delimiter of the next span.
            line += _SPECIAL.sub(r"\\\g<0>", piece).replace("\\`", "&#96;")
    return Markup(line)


def diff_lines(text: object, sign: str, label: str, width: int, length: int = 400) -> Markup:
    """Labelled lines of a fenced block. Each starts with a sign or a deep indent, so none can close the fence."""
    start = f"{sign} {one_line(label)}:".ljust(width + 3)
    lines = textwrap.wrap(one_line(str(text), length), _FENCE_COLUMNS - len(start), break_on_hyphens=False)
    return Markup(start + f"\n{sign:<{len(start)}}".join(lines))
