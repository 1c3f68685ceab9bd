"""Whether a change moves a package to another version. A live base shares the job's packages, and so would move too."""

import posixpath
import re
from collections.abc import Iterable

from sturdy_action.files import Tree, decode
from sturdy_action.store import is_a_dependency_file

_MANIFESTS = ("pyproject.toml", "package.json", "setup.py", "setup.cfg", "Cargo.toml")
_A_VERSION = r"\d\.\d|[=<>~^@] ?v?\d|[0-9a-f]{40}"
# Such a line may be about the project itself. A lock file also has each package's address or hash.
_NO_PACKAGE = r"#|\W*(\w*version|requires-python|content-hash)\W"
# Unlike a tool's setting, such as `line-length = 120`.
_A_REQUIREMENT = r"""[=<>~!]=|[<>^~@]|["']: *["']|= *["'][\^~]?\d+\."""


def with_moved_versions(edited: Iterable[str], base: Tree, head: Tree) -> list[str]:
    """Those of the edited files that no longer have a version which they had. A new package moves none."""
    ours = (path for path in edited if is_a_dependency_file(path) and _is_on_the_way(path))
    return sorted(path for path in ours if _versions(base, path) - _versions(head, path))


def _is_on_the_way(path: str) -> bool:
    """In the project, or in a folder above it, and not in a project beside it."""
    return not path.startswith("../") or set(posixpath.dirname(path).split("/")) <= {"..", "requirements"}


def _versions(tree: Tree, path: str) -> set[str]:
    if tree.kind(path) != "file":
        return set()
    lines = (line.partition(" #")[0].strip(" \t,\\") for line in decode(tree.read(path), path, "replace").split("\n"))
    found = {line for line in lines if re.search(_A_VERSION, line) and not re.match(_NO_PACKAGE, line)}
    is_a_manifest = posixpath.basename(path) in _MANIFESTS
    return {line for line in found if not is_a_manifest or re.search(_A_REQUIREMENT, line)}
