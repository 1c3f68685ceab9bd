"""The list of watched files that a recording keeps, so that a stale one can name what has changed."""

from sturdy_action.core import count, fingerprint

from .watching import Digests

# A remark, which every release reads past.
LISTING_KEY = "_watched"
_MOST_LISTED = 500


def listing_of(files: Digests) -> Digests:
    """Where there are too many files, a folder stands for all that it holds."""
    depth = max((path.count("/") + 1 for path in files), default=0)
    while len({_cut(path, depth) for path in files}) > _MOST_LISTED:
        depth -= 1
    return _by_folder(files, depth)


def differences(listing: Digests, files: Digests) -> str:
    """In words. Empty if there are none."""
    folders = [name for name in listing if name.endswith("/")]
    now = _by_folder(files, folders[0].count("/") - (folders[0] == "./")) if folders else files
    names = sorted(name for name in {*listing, *now} if listing.get(name) != now.get(name))
    said = [f"`{n}` {'is new' if n not in listing else 'has changed' if n in now else 'is gone'}" for n in names[:3]]
    return ", ".join(said + ([f"and {count(len(names) - 3, 'more file')} too"] if names[3:] else []))


def _cut(path: str, depth: int) -> str:
    parts = path.split("/")
    return path if len(parts) <= depth else f"{'/'.join(parts[:depth]) or '.'}/"


def _by_folder(files: Digests, depth: int) -> Digests:
    groups: dict[str, Digests] = {}
    for path, digest in files.items():
        groups.setdefault(_cut(path, depth), {})[path] = digest
    return {name: held.get(name) or fingerprint(held) for name, held in groups.items()}
