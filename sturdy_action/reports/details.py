"""One case in full, for `sturdy run --case ID --verbose`."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from sturdy_action.checks import checklist
from sturdy_action.core import clip, count, json_text, limits, one_line, printable
from sturdy_action.model import Case, CaseResult, Transcript, Trial

from .conversation import Happening, check_text, happenings, opening
from .wording import failure_phrase

_LABEL_WIDTH = 9


def detail_lines(result: CaseResult, prompt: str) -> Iterator[str]:
    case = result.case
    yield "  Request"
    tools = [("tool", _signature(tool), False) for tool in case.tools.definitions]
    yield from _labelled([*[("system", prompt, False)] * bool(prompt), *opening(case), *tools])
    for title, trials in (("Trial", result.trials), ("Rerun", result.fresh)):
        shown: dict[str, int] = {}
        for number, trial in enumerate(trials, 1):
            yield f"  {title} {number} of {len(trials)} {failure_phrase(trial.verdict)}{_measures(trial.transcript)}"
            bare = trial.transcript and replace(trial.transcript, usage=None, latency_ms=None)
            first = shown.setdefault(json_text(bare), number)
            yield from _trial(case, trial) if first == number else [f"    The same as {title.lower()} {first}."]


def _signature(tool: dict[str, object]) -> str:
    schema = tool.get("parameters")
    names = schema.get("properties") if isinstance(schema, dict) else None
    about = f": {one_line(str(tool['description']), 200)}" if tool.get("description") else ""
    return f"{tool['name']}({', '.join(names) if isinstance(names, dict) else ''}){about}"


def _measures(transcript: Transcript | None) -> str:
    if transcript is None:
        return ""
    usage, latency = transcript.usage, transcript.latency_ms
    parts = [
        one_line(transcript.model),
        usage and f"{count(usage.input_tokens, 'token')} in, {usage.output_tokens:,} out",
        latency is not None and f"{latency:,.0f} ms",
    ]
    known = [part for part in parts if isinstance(part, str) and part]
    return f" ({'; '.join(known)})" if known else ""


def _trial(case: Case, trial: Trial) -> Iterator[str]:
    yield from _labelled(happenings(case, trial))
    if trial.transcript and trial.transcript.output:
        yield from _labelled([("printed", trial.transcript.output, False)])
    for checked in checklist(case, trial):
        state = "FAILED" if checked.state == "failed" else checked.state
        yield f"    check {state}: {one_line(check_text(case, checked))}"
        yield from (f"        {one_line(reason)}" for reason in checked.reasons)


def _labelled(lines: Iterable[Happening]) -> Iterator[str]:
    for label, text, is_wrong in lines:
        first, *rest = clip(printable(text), limits.SHOWN_CHARS).split("\n")
        yield f"  {'>' if is_wrong else ' '} {label + ':':<{_LABEL_WIDTH}}{first}".rstrip()
        yield from (f"    {'':<{_LABEL_WIDTH}}{line}".rstrip() for line in rest)
