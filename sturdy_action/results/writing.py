"""Results to JSON. docs/results.md describes the format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from sturdy_action import __version__
from sturdy_action.audit import Audit, Finding
from sturdy_action.compare import Change, Comparison
from sturdy_action.core import redacted_json
from sturdy_action.grading import DIRECTIONS, CaseResult, Side, Trial
from sturdy_action.replies import reply_entry
from sturdy_action.suite import Tools, case_definition

from .model import FORMAT, Results

Json = dict[str, Any]

_CASES_A_LINE = 50  # few enough for an editor, and enough that the encoder's set-up does not show


def results_json(results: Results) -> Iterator[str]:
    """The file in pieces, so that a large suite is never held twice."""
    run, audit, comparison, gate = results
    rules = run.rules
    toolsets: dict[Tools, int] = {}
    summary = {
        "format": FORMAT,
        "version": __version__,
        **_side_summary(run.head),
        "gate": {
            "blocked": gate.blocked,
            "exit_code": gate.exit_code,
            "first_run": run.first_run,
            "settings": {
                "fail-on": rules.fail_on,
                "confirm": rules.confirm,
                "false-block-rate": rules.false_block_rate,
                "no-audit": rules.no_audit,
                "accept": [entry._asdict() for entry in rules.accept],
            },
            "base_accept": [entry._asdict() for entry in rules.base_accept],
        },
        "problems": [problem._asdict() for problem in run.problems],
        "notes": [note._asdict() for note in run.notes],
        "whole_suite": run.whole_suite,
        "folder": run.folder,
        "reproduce": run.reproduce,
        "shard": run.shard and run.shard._asdict(),
        "audit": audit and audit_document(audit, gate.audit_errors),
        "comparison": comparison and _comparison(comparison),
    }
    yield "{\n"
    yield from _fields(summary)
    yield from _cases(run.head, toolsets)
    if run.base:
        yield ',\n"base": {\n'
        yield from _fields(_side_summary(run.base))
        yield from _cases(run.base, toolsets)
        yield "}"
    else:
        yield ',\n"base": null'
    yield f',\n"toolsets": {redacted_json([tools.definitions for tools in toolsets])}\n}}\n'


def _fields(fields: Json) -> Iterator[str]:
    return (f'"{key}": {redacted_json(value)},\n' for key, value in fields.items())


def _side_summary(side: Side) -> Json:
    counts = side.count()
    return {
        "agent": side.agent,
        "live": side.live,
        "label": side.label,
        "commit": side.commit,
        "total": len(side.results),
        "passed": counts["pass"],
        "errors": counts["error"],
        "directions": {direction: counts[direction] for direction in DIRECTIONS},
        "themes": {
            theme: {"passed": sum([each.verdict.passed for each in results]), "total": len(results)}
            for theme, results in side.themes().items()
        },
        "reliability": (reliability := side.reliability()) and reliability._asdict(),
        "invalid": side.invalid,
        "complete": side.complete,
    }


def _cases(side: Side, toolsets: dict[Tools, int]) -> Iterator[str]:
    yield '"cases": ['
    for start in range(0, len(side.results), _CASES_A_LINE):
        batch = [_case(result, toolsets) for result in side.results[start : start + _CASES_A_LINE]]
        yield f"{',' if start else ''}\n{redacted_json(batch, compact=True)[1:-1]}"
    yield "\n]"


def _case(result: CaseResult, toolsets: dict[Tools, int]) -> Json:
    case, verdict, reply = result.case, result.verdict, result.reply
    document = {
        "id": case.id,
        "theme": case.theme,
        "passed": verdict.direction == "pass",
        "direction": verdict.direction,
        "cause": verdict.cause,
        "reasons": verdict.reasons,
        "file": case.file,
        "line": case.line,
        "toolset": toolsets.setdefault(case.tools, len(toolsets)),
        "case": case_definition(case),
        "trials": list(map(_trial, result.trials)),
    }
    if len(result.trials) > 1:
        document["pass_rate"] = result.passes / len(result.trials)
        document["trial_directions"] = result.directions()
    if result.fresh:
        document["confirm"] = list(map(_trial, result.fresh))
    if reply and reply.adapted is not None:
        entry = reply_entry(reply)
        document.update(raw=entry["raw"]["tool_calls"], normalized=entry["tool_calls"])
        if reply.adapter_diff:
            document["adapter_diff"] = True
    return document


def _trial(trial: Trial) -> Json:
    reply, (direction, cause, reasons) = trial
    document: Json = {"direction": direction, "reply": reply and reply_entry(reply)}
    if cause or reasons:
        document.update(cause=cause, reasons=reasons)
    return document


def audit_document(audit: Audit, blocking: Sequence[Finding] = ()) -> Json:
    blocks = set(blocking)
    findings = [
        {
            "case": finding.case and finding.case.id,
            "rule": finding.rule,
            "level": finding.level,
            "message": finding.message,
            "fix": finding.fix,
            "reply": finding.reply,
            "file": finding.case and finding.case.file,
            "line": finding.case and finding.case.line,
            "blocking": finding in blocks,
        }
        for finding in audit.findings
    ]
    return {"agents": audit.agents, "findings": findings, "waived": audit.waived}


def _comparison(comparison: Comparison) -> Json:
    return {
        "compared": comparison.compared,
        "deltas": comparison.deltas,
        "noise": {direction: comparison.noise[direction] for direction in DIRECTIONS},
        "changes": list(map(_change, comparison.changes)),
        "edits": [{**edit._asdict(), "case": edit.case.id} for edit in comparison.edits],
        "renamed": comparison.renamed,
        "pooled": [
            {"direction": test.direction, "p_value": test.p_value, "level": test.level, "cases": test.carriers}
            for test in comparison.pooled
        ],
        "strict": comparison.strict is not None,
        "identical_replies": comparison.identical_replies,
    }


def _change(change: Change) -> Json:
    return {
        "case": change.case.id,
        "kind": change.kind,
        "blocking": change.blocking,
        "from": change.before and change.before.verdict.direction,
        "to": change.outcome,
        "accepted": change.accepted and change.accepted.reason,
        "detail": change.detail or None,
        "trials": change.evidence and change.evidence._asdict(),
        "p_value": change.p_value,
    }
