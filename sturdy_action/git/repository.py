"""The user's repository, which is only ever read. Whatever it lacks is fetched into scratch repositories."""

import base64
import itertools
import os
import posixpath
import re
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

from sturdy_action.core import add_secret
from sturdy_action.core.lazy import tempfile

from .command import BaseUnavailableError, Config, Git, GitError
from .trees import GitObjects, repository_root

_FETCH_ADVICE = "Check that the job may read the repository (`contents: read`), or fetch it first (`fetch-depth: 0`)."
_ADVICE_BY_CAUSE = {
    "invalid filter-spec": "Install git 2.20 or later, or fetch it first (`fetch-depth: 0`).",
    "certificate": "Set `GIT_SSL_CAINFO` to your certificates. The action's container sees only the workspace.",
}
_PASSING_ERROR = r"(?i)error: (5\d\d|429)|RPC failed|early EOF|reset by peer|empty reply|could not resolve"
_SECONDS_BEFORE_EACH_FETCH = (0, 0, 3)


class Difference(NamedTuple):
    """Paths from the project's folder."""

    # Added, changed or removed.
    edited: frozenset[str]
    # Plain files only: a link may lead to an edited one.
    unchanged: frozenset[str]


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
        self._nested = cache(partial(Repository, environ=environ, cleanup=cleanup))

    def relative(self, folder: Path) -> str:
        return Path(os.path.relpath(folder, self.root)).as_posix()

    @cached_property
    def head(self) -> str:
        try:
            return self.git.run("rev-parse", "--verify", "HEAD^{commit}")
        except GitError as error:
            raise BaseUnavailableError(
                f"The repository has no readable commit ({error}). Commit first, or check out again."
            ) from None

    def parents(self, commit: str) -> list[str]:
        """From the commit object itself, which names its parents even in a shallow clone."""
        header = self.git.ask("cat-file", "commit", commit).partition("\n\n")[0]
        return re.findall(r"(?m)^parent (\w+)$", header)

    @cached_property
    def is_shallow(self) -> bool:
        return self.git.ask("rev-parse", "--is-shallow-repository") == "true"

    @cached_property
    def _is_partial(self) -> bool:
        return bool(self.git.ask("config", "--get-regexp", r"^remote\..*\.promisor$|^extensions\.partialclone$"))

    def tracks(self, path: Path) -> bool:
        """Whether this file, the one that it links to, or one in this folder is in git. A submodule's files are."""
        if self.relative(path) in self._index:
            return True
        if path.is_dir():
            return any(name.startswith(f"{self.relative(path.resolve())}/") for name in self._index)
        path = path.resolve()
        if self.relative(path) in self._index:
            return True
        outer = next((each for each in path.parents if self.relative(each) in self._index), None)
        return outer is not None and repository_root(outer) == outer and self._nested(outer).tracks(path)

    @cached_property
    def _index(self) -> set[str]:
        return set(self.git.ask("ls-files", "-z").split("\0"))

    def could_be_committed(self, path: Path) -> bool:
        """Whether `git add` would take this new file: it is in the repository, and not ignored."""
        literal = f":(literal){self.relative(path)}"
        return bool(self.git.ask("ls-files", "--others", "--exclude-standard", "--", literal))

    def gone_since(self, commit: str, folder: str) -> list[str]:
        """The files of that commit, below `folder`, that the change deletes or renames."""
        then = self._holder(commit).run("ls-tree", "-r", "-z", "--name-only", commit).split("\0")
        now = self._index - set(self.git.ask("ls-files", "-z", "--deleted").split("\0"))
        gone = [path for path in then if path and path not in now]
        inside = [path for path in gone if folder == "." or path.startswith(f"{folder}/")]
        # If the folder is new, the whole project may have moved there.
        is_new = folder != "." and not any(path.startswith(f"{folder}/") for path in then)
        return [posixpath.relpath(path, folder) for path in (gone if is_new else inside)]

    def difference(self, commit: str, then_folder: str, folder: str) -> Difference:
        """How the tracked files on the disk differ from that commit's, whose project lay in `then_folder`."""
        listed = self._holder(commit).run("ls-tree", "-r", "-z", commit)
        then = _by_path(re.findall(r"(\d+) \w+ (\w+)\t([^\0]+)", listed), then_folder)
        now = _by_path(re.findall(r"(\d+) (\w+) \d\t([^\0]+)", self.git.ask("ls-files", "-z", "--stage")), folder)
        modified = self.git.run("ls-files", "-z", "--modified").split("\0")
        edited = {path for path in {*then, *now} if then.get(path) != now.get(path)}
        edited.update(_from(folder, path) for path in modified if path)
        is_plain = (path for path, (mode, _) in now.items() if mode.startswith("100"))
        return Difference(frozenset(edited), frozenset(is_plain) - edited)

    def last_commit_of(self, path: Path) -> str:
        """The newest that touched this file or folder. Empty if none did."""
        return self.git.ask("rev-list", "--max-count=1", "HEAD", "--", f":(literal){self.relative(path)}")

    def objects(self, commit: str) -> GitObjects:
        objects = GitObjects(self._holder(commit), commit, partial(self._submodule_objects, commit))
        self._cleanup.callback(objects.close)
        return objects

    def export(self, commit: str) -> Path:
        """A copy of all the commit's files. `git archive` would leave out those marked `export-ignore`."""
        copy = self._scratch_folder() / (self.root.name or "base")
        self._export(commit, copy)
        return copy

    def _export(self, commit: str, copy: Path) -> None:
        holder = self._holder(commit, whole=True)
        index = str(self._scratch_folder() / "index.tmp")
        copy.mkdir(exist_ok=True)
        plain = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", f"--work-tree={copy}")
        holder.run(*plain, "read-tree", commit, GIT_INDEX_FILE=index)
        holder.run(*plain, "checkout-index", "--all", GIT_INDEX_FILE=index)
        for path, pinned in _submodules_of(holder, commit).items():
            if (self.root / path / ".git").exists():
                self._submodule(commit, path, pinned)._export(pinned, copy / path)
            elif path not in self._index:
                with suppress(BaseUnavailableError):  # the change removes it, and no agent may ever have needed it
                    self._submodule(commit, path, pinned)._export(pinned, copy / path)

    def _submodule_objects(self, commit: str, path: str, pinned: str) -> GitObjects | None:
        """A submodule at its pinned commit. None if the change has it too but not checked out: no side has it then."""
        if path in self._index and not (self.root / path / ".git").exists():
            return None
        return self._submodule(commit, path, pinned).objects(pinned)

    def _submodule(self, commit: str, path: str, pinned: str) -> "Repository":
        url = _submodule_url(self._holder(commit), commit, path, self._url or self._origin)
        folder = self.root / path if (self.root / path / ".git").exists() else self.root
        token = self._token if _same_server(url, self._url) else ""
        inner = Repository(folder, self._environ, self._cleanup, url, token)
        try:
            inner._holder(pinned)
        except BaseUnavailableError as error:
            raise BaseUnavailableError(f"The base's commit of the submodule `{path}` cannot be read: {error}") from None
        return inner

    @property
    def merging(self) -> list[str]:
        """The commit that is being merged, if any. The working folder builds on that too."""
        return list(filter(None, [self.git.commit("MERGE_HEAD")]))

    def contains(self, commit: str) -> bool:
        """Whether that commit is in the history of the checkout."""
        return self.merge_base(commit) == commit

    def merge_base(self, other: str) -> str:
        """The checkout's merge base with a commit id or a ref, here or on the remote, perhaps followed by `~N`."""
        name = re.split(r"[~^]", other)[0]
        steps = other.removeprefix(name)
        branch = name.removeprefix("refs/heads/").removeprefix("origin/")
        local = self.git.commit(name) or self.git.commit(f"refs/remotes/origin/{branch}")
        tip = self.git.commit(local + steps) if local and steps else local
        found = tip and self.git.ask("merge-base", tip, self.head, *self.merging)
        # In a shallow clone, a nearer ancestor may be cut off.
        if found and (found in (self.head, tip) or not self.is_shallow):
            return found
        try:
            return self.remote_merge_base(name.removeprefix("origin/"), local=local, steps=steps)
        except BaseUnavailableError:
            if found:
                return found
            raise

    def remote_merge_base(self, name: str, *, local: str = "", steps: str = "", trust_origin: bool = True) -> str:
        """Joins the commits here, which may never have been pushed, to the history that only the remote has."""
        oldest = self.git.ask("rev-list", "--max-parents=0", self.head, local or self.head, "--").split()
        refs = {f"{parent}:refs/cut/{parent}" for commit in oldest for parent in self.parents(commit)}
        if not local:
            refs.add(f"{name}:refs/theirs")
        if refs:
            # Commits alone, so that even a long history comes quickly.
            scratch = self._fetch(name + steps, ["--filter=tree:0"], *sorted(refs), trust_origin=trust_origin)
            objects = self.root / self.git.run("rev-parse", "--git-path", "objects")
            (scratch.folder / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
            if found := scratch.ask("merge-base", self.head, (local or "refs/theirs") + steps):
                return found
        raise BaseUnavailableError(f"`{name}{steps}` shares no history with `{self.head[:7]}`. Name another `base`.")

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

    def _fetch(self, wanted: str, options: list[str], *refs: str, trust_origin: bool = True) -> Git:
        urls = dict.fromkeys(filter(None, (self._url, self._origin if trust_origin else "")))
        if not urls:
            raise BaseUnavailableError(
                f"This repository has no remote to fetch `{wanted}` from. Name a branch or commit that it has."
            )
        # A scratch repository needs our kind of hash. Git before 2.28 knows no such option.
        object_format = ["--object-format=sha256"] if len(self.head) == 64 else []
        for seconds in _SECONDS_BEFORE_EACH_FETCH:
            time.sleep(seconds)
            refusals = []
            for access, url in itertools.product(self._means_of_access, urls):
                scratch = Git(self._scratch_folder(), self._environ, access)
                try:
                    scratch.run("init", "--quiet", "--bare", "--template=", *object_format)
                    scratch.run("config", "remote.origin.url", url)
                    scratch.run("fetch", "--quiet", "--no-tags", *options, "--", "origin", *refs)
                except GitError as error:
                    refusals.append(str(error))
                else:
                    return scratch
            if not any(re.search(_PASSING_ERROR, refusal) for refusal in refusals):
                break
        advice = next((each for cause, each in _ADVICE_BY_CAUSE.items() if cause in refusals[0]), _FETCH_ADVICE)
        raise BaseUnavailableError(f"`{wanted}` cannot be fetched (`{refusals[0]}`). {advice}")

    @cached_property
    def _origin(self) -> str:
        origin = self.git.ask("config", "remote.origin.url")
        return str(self.root / origin) if origin and ":" not in origin else origin

    @cached_property
    def _means_of_access(self) -> list[Config]:
        """Our token in place of the checkout's header; then the checkout's own, as the token may only comment."""
        pattern = r"^(http|credential|url)\.|^core\.sshcommand$"
        config = _config_pairs(self.git.ask("config", "--local", "--includes", "-z", "--get-regexp", pattern))
        config += [("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "60")]
        if not (self._token and self._url.startswith("http")):
            return [config]
        login = base64.b64encode(f"x-access-token:{self._token}".encode()).decode()
        add_secret(login)
        key = f"http.{self._url.rsplit('/', 2)[0]}/.extraheader"
        # An empty value clears earlier ones.
        return [[*config, (key, ""), (key, f"AUTHORIZATION: basic {login}")], config]

    def _scratch_folder(self) -> Path:
        scratch = tempfile.TemporaryDirectory(prefix="sturdy-", ignore_cleanup_errors=True)
        return Path(self._cleanup.enter_context(scratch)).resolve()


def _by_path(rows: list[tuple[str, str, str]], folder: str) -> dict[str, tuple[str, str]]:
    return {_from(folder, path): (mode, object_id) for mode, object_id, path in rows}


def _from(folder: str, path: str) -> str:
    return path if folder == "." else posixpath.relpath(f"/{path}", f"/{folder}")


def _config_pairs(output: str) -> list[tuple[str, str]]:
    """The keys and values that `git config -z` lists."""
    items = (item.partition("\n") for item in output.split("\0") if item)
    return [(key, value) for key, _, value in items]


def _submodules_of(git: Git, commit: str) -> dict[str, str]:
    """The pinned commit of each submodule, by its path."""
    rows = (row.partition("\t") for row in git.run("ls-tree", "-r", "-z", commit).split("\0"))
    return {path: about.split()[2] for about, _, path in rows if about.startswith("160000")}


def _submodule_url(git: Git, commit: str, path: str, own_url: str) -> str:
    """Where a submodule is fetched from. Empty if `.gitmodules` does not say."""
    config = dict(_config_pairs(git.ask("config", "--blob", f"{commit}:.gitmodules", "-z", "--list")))
    name = next((key.removesuffix(".path") for key in config if key.endswith(".path") and config[key] == path), "")
    url = config.get(f"{name}.url", "")
    if url.startswith(("./", "../")):
        return urljoin(f"{own_url}/", url) if own_url else ""
    return url


def _same_server(url: str, other: str) -> bool:
    return url.startswith("http") and url.split("/")[:3] == other.split("/")[:3]
