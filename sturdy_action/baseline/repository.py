"""The user's repository, which is only ever read. Whatever it lacks is fetched into scratch repositories."""

from __future__ import annotations

import base64
import os
import posixpath
import re
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from sturdy_action.core import add_secret

from .git import Config, Git, GitError
from .git_tree import GitObjects
from .model import BaseUnavailableError

_FETCH_ADVICE = "Check that the job may read the repository (`contents: read`), or fetch it first (`fetch-depth: 0`)."


class Repository:
    def __init__(
        self, root: Path, environ: Mapping[str, str], cleanup: ExitStack, url: str = "", token: str = ""
    ) -> None:
        """`url` and `token` reach the server even if the checkout kept no credentials."""
        self.root = root
        # No protocol, so that a partial clone cannot fetch into the user's repository.
        self.git = Git(root, environ, [("protocol.allow", "never"), ("protocol.file.allow", "never")])
        self._environ = environ
        self._cleanup = cleanup
        self._url = url
        self._token = token
        self._holders: dict[tuple[str, bool], Git] = {}

    @staticmethod
    def root_of(folder: Path) -> Path | None:
        # Not asked of git, which will not say before it is told that the answer is safe.
        return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)

    def relative(self, folder: Path) -> str:
        return Path(os.path.relpath(folder, self.root)).as_posix()

    @cached_property
    def head(self) -> str:
        try:
            return self.git.run("rev-parse", "--verify", "HEAD^{commit}")
        except GitError as error:
            raise BaseUnavailableError(f"The repository has no readable commit ({error}). Commit first.") from None

    def parents(self, commit: str) -> list[str]:
        """From the commit object itself, which names its parents even in a shallow clone."""
        header = self.git.ask("cat-file", "commit", commit).partition("\n\n")[0]
        return re.findall(r"(?m)^parent (\w+)$", header)

    @cached_property
    def _is_partial(self) -> bool:
        return bool(self.git.ask("config", "--get-regexp", r"^remote\..*\.promisor$|^extensions\.partialclone$"))

    def tracks(self, path: Path) -> bool:
        """Whether this file, or the one that it links to, is in git."""
        return self.relative(path) in self._index or self.relative(path.resolve()) in self._index

    @cached_property
    def _index(self) -> set[str]:
        return set(self.git.ask("ls-files", "-z").split("\0"))

    def could_be_committed(self, path: Path) -> bool:
        """Not so for a file that is ignored, in a submodule or outside the repository."""
        return bool(
            self.git.ask("ls-files", "--others", "--exclude-standard", "--", f":(literal){self.relative(path)}")
        )

    def gone_since(self, commit: str, folder: str) -> list[str]:
        """The files of that commit, below `folder`, that the change deletes or renames."""
        then = self._holder(commit).run("ls-tree", "-r", "-z", "--name-only", commit).split("\0")
        now = self._index - set(self.git.ask("ls-files", "-z", "--deleted").split("\0"))
        gone = [path for path in then if path and path not in now]
        inside = [path for path in gone if folder == "." or path.startswith(f"{folder}/")]
        # If the folder is new, the whole project may have moved there.
        is_new = folder != "." and not any(path.startswith(f"{folder}/") for path in then)
        return [posixpath.relpath(path, folder) for path in (gone if is_new else inside)]

    def objects(self, commit: str) -> GitObjects:
        objects = GitObjects(self._holder(commit), commit)
        self._cleanup.callback(objects.close)
        return objects

    def export(self, commit: str) -> Path:
        """A copy of all the commit's files. `git archive` would leave out those marked `export-ignore`."""
        holder, scratch = self._holder(commit, whole=True), self._scratch_folder()
        copy = scratch / (self.root.name or "base")
        copy.mkdir()
        plain = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", f"--work-tree={copy}")
        holder.run(*plain, "read-tree", commit, GIT_INDEX_FILE=str(scratch / "index.tmp"))
        holder.run(*plain, "checkout-index", "--all", GIT_INDEX_FILE=str(scratch / "index.tmp"))
        return copy

    def merge_base(self, commit: str, other: str) -> str:
        """`other` is a commit id, or the name of a ref here or on the remote."""
        branch = other.removeprefix("refs/heads/").removeprefix("origin/")
        local = self.git.commit(other) or self.git.commit(f"refs/remotes/origin/{branch}")
        return (local and self.git.ask("merge-base", commit, local)) or self.remote_merge_base(
            commit, local or other.removeprefix("origin/")
        )

    def remote_merge_base(self, commit: str, other: str) -> str:
        # Commits alone, so that even a long history comes quickly.
        scratch = self._fetch(other, ["--filter=tree:0"], f"{commit}:refs/ours", f"{other}:refs/theirs")
        if found := scratch.ask("merge-base", "refs/ours", "refs/theirs"):
            return found
        raise BaseUnavailableError(f"`{other}` shares no history with `{commit[:7]}`. Name another `base`.")

    def _holder(self, commit: str, *, whole: bool = False) -> Git:
        """A repository that has this commit's files."""
        whole = whole and self._is_partial
        if (commit, whole) not in self._holders:
            holder = self.git
            if self._is_partial or not self.git.commit(commit):
                # Whoever made a partial clone has a repository too large to fetch whole.
                lazily = ["--filter=blob:none"] if self._is_partial and not whole else []
                try:
                    holder = self._fetch(commit[:12], ["--depth=1", *lazily], f"{commit}:refs/base")
                except BaseUnavailableError:
                    if not self.git.commit(commit):
                        raise
            self._holders[commit, whole] = holder
        return self._holders[commit, whole]

    def _fetch(self, wanted: str, options: list[str], *refs: str) -> Git:
        origin = self.git.ask("config", "remote.origin.url")
        if origin and ":" not in origin:
            origin = str(self.root / origin)
        troubles = []
        for url in dict.fromkeys(filter(None, (self._url, origin))):
            scratch = Git(self._scratch_folder(), self._environ, self._access)
            try:
                scratch.run("init", "--quiet", "--bare", "--template=", f"--object-format={self._object_format}")
                scratch.run("config", "remote.origin.url", url)
                scratch.run("fetch", "--quiet", "--no-tags", *options, "--end-of-options", "origin", *refs)
            except GitError as error:
                troubles.append(str(error))
            else:
                return scratch
        if not troubles:
            raise BaseUnavailableError(f"`{wanted}` is not in this repository, which has no remote. Check the name.")
        raise BaseUnavailableError(f"`{wanted}` cannot be fetched (`{troubles[0]}`). {_FETCH_ADVICE}")

    @property
    def _object_format(self) -> str:
        return "sha256" if len(self.head) == 64 else "sha1"

    @cached_property
    def _access(self) -> Config:
        """The checkout's own means of reaching its remote, and our token in place of its header."""
        pattern = r"^(http|credential|url)\.|^core\.sshcommand$"
        listed = self.git.ask("config", "--local", "--includes", "-z", "--get-regexp", pattern)
        config = [(key, value) for key, _, value in (item.partition("\n") for item in listed.split("\0") if item)]
        config += [("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "60")]
        if self._token and self._url.startswith("http"):
            login = base64.b64encode(f"x-access-token:{self._token}".encode()).decode()
            add_secret(login)
            key = f"http.{self._url.rsplit('/', 2)[0]}/.extraheader"
            config += [(key, ""), (key, f"AUTHORIZATION: basic {login}")]  # an empty value clears earlier ones
        return config

    def _scratch_folder(self) -> Path:
        scratch = tempfile.TemporaryDirectory(prefix="sturdy-", ignore_cleanup_errors=True)
        return Path(self._cleanup.enter_context(scratch)).resolve()
