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

    @property
    def head_title(self) -> str:
        return {"pull_request": "This PR", "commit": "This commit", "checkout": "Here"}[self.subject]

    def to_case(self, case: Case, folder: str, commit: str | None) -> str | None:
        path = repository_path(folder, case.file)
        if not (self.repository and commit and path):
            return None
        return f"{self.repository}/blob/{commit}/{quote(path, errors='replace')}#L{case.line}"


def repository_path(folder: str, file: str | None) -> str | None:
    path = posixpath.normpath(posixpath.join(folder, file or ""))
    return None if not file or path.startswith(("/", "../")) or len(path) > 1000 else path
