"""Transcripts from a recording."""

from collections.abc import Sequence

from msgspec.structs import replace

from sturdy_action.core import Json
from sturdy_action.formats import read_reply
from sturdy_action.model import PLACEHOLDER, Case, Exchange, Failure, Transcript, failed
from sturdy_action.trial import recorded

from .exchanges import EXCHANGES_KEY, exchanges_in
from .judgements import outdated_answers
from .responses_file import Recording
from .stamps import Stamps


def transcript_in(entry: Json, case: Case) -> Transcript:
    if EXCHANGES_KEY in entry:  # they do not count towards the limits on a reply
        entry = {key: value for key, value in entry.items() if key != EXCHANGES_KEY}
    return recorded(case, read_reply(entry, case.opening.conversation))


class RecordedSource:
    """A recording in the place of an agent."""

    live = False
    replayed = 0

    def __init__(self, recording: Recording, path: str, stamps: Stamps | None = None, refresh: str = "") -> None:
        """With `stamps`, a stale entry is an error that names the command `refresh`."""
        self.name = f"responses:{path}"
        self.recording = recording
        self._path = path
        self._stamps = stamps
        self._refresh = refresh

    def transcripts(self, cases: Sequence[Case], trials: int) -> list[list[Transcript]]:
        """Every recorded trial, however many were asked for: none is repeated to make up the number."""
        return [self._recorded(case) for case in cases]

    def further(self, cases: Sequence[Case]) -> list[Transcript]:
        return []

    def exchanges(self, case_id: str) -> Sequence[Sequence[Exchange]]:
        entries = self.recording.entries.get(case_id, ())
        return [exchanges_in(entry, self.recording.shared) or () for entry in entries if EXCHANGES_KEY in entry]

    def repeated(self, case: Case, trial: int, times: int) -> list[Transcript]:
        return []

    def _recorded(self, case: Case) -> list[Transcript]:
        entries = self.recording.entries.get(case.id)
        if not entries:
            advice = f". Add one, or run `{self._refresh}`." if self._stamps else ""
            return [failed("no_response", f"no response: {self._path} has no entry for this case{advice}")]
        transcripts = [transcript_in(entry, case) for entry in entries]
        if self._stamps is None:
            return transcripts
        if staleness := self._stamps.staleness(case):
            return self.stale(transcripts, staleness.reason, needs_force=staleness.needs_force)
        return self.judged(case, transcripts, self._stamps)

    def judged(self, case: Case, transcripts: Sequence[Transcript], stamps: Stamps) -> list[Transcript]:
        """The case's trials, each of which is stale if its entry lacks the judge's answers to it."""
        checked = []
        for entry, transcript in zip(self.recording.entries[case.id], transcripts, strict=True):
            if transcript.stamp != PLACEHOLDER and (changed := outdated_answers(entry, case, transcript, stamps.judge)):
                checked += self.stale([transcript], changed)
            elif transcript.stamp and not transcript.model:
                checked.append(replace(transcript, model=stamps.model))
            else:
                checked.append(transcript)
        return checked

    def stale(self, transcripts: Sequence[Transcript], reason: str, *, needs_force: bool = False) -> list[Transcript]:
        command = f"{self._refresh} --force" if needs_force else self._refresh
        failure = Failure("stale", f"the recording is stale: {reason}. Run `{command}` to refresh it.")
        return [replace(transcript, failure=failure) for transcript in transcripts]
