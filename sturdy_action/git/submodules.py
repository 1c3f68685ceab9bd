"""What a commit says about its submodules."""

from urllib.parse import urljoin

from .command import Git


def submodules_of(git: Git, commit: str) -> dict[str, str]:
    """The commit of each, by its path."""
    rows = (row.partition("\t") for row in git.run("ls-tree", "-r", "-z", commit).split("\0"))
    return {path: about.split()[2] for about, _, path in rows if about.startswith("160000")}


def submodule_url(git: Git, commit: str, path: str, own_url: str) -> str:
    """Empty if `.gitmodules` does not say."""
    listed = git.ask("config", "--blob", f"{commit}:.gitmodules", "-z", "--list").split("\0")
    config = {key: value for key, _, value in (item.partition("\n") for item in listed)}
    name = next((key.removesuffix(".path") for key in config if key.endswith(".path") and config[key] == path), "")
    url = config.get(f"{name}.url", "")
    if url.startswith(("./", "../")):
        return urljoin(f"{own_url}/", url) if own_url else ""
    return url


def same_server(url: str, other: str) -> bool:
    return url.startswith("http") and url.split("/")[:3] == other.split("/")[:3]
