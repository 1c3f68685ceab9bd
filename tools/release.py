"""The git side of a release, run at the repository's root. docs/contributing/releasing.md describes the whole.

python tools/release.py version      print the version, unless it cannot be released
python tools/release.py tag IMAGE    push the version's tag and the major tag, on a commit that uses IMAGE
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile

BUILT_EACH_TIME = "  image: Dockerfile\n"
IF_REFUSED = (
    "No tag was moved. If the token was refused, add the secret `RELEASE_TOKEN`: a token that may write this "
    "repository's contents and workflows. Then run the workflow again."
)


def git(*arguments: str, text: str = "", advice: str = "", **variables: str) -> str:
    done = subprocess.run(
        ["git", *arguments], input=text, env={**os.environ, **variables}, stdout=subprocess.PIPE, encoding="utf-8"
    )
    if done.returncode:
        sys.exit(f"`git {arguments[0]}` failed. {advice}".strip())
    return done.stdout


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def new_version() -> str:
    found = re.search(r'^__version__ = "(\d+\.\d+\.\d+)"$', git("show", "HEAD:sturdy_action/__init__.py"), re.MULTILINE)
    if not found:
        sys.exit("`__version__` must be three numbers, such as 1.2.0: the major tag takes it to every user.")
    version = found[1]
    major = numbers(version)[0]
    released = re.findall(rf"refs/tags/v({major}\.\d+\.\d+)$", git("ls-remote", "--tags", "origin"), re.MULTILINE)
    if released and numbers(latest := max(released, key=numbers)) >= numbers(version):
        sys.exit(f"v{latest} is already released. Raise `__version__` in sturdy_action/__init__.py above it.")
    return version


def commit_using(image: str, version: str) -> str:
    """A child of HEAD that is on no branch, so that `main` goes on building from the Dockerfile."""
    metadata = git("show", "HEAD:action.yml")
    if metadata.count(BUILT_EACH_TIME) != 1:
        sys.exit("action.yml does not say `image: Dockerfile`. Release from `main`.")
    blob = git("hash-object", "-w", "--stdin", text=metadata.replace(BUILT_EACH_TIME, f"  image: docker://{image}\n"))
    with tempfile.TemporaryDirectory() as folder:
        index = os.path.join(folder, "index")
        git("read-tree", "HEAD", GIT_INDEX_FILE=index)
        git("update-index", "--cacheinfo", f"100644,{blob.strip()},action.yml", GIT_INDEX_FILE=index)
        tree = git("write-tree", GIT_INDEX_FILE=index).strip()
    message = f"Release {version}\n\nUse the published image, so that no job has to build it.\n"
    return git("commit-tree", tree, "-p", "HEAD", text=message).strip()


def push_tags(image: str) -> None:
    if not re.fullmatch(r"[\w./:-]+@sha256:[0-9a-f]{64}", image):
        sys.exit(f"`{image}` has no digest. An image's tag can be moved, so give NAME@sha256:DIGEST.")
    version = new_version()
    commit, major = commit_using(image, version), numbers(version)[0]
    tags = f"{commit}:refs/tags/v{version}", f"+{commit}:refs/tags/v{major}"
    git("push", "--atomic", "origin", *tags, advice=IF_REFUSED)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["version"]:
            print(new_version())
        case ["tag", image]:
            push_tags(image)
        case _:
            sys.exit(__doc__)
