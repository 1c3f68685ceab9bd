"""The project's files that a judge's code imports or names. They are found in its text, since CI does not start it."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from sturdy_action.files import Tree

_SOURCES = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".sh", ".rb")
_IMPORT = r"(?m)^[ \t]*(?:from +(\.*)([\w.]*) +)?import +(\([^)]*\)|.*)"
_QUOTED_PATH = r"""["'`]([\w./-]*[./][\w./-]*\w)["'`]"""


def files_named_by(sources: Iterable[str], tree: Tree) -> list[str]:
    """Also those that these name in turn."""
    found = list(sources)
    given = len(found)
    for path in found:
        if path.endswith(_SOURCES):
            for each in map(posixpath.normpath, _candidates(path, tree.read(path).decode(errors="replace"))):
                if each not in found and not each.startswith(("/", "../")) and tree.kind(each) == "file":
                    found.append(each)
    return sorted(found[given:])


def _candidates(path: str, text: str) -> Iterator[str]:
    folder = posixpath.dirname(path)
    for name in re.findall(_QUOTED_PATH, text):
        for place in (name, posixpath.join(folder, name)):
            yield from (place + ending for ending in ("", ".js", ".ts"))
    for dots, package, names in re.findall(_IMPORT, text) if path.endswith(".py") else ():
        roots = [posixpath.join(folder, *[".."] * (len(dots) - 1))] if dots else [folder, "", "src"]
        for name in re.findall(r"[\w.]+", names) or [""]:
            parts = list(filter(None, f"{package}.{name}".split(".")))
            stems = (posixpath.join(root, *parts[:depth]) for root in roots for depth in range(1, len(parts) + 1))
            yield from (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
