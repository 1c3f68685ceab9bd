"""Builds HTML in which every value is escaped, unless it was built here."""

import html
import re
from collections.abc import Iterable

from sturdy_action.core import one_line, printable


class Html(str):
    __slots__ = ()


def joined(parts: Iterable[object]) -> Html:
    return Html("".join(part if isinstance(part, Html) else html.escape(printable(str(part))) for part in parts))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """`name` may have classes, as in `td.number`. In an attribute's name, `_` stands for `-`."""
    name, *classes = name.split(".")
    written = {"class": " ".join(classes), **attributes} if classes else attributes
    listed = "".join(
        f' {key.replace("_", "-")}="{html.escape(printable(str(value)))}"' for key, value in written.items()
    )
    return Html(f"<{name}{listed}>{joined(children)}</{name}>")


def prose(text: str) -> Html:
    """Backticks become code."""
    return Html(re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(one_line(text))))
