"""Takes secrets out of replies before they are stored. A case is stored as it is, so what it spells out stays."""

from msgspec.structs import replace

from sturdy_action.checks import grade, without_opinion_checks
from sturdy_action.conversation import ToolCall, Turn
from sturdy_action.core import holds_a_secret, masked, redact
from sturdy_action.model import Case, CaseResult, Transcript, Trial


def _masked_call(call: ToolCall, spared: str) -> ToolCall:
    names = ("name", "arguments", "id", "result", "malformed")
    return replace(call, **{name: masked(getattr(call, name), spared) for name in names})


def _masked_turn(turn: Turn, spared: str) -> Turn:
    def each_of(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(redact(name, spared) for name in names)

    stop = turn.stopped_by and turn.stopped_by._replace(names=each_of(turn.stopped_by.names))
    said = {name: masked(getattr(turn, name), spared) for name in ("text", "aside", "state")}
    return replace(turn, handoffs=each_of(turn.handoffs), stopped_by=stop, **said)


def _without_secrets(case: Case, transcript: Transcript) -> Transcript:
    if not holds_a_secret(transcript):
        return transcript
    spared = case.spelled_out()
    turns = tuple(
        _masked_turn(turn, spared) for turn in transcript.with_calls(lambda call: _masked_call(call, spared)).turns
    )
    failure = transcript.failure and replace(transcript.failure, message=redact(transcript.failure.message))
    return replace(
        transcript, turns=turns, failure=failure, output=redact(transcript.output), model=redact(transcript.model)
    )


def storable(case: Case, transcript: Transcript) -> Transcript | None:
    """The reply as a file keeps it to be graded later. None if it would then get another verdict."""
    stored = _without_secrets(case, transcript)
    if stored is transcript:
        return stored
    # The meaning model and the judge only ever see the masked reply.
    before, after = (grade(without_opinion_checks(case), each, explain=False) for each in (transcript, stored))
    return stored if (before.direction, before.cause) == (after.direction, after.cause) else None


def masked_result(result: CaseResult) -> CaseResult:
    """The result without secrets, and with the verdicts that were given to the real replies."""

    def of_trial(trial: Trial) -> Trial:
        verdict = replace(trial.verdict, reasons=tuple(map(redact, trial.verdict.reasons)))
        unwanted = tuple(
            replace(each, call=_masked_call(each.call, result.case.spelled_out())) for each in trial.unwanted
        )
        transcript = trial.transcript and _without_secrets(result.case, trial.transcript)
        return Trial(transcript, verdict, unwanted, trial.stance)

    return CaseResult.of(result.case, tuple(map(of_trial, result.trials)), tuple(map(of_trial, result.fresh)))
