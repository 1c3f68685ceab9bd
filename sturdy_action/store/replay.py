"""Transcripts from a responses file."""

from collections.abc import Sequence

from msgspec.structs import replace

from sturdy_action.core import Json
from sturdy_action.formats import read_reply
from sturdy_action.model import PLACEHOLDER, Case, Failure, Transcript, failed
from sturdy_action.trial import recorded

from .judgements import outdated_answers
from .responses_file import Recording
from .stamps import Stamps


def transcript_in(entry: Json, case: Case) -> Transcript:
    return recorded(case, read_reply(entry, case.opening.conversation))


class RecordedSource:
    """A recording in the place of an agent."""

    live = False

    def __init__(self, recording: Recording, path: str, stamps: Stamps | None = None, refresh: str = "") -> None:
        """With `stamps`, a stale entry is an error that names the command `refresh`."""
        self.name = f"responses:{path}"
        self._recording = recording
        self._path = path
        self._stamps = stamps
        self._refresh = refresh

    def transcripts(self, cases: Sequence[Case], trials: int) -> list[list[Transcript]]:
        """Every recorded trial, however many were asked for: none is repeated to make up the number."""
        return [self._recorded(case) for case in cases]

    def _recorded(self, case: Case) -> list[Transcript]:
        entries = self._recording.entries.get(case.id)
        if not entries:
            advice = f". Add one, or run `{self._refresh}`." if self._stamps else ""
            return [failed("no_response", f"no response: {self._path} has no entry for this case{advice}")]
        return [self._read(entry, case) for entry in entries]

    def _read(self, entry: Json, case: Case) -> Transcript:
        transcript = transcript_in(entry, case)
        stamps = self._stamps
        if stamps is None:
            return transcript
        changed = stamps.outdated(case, transcript.stamp) if transcript.stamp else None
        if not changed and transcript.stamp != PLACEHOLDER:
            changed = outdated_answers(entry, case, transcript, stamps.judge)
        if changed:
            message = f"the recording is stale: {changed}. Run `{self._refresh}` to refresh it."
            return replace(transcript, failure=Failure("stale", message))
        return replace(transcript, model=stamps.model) if transcript.stamp and not transcript.model else transcript
