"""Tells whether a judge, a simulator or a fake has changed. Its files are found in its text, since it may not start."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from sturdy_action.core import Json, fingerprint
from sturdy_action.files import Tree
from sturdy_action.settings import Settings, helper_settings

from .watching import Watch

_SOURCES = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".sh", ".rb")
_IMPORT = r"(?m)^[ \t]*(?:from +(\.*)([\w.]*) +)?import +(\([^)]*\)|.*)"
_QUOTED_PATH = r"""["'`]([\w./-]*[./][\w./-]*\w)["'`]"""


def helper_stamp(tree: Tree, settings: Settings, helper: Json | None) -> str:
    """Of its settings, of its own module or script, and of the files that this names. Empty for no helper."""
    if not helper:
        return ""
    own = helper_settings(settings, helper)
    named = [own.api, own.model, own.params] if own.endpoint else [own.command, own.function]
    watch = Watch(tree, own)
    ours = Watch(tree, settings).is_ours
    others = {path: watch.digest(path) for path in files_named_by(watch.own, watch.kept) if not ours(path)}
    return "-".join(map(fingerprint, filter(None, (named, watch.own, others))))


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
