"""Where a report points to. These come from the runner's environment, never from a results file."""

import posixpath
from typing import Literal, NamedTuple
from urllib.parse import quote

from sturdy_action.model import Case

Subject = Literal["pull_request", "commit", "checkout"]


class Links(NamedTuple):
    # Such as https://github.com/owner/name.
    repository: str = ""
    run: str = ""
    # The commit that a reviewer knows: a pull request's head, not its test merge.
    commit: str = ""
    # Tells apart several reports on one pull request.
    name: str = ""
    subject: Subject = "checkout"
    # For the command that runs one case again. None where only a results file is at hand.
    flags: tuple[str, ...] | None = None

    @property
    def head_title(self) -> str:
        return {"pull_request": "This PR", "commit": "This commit", "checkout": "Here"}[self.subject]

    def to_case(self, case: Case, folder: str, commit: str | None) -> str | None:
        url = self.to_file(case.file, folder, commit)
        return url and f"{url}#L{case.line}"

    def to_file(self, file: str, folder: str, commit: str | None) -> str | None:
        path = self.repository and commit and repository_path(folder, file)
        return f"{self.repository}/blob/{commit}/{quote(path, errors='replace')}" if path else None


def repository_path(folder: str, file: str | None) -> str | None:
    path = posixpath.normpath(posixpath.join(folder, file or ""))
    return None if not file or path.startswith(("/", "../")) or len(path) > 1000 else path
