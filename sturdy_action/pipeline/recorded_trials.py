"""A trial on its way between an agent, the journal and a recording's entries."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from sturdy_action.checks import needs_turns
from sturdy_action.core import Json
from sturdy_action.model import Case, Transcript
from sturdy_action.store import JUDGED_KEY, REPLAY_KEYS, SEAL_KEY, numbered_entries, seal_of, transcript_in


class RecordedTrial(Struct):
    transcript: Transcript
    # The keys of its entry that a replay needs. None of them, if it cannot be replayed.
    replay_fields: Json
    # The key with the judge's answers about it, if it has any.
    judged: Json = {}

    @classmethod
    def of(cls, entry: Json, case: Case) -> "RecordedTrial":
        fields, judged = ({key: entry[key] for key in keys if key in entry} for keys in (REPLAY_KEYS, [JUDGED_KEY]))
        return cls(transcript_in(entry, case), fields, judged)


def entries_of(case: Case, trials: Sequence[RecordedTrial]) -> list[Json]:
    entries = numbered_entries(case.id, (each.transcript for each in trials), with_turns=needs_turns(case))
    return [{**entry, **trial.replay_fields, **trial.judged} for entry, trial in zip(entries, trials, strict=True)]


def sealed_entries(
    case: Case, trials: Sequence[RecordedTrial], stamp: str, of_the_base: Json, *, is_model_seen: bool
) -> list[Json]:
    """`of_the_base` is the key that refers to the base's further trials, if there are any."""
    ready = []
    # In a fixed order, so that the same replies give the same diff however they arrived.
    for trial in sorted(trials, key=lambda each: (each.transcript.is_further, str(each.transcript))):
        fields = trial.replay_fields if is_model_seen else {}
        answers_id = trial.transcript.answers_id if fields else ""
        ready.append(RecordedTrial(replace(trial.transcript, stamp=stamp, answers_id=answers_id), fields, trial.judged))
    entries = entries_of(case, ready)
    entries[0].update(of_the_base)
    seal = seal_of(entries)
    return [{**entry, SEAL_KEY: seal} for entry in entries]


def journal_entry(case: Case, trial: RecordedTrial) -> Json:
    """With whatever turns and results it has, since the case may need them by the time that it is read."""
    transcript = trial.transcript
    has_turns = len(transcript.turns) > 1 or not all(call.is_open for call in transcript.calls)
    [entry] = numbered_entries(case.id, [transcript], with_turns=has_turns and transcript.adapted is None)
    return {**entry, **trial.replay_fields}
