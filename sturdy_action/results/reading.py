"""JSON to a `Run`. Counts, changes and the gate are worked out afresh, never read."""

from __future__ import annotations

from typing import Any

from sturdy_action.compare import Rules
from sturdy_action.core import JsonError, Place, Problem, SturdyError, clip, decode, limits, parse_json, too_deep
from sturdy_action.grading import DIRECTIONS, PASS, CaseResult, Side, Trial, Verdict
from sturdy_action.replies import read_reply
from sturdy_action.settings import Accept
from sturdy_action.suite import ToolError, Tools, ToolShelf, build_case, dotted

from .file_schema import results_schema
from .model import FORMAT, Note, Run, Shard

Json = dict[str, Any]

_WRAPPING = 12  # the levels of this format around a case or a reply


def is_results(data: Any) -> bool:
    return isinstance(data, dict) and "format" in data and "cases" in data


def read_run(content: bytes, name: str, shelf: ToolShelf | None = None) -> Run:
    try:
        return run_from(parse_json(decode(content, name)), name, shelf)
    except JsonError as error:
        raise SturdyError(error.problem(name)) from None


def run_from(data: Any, name: str, shelf: ToolShelf | None = None) -> Run:
    _check(data, name)
    try:
        shelf = shelf or ToolShelf()
        toolsets = [shelf.tools(listed) for listed in data["toolsets"]]
        head, base = (side and _side(side, toolsets) for side in (data, data["base"]))
    except (ToolError, ValueError) as error:
        raise _damaged(name, str(error)) from None
    gate, settings, shard = data["gate"], data["gate"]["settings"], data["shard"]
    if shard and len(shard["positions"]) != len(head.results):
        raise _damaged(name, "`shard.positions` does not match its cases")
    if not (head.results or shard or data["problems"]):
        raise _damaged(name, "it has no cases")
    accept, base_accept = (
        tuple(Accept(entry["case"], entry["reason"], entry["to"]) for entry in entries)
        for entries in (settings["accept"], gate["base_accept"])
    )
    rules = Rules(
        settings["fail-on"],
        int(settings["confirm"]),
        settings["false-block-rate"],
        settings["no-audit"],
        accept,
        base_accept,
    )
    return Run(
        head,
        base,
        rules,
        first_run=gate["first_run"],
        whole_suite=data["whole_suite"],
        folder=data["folder"],
        reproduce=data["reproduce"],
        notes=[Note(note["text"], note["warning"]) for note in data["notes"]],
        problems=[Problem(*(problem[key] for key in Problem._fields)) for problem in data["problems"]],
        shard=shard and Shard(int(shard["number"]), int(shard["of"]), shard["suite"], shard["positions"]),
    )


def _check(data: Any, name: str) -> None:
    import jsonschema_rs

    if not is_results(data):
        raise SturdyError(Problem("is not a results file. Write one with `--report results.json`.", name))
    if data["format"] != FORMAT:
        message = f"has format {clip(str(data['format']), 20)}, and this version reads {FORMAT}. Upgrade sturdy-action."
        raise SturdyError(Problem(message, name))
    if too_deep(data, limits.NESTING + _WRAPPING):
        raise _damaged(name, "it nests too deeply")
    for error in jsonschema_rs.validator_for(results_schema(), offline=True).iter_errors(data):
        raise _damaged(name, f"`{dotted(error.instance_path).lstrip('.')}`: {clip(error.message, 160)}")


def _damaged(name: str, reason: str) -> SturdyError:
    return SturdyError(Problem(f"is a damaged results file: {reason.rstrip('.')}. Run again to write it anew.", name))


def _side(side: Json, toolsets: list[Tools]) -> Side:
    results = [_result(case, toolsets) for case in side["cases"]]
    if len({result.case.id for result in results}) != len(results):
        raise ValueError("a case appears twice")
    return Side(results, side["agent"], side["live"], side["label"], side["commit"], side["invalid"], side["complete"])


def _result(stored: Json, toolsets: list[Tools]) -> CaseResult:
    if stored["toolset"] >= len(toolsets):
        raise ValueError("a case names a toolset that is not there")
    flaws: list[tuple[Place, str]] = []
    written, tools = {**stored["case"], "id": stored["id"]}, toolsets[int(stored["toolset"])]
    case = build_case(written, tools, stored["theme"], stored["file"], int(stored["line"]), flaws)
    if flaws:
        raise ValueError(flaws[0][1])
    return CaseResult(case, list(map(_trial, stored["trials"])), list(map(_trial, stored.get("confirm", ()))))


def _trial(stored: Json) -> Trial:
    reply = None if stored["reply"] is None else read_reply(stored["reply"])
    return Trial(reply, Verdict(stored["direction"], stored.get("cause"), tuple(stored.get("reasons", ()))))


def stored_verdicts(data: Any, name: str) -> tuple[dict[str, Verdict], Verdict | None] | None:
    """From Sturdybench's baseline or report: each listed case's verdict, and that of a case it does not list."""
    if not isinstance(data, dict):
        return None
    if "known_fails" in data:
        listed, unlisted = data["known_fails"], PASS
    elif "directions" in data and isinstance(data.get("cases"), list):
        cases = [case for case in data["cases"] if isinstance(case, dict)]
        listed, unlisted = {str(case.get("id")): case.get("direction") for case in cases}, None
    else:
        return None
    if not isinstance(listed, dict) or not all(value in (*DIRECTIONS, "pass") for value in listed.values()):
        message = f"must give each case id one of the directions {', '.join(DIRECTIONS)}. Correct it."
        raise SturdyError(Problem(message, name))
    return {case_id: Verdict(direction) for case_id, direction in listed.items()}, unlisted
