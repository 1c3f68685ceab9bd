"""Results files that other runs uploaded. They are read in memory, and never unpacked."""

import io
import itertools
import zlib
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from sturdy_action.core import SturdyError, limits
from sturdy_action.core.lazy import zipfile

from .client import ApiError, Client, explain

ARTIFACT_PREFIX = "artifact:"
_RESULTS = "results.json"
_PAGE = 100

Artifact = dict[str, Any]


def results_of_run(client: Client, run_id: str, name: str) -> bytes:
    for content in _contents(client, _of_run(client, run_id, name), name):
        return content
    raise SturdyError(
        f"Run {run_id} has no artifact `{name}`. Upload `sturdy-report/` there with `if: ${{{{ !cancelled() }}}}`."
    )


def results_of_commit(client: Client, commit: str, name: str) -> Iterator[bytes]:
    """What this repository's own runs on that commit uploaded, newest first."""
    return _contents(client, _of_commit(client, commit, name), name)


def _listed(client: Client, path: str, name: str) -> Iterator[Artifact]:
    listed = client.items(f"{client.repository_path}/actions/{path}?name={quote(name, safe='')}", "artifacts")
    return (artifact for artifact in listed if artifact.get("name") == name)


def _newest_first(artifacts: Iterable[Artifact]) -> list[Artifact]:
    """GitHub promises no order, and each attempt of a run may have left one under the same name."""
    return sorted(artifacts, key=lambda artifact: int(artifact.get("id") or 0), reverse=True)


def _of_run(client: Client, run_id: object, name: str) -> Iterator[Artifact]:
    yield from _newest_first(_listed(client, f"runs/{run_id}/artifacts", name))


def _of_commit(client: Client, commit: str, name: str) -> Iterator[Artifact]:
    """The artifacts of this repository's own runs on a commit."""
    # The repository's whole list may be very long. It only leads to a run, whose own list is complete.
    listed = _listed(client, "artifacts", name)
    seen = set()
    while page := _newest_first(itertools.islice(listed, _PAGE)):
        for artifact in page:
            if not _is_own(artifact, commit, client.event.repository_id):
                continue
            if (run_id := artifact["workflow_run"].get("id")) not in seen:
                seen.add(run_id)
                yield from _of_run(client, run_id, name)


def _contents(client: Client, artifacts: Iterator[Artifact], name: str) -> Iterator[bytes]:
    expired = False
    try:
        for artifact in artifacts:
            download = None if artifact.get("expired") else _download(client, artifact)
            if download is None:
                expired = True
            else:
                yield _results_in(download, name)
    except ApiError as error:
        raise SturdyError(f"The artifact `{name}` cannot be read. {explain(error, client, 'actions: read')}") from None
    if expired:
        raise SturdyError(f"The artifact `{name}` has expired. Run the workflow on that commit again.")


def _is_own(artifact: Artifact, commit: str, repository_id: str) -> bool:
    """Whether this repository uploaded it on that commit. A fork can use the same name, on its copy of the commit."""
    run = artifact.get("workflow_run") or {}
    ids = {str(run.get("repository_id")), str(run.get("head_repository_id"))}
    return run.get("head_sha") == commit and ids == {repository_id}


def _download(client: Client, artifact: Artifact) -> bytes | None:
    try:
        return client.request("GET", f"{client.repository_path}/actions/artifacts/{artifact.get('id')}/zip").content
    except ApiError as error:
        if error.status == 410:
            return None
        raise


def _results_in(download: bytes, name: str) -> bytes:
    if not download.startswith(b"PK"):  # a single file may be uploaded unzipped
        return download
    try:
        with zipfile.ZipFile(io.BytesIO(download)) as archive:
            found = [each for each in archive.infolist() if each.filename.rpartition("/")[2] == _RESULTS]
            if len(found) != 1:
                raise SturdyError(
                    f"The artifact `{name}` must hold one `{_RESULTS}`, and has {len(found)}. Upload `sturdy-report/`."
                )
            # Other methods unpack a whole block at once, however large.
            if found[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile
            with archive.open(found[0]) as member:
                content = member.read(limits.ARTIFACT_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise SturdyError(f"The artifact `{name}` is not a readable zip file. Upload it again.") from None
    if len(content) > limits.ARTIFACT_BYTES:
        megabytes = limits.ARTIFACT_BYTES // limits.MEGABYTE
        raise SturdyError(f"The artifact `{name}` is over the limit of {megabytes} MB. Split the suite.")
    return content
