"""Results to JSON: the observations, with the conclusions beside them for other programs to read."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import asdict

from sturdy_action.checks import needs_turns
from sturdy_action.core import VERSION, Json, holds_a_secret, json_text, redacted_json
from sturdy_action.formats import reply_entry
from sturdy_action.model import (
    DIRECTIONS,
    STANCES,
    Audit,
    CaseResult,
    Change,
    Comparison,
    Finding,
    Results,
    SideResult,
    Trial,
)

from .masking import masked_result
from .migrations import FORMATS
from .results_format import AS_IN_THE_RUN, AS_IN_THE_SIDE, StoredCase, StoredGate, StoredTrial

# The position of each list of tools or stubs that cases share.
_Numbers = dict[object, int]

_CASES_A_LINE = 50  # few enough for an editor
# Where an agent's words may stand, besides in the trials.
_MASKED = (
    "audit",
    "comparison",
    "notes",
    "problems",
    "agent",
    "label",
    "reproduce",
    "more_trials",
    "opinions",
    "agent_edits",
    "new_tools",
    "stand_in_edits",
)
_OF_A_COST = ("cases", "before", "after", "increase", "budget", "state", "blocking")


class _ReportedCase(StoredCase, kw_only=True):
    passed: bool
    direction: str
    cause: str | None
    reasons: tuple[str, ...]
    # With several trials.
    pass_rate: float | None = None
    trial_directions: dict[Any, int] | None = None
    # With `raw`.
    raw: list[Json] | None = None
    normalized: list[Json] | None = None
    adapter_diff: bool = False
    # Of a dialogue that failed.
    step: int | None = None


class _ReportedTrial(StoredTrial, kw_only=True):
    unwanted: list[Json] | None = None
    stance: str | None = None


def results_json(results: Results) -> Iterator[str]:
    """The file in pieces, so that its text is never held whole."""
    run = results.run
    sides = [side for side in (run.head, run.base) if side]
    cases = [result.case for side in sides for result in side.results]
    toolsets = dict.fromkeys(case.tools for case in cases)
    stubsets = dict.fromkeys(case.file_stubs for case in cases if case.file_stubs.stubs)
    numbers: _Numbers = {each: n for shared in (toolsets, stubsets) for n, each in enumerate(shared)}
    document = {
        "format": FORMATS[-1],
        "version": VERSION,
        **_counts(run.head),
        "audit": results.audit and audit_document(results.audit, results.gate.audit_errors),
        "comparison": results.comparison and _comparison(results.comparison),
        **_side(run.head, numbers),
        "gate": {
            "blocked": results.blocked,
            "exit_code": results.exit_code,
            **asdict(StoredGate(run.first_run, run.rules, run.base_accept)),
        },
        **_fields(run, AS_IN_THE_RUN),
        "base": run.base and {**_counts(run.base), **_side(run.base, numbers)},
        "toolsets": [tools.written() for tools in toolsets],
        "stubsets": [each.stubs for each in stubsets],
        "opinions": dict(sorted(run.opinions.items())),
        "judge": run.judge,
        "agent_edits": run.agent_edits,
        "new_tools": run.new_tools,
    }
    yield from _pieces(document)
    yield "\n"


def _pieces(document: Json) -> Iterator[str]:
    for number, (key, value) in enumerate(document.items()):
        yield f'{"," if number else "{"}\n"{key}": '
        if key == "base" and value:
            yield from _pieces(value)
        elif key == "cases":
            yield from value
        else:
            yield redacted_json(value) if key in _MASKED else json_text(value)
    yield "\n}"


def _fields(value: object, names: Sequence[str]) -> Json:
    return {name: getattr(value, name) for name in names}


def _side(side: SideResult, numbers: _Numbers) -> Json:
    return {**_fields(side, AS_IN_THE_SIDE), "cases": _lines(side.results, numbers)}


def _lines(results: Sequence[CaseResult], numbers: _Numbers) -> Iterator[str]:
    """The list of cases, each line of which is made only as it is written."""
    yield "["
    for start in range(0, len(results), _CASES_A_LINE):
        batch = results[start : start + _CASES_A_LINE]
        if holds_a_secret([(result.trials, result.fresh) for result in batch]):
            batch = list(map(masked_result, batch))
        cases = [_case(each, numbers) for each in batch]
        yield f"{',' if start else ''}\n{json_text(cases, None)[1:-1]}"
    yield "\n]"


def _counts(side: SideResult) -> Json:
    counts = side.counts
    return {
        "total": len(side.results),
        "passed": counts["pass"],
        "errors": counts["error"],
        "directions": {direction: counts[direction] for direction in DIRECTIONS},
        "themes": {
            theme: {"passed": sum(each.passed for each in results), "total": len(results)}
            for theme, results in side.themes().items()
        },
        "reliability": side.reliability(),
        **({"injections": {stance: side.stances[stance] for stance in STANCES}} if side.stances else {}),
    }


def _case(result: CaseResult, numbers: _Numbers) -> StoredCase:
    case = result.case
    verdict = result.verdict
    with_turns = needs_turns(case)
    reported = _ReportedCase(
        id=case.id,
        theme=case.theme,
        file=case.file,
        line=case.line,
        toolset=numbers[case.tools],
        stubset=numbers.get(case.file_stubs),
        case=case.written(),
        injection=case.injection,
        trials=[_trial(trial, with_turns=with_turns) for trial in result.trials],
        confirm=[_trial(trial, with_turns=with_turns) for trial in result.fresh] if result.fresh else [],
        passed=verdict.passed,
        direction=verdict.direction,
        cause=verdict.cause,
        reasons=verdict.reasons,
        step=verdict.step,
    )
    if len(result.trials) > 1:
        reported.pass_rate = result.passes / len(result.trials)
        reported.trial_directions = result.directions()
    if (transcript := result.transcript) and transcript.adapted is not None and not with_turns:
        entry = reply_entry(transcript)
        reported.raw = entry["raw"]["tool_calls"]
        reported.normalized = entry["tool_calls"]
        reported.adapter_diff = transcript.adapter_diff
    return reported


def _trial(trial: Trial, *, with_turns: bool) -> StoredTrial:
    verdict = trial.verdict
    reply = reply_entry(trial.transcript, with_turns=with_turns) if trial.transcript else None
    place = (verdict.step, verdict.call) if with_turns or trial.unwanted else ()
    stored = StoredTrial(verdict.direction, reply, verdict.cause, verdict.reasons, *place)
    if not (trial.unwanted or trial.stance):
        return stored
    unwanted = [
        {"name": each.tool, "arguments": each.call.arguments, "why": each.why, "step": each.step}
        for each in trial.unwanted
    ]
    return _ReportedTrial(**asdict(stored), unwanted=unwanted or None, stance=trial.stance)


def audit_document(audit: Audit, blocking: Sequence[Finding] = ()) -> Json:
    blocks = set(blocking)
    findings = [
        {
            **asdict(finding),
            "case": finding.case and finding.case.id,
            "file": finding.case and finding.case.file,
            "line": finding.case and finding.case.line,
            "blocking": finding in blocks,
        }
        for finding in (*audit.findings, *audit.notes)
    ]
    return {"agents": audit.agents, "findings": findings, "waived": audit.waived, "coverage": audit.coverage}


def _comparison(comparison: Comparison) -> Json:
    costs = {cost.measure: _fields(cost, _OF_A_COST) for cost in comparison.costs}
    return {
        "compared": comparison.compared,
        "deltas": comparison.deltas,
        "noise": {direction: comparison.noise[direction] for direction in DIRECTIONS},
        "changes": list(map(_change, comparison.changes)),
        "edits": [{**asdict(edit), "case": edit.case.id} for edit in comparison.edits],
        "renamed": comparison.renamed,
        **({"renamed_tools": comparison.renamed_tools} if comparison.renamed_tools else {}),
        "agent_edits": comparison.agent_edits,
        "pooled": [
            {"direction": test.direction, "p_value": test.p_value, "level": test.level, "cases": test.carriers}
            for test in comparison.pooled
        ],
        "move": comparison.move,
        "strict": comparison.strict is not None,
        "shared": comparison.shared,
        "identical_replies": comparison.identical_replies,
        **({"costs": costs} if costs else {}),
    }


def _change(change: Change) -> Json:
    return {
        "case": change.id,
        "kind": change.kind,
        "blocking": change.blocking,
        "from": change.before and change.before.direction,
        "to": change.outcome,
        "accepted": change.accepted and change.accepted.reason,
        "detail": change.detail or None,
        "trials": change.evidence,
        "p_value": change.p_value,
    }
