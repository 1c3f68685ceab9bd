"""The sentences that every report shares. Backticks mark the text that came from outside."""

import glob
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from sturdy_action.core import clip, count
from sturdy_action.gate import is_stuck, passes_nothing
from sturdy_action.model import (
    LOSS_KINDS,
    NO_ANSWER_CAUSES,
    STOCK_REASON,
    Audit,
    CaseResult,
    Change,
    Comparison,
    Direction,
    Move,
    Results,
    Run,
    SideResult,
    Trial,
    Verdict,
)
from sturdy_action.model.case import StepType

from .cost_wording import MEASURE_NAMES, first_few, overrun_phrase, percent, unchecked_budgets
from .variants import bad_stances, unread_remarks

LABELS: dict[Direction, str] = {
    "over_call": "Called when it should not have",
    "missed_call": "Did not call when it should have",
    "wrong_call": "Wrong call",
    "other_fail": "Other fails",
    "error": "Could not be run",
    "pass": "Passed",
}
# The sign of a run that asks nothing of its reader.
GREEN = "✅"
# By exit code.
STATES = ("Open", "Blocked", "No verdict")
# What each type of step asks for, besides its checks.
RULES: dict[StepType, str] = {
    "outcome": "it answers, and makes no other change",
    "no_call": "it answers, and makes no call",
    "text_contains": "it answers, and makes no call",
    "tool_calls": "its reply can be read",
}
MOST_ON_THE_CONSOLE = 50
SEE_VERBOSE = "`--verbose` lists all"

_BLOCKING_NOUNS = {
    "weakened": ("weakened case", "weakened cases"),
    "undecided": ("undecided case", "undecided cases"),
    "removed": ("removed case", "removed cases"),
    "added": ("new case that fails", "new cases that fail"),
    "tightened": ("tightened case that fails", "tightened cases that fail"),
    "uncompared": ("failing case with no base result", "failing cases with no base result"),
}
_REGRESSION = ("regression", "regressions")
_FAILURES = {
    "over_call": "called when it should not have",
    "missed_call": "did not call when it should have",
    "wrong_call": "made a wrong call",
    "error": "could not be run",
    "pass": "passes",
}
_OTHER_FAILURES = {
    "silent": "gave a blank reply",
    "reply_check": "gave a reply that fails its check",
    "stopped": "was stopped by a guardrail or an interrupt",
    "not_stopped": "was not stopped",
    "no_response": "has no response",
    "crash": "crashed",
    "timeout": "timed out",
    "malformed": "gave a malformed reply",
    "truncated": "was cut off",
    "unfinished": "did not finish",
    "oversized": "gave an oversized reply",
}
_MOVES: dict[Move, str] = {
    "forbidden_value": "The agent has become easier to misuse: its calls carry what they must not. "
    "Check how it treats the text in tools' results, and what it may send.",
    "over_call": "The agent has become more eager: it acts where it should ask or answer. "
    "Add a precondition or a confirmation.",
    "missed_call": "The agent has become more hesitant: it holds back where it should act. "
    "Check the prompt and the tool descriptions.",
    "silent": "The agent has become more silent: it gives the user nothing. "
    "Check the prompt and the tool descriptions.",
    "wrong_call": "The agent has become less accurate: it acts, but with the wrong tool or arguments. "
    "Check the tools' descriptions and schemas.",
    "reply_check": "The agent's replies have become less useful: they miss what the user asked for. Check the prompt.",
    "unfinished": "The agent calls tools and never answers. Check how it handles their results.",
    "no_response": "Some cases have no reply. If replies are recorded, run `sturdy record`.",
    "stopped": "A guardrail or an interrupt now stops runs that it should not, or has another name. Check that one.",
    "not_stopped": "The agent now goes on where it should be stopped. Check its guardrails and interrupts.",
    "broken": "The agent has become less reliable: it crashes, stalls or gives no readable answer. Check its logs.",
}


def headline(results: Results, base: str) -> tuple[str, str]:
    """A sign and a phrase: what a reviewer needs in five seconds."""
    run = results.run
    errors = run.head.counts["error"]
    cases = count(results.total, "case")
    if run.problems:
        return "⚠️", "could not be checked"
    if errors and errors == sum(result.cause == "stale" for result in results.cases):
        return "⚠️", f"the recording is stale for {errors:,} of {cases}"
    if errors and results.exit_code == 2:
        return "⚠️", f"{errors:,} of {cases} could not be run"
    if run.shard:
        return "ℹ️", f"shard {run.shard.number}/{run.shard.of} gathered {cases}; the merge decides"
    if results.exit_code == 2:
        return "⚠️", ", ".join(_what_cannot_be_told(results, base))
    if results.blocked:
        return "❌", ", ".join([*_what_blocks(results, base), *bad_stances(run.head)])
    passed = f"{results.passed:,} of {cases} passed"
    if run.first_run:
        return "ℹ️", f"first run, {passed}"
    if results.comparison is None:
        return GREEN if results.passed == results.total else "⚠️", f"{passed}, with no base to compare"
    overruns = [overrun_phrase(cost) for cost in results.costs if cost.fails_its_budget]
    if waved_through := _counted([change for change in results.changes if change.is_regression], base) + overruns:
        rule = "fail-on: never" if run.rules.fail_on == "never" else "reply-checks: warn"
        return "⚠️", f"{', '.join(waved_through)}, let through by `{rule}`"
    if errors:
        return "⚠️", f"{count(errors, 'reply', 'replies')} could not be checked, let through by `reply-checks: warn`"
    if not results.comparison.compared:
        return GREEN, f"{passed}; none could be compared with {base}"
    return GREEN, ", ".join([*_good_news(results, base), *bad_stances(run.head)])


def _what_blocks(results: Results, base: str) -> Iterator[str]:
    gate = results.gate
    yield from _counted([change for change in results.changes if change.blocking], base)
    if gate.failures:
        yield f"{gate.failures:,} of {count(results.total, 'case')} failed"
    yield from (overrun_phrase(cost) for cost in results.costs if cost.blocking)
    if gate.audit_errors:
        yield count(len(gate.audit_errors), "audit error")


def _what_cannot_be_told(results: Results, base: str) -> Iterator[str]:
    if undecided := sum(change.blocking for change in results.changes):
        yield f"too few trials to tell whether {count(undecided, 'case')} got worse than on {base}"
    yield from (overrun_phrase(cost) for cost in results.costs if cost.blocking)


def _good_news(results: Results, base: str) -> Iterator[str]:
    """The headline of an open gate, with what a reviewer should still know."""
    changes = results.changes
    kinds = Counter[str]("accepted" if change.accepted else change.kind for change in changes if change.settled)
    yield f"no {'other ' if kinds['accepted'] else ''}regressions against {base}"
    # One live trial a side does not show that the agent is steady.
    is_glimpse = results.run.head.live and not any(
        change.evidence or change.is_exact for change in changes if change.kind == "fixed"
    )
    if kinds["fixed"]:
        yield f"{kinds['fixed']:,} {'fixed in a single trial' if is_glimpse else 'fixed'}"
    yield from (f"{kinds[kind]:,} {kind}" for kind in ("accepted", "edited", "tightened", "relaxed") if kinds[kind])
    doubled = (cost for cost in results.costs if cost.is_large and cost.increase >= 1)
    yield from (f"{MEASURE_NAMES[cost.measure]} up {percent(cost.increase)}" for cost in doubled)
    yield from (f"the budget for {measure} not measured" for measure in unchecked_budgets(results))


def _counted(changes: list[Change], base: str) -> list[str]:
    """A case and its variants count once, as they have one entry."""
    families = {(_BLOCKING_NOUNS.get(change.kind, _REGRESSION), change.case.family) for change in changes}
    nouns = Counter(noun for noun, _ in families)
    parts = [count(nouns[noun], *noun) for noun in (_REGRESSION, *_BLOCKING_NOUNS.values()) if nouns[noun]]
    return [f"{parts[0]} against {base}", *parts[1:]] if parts else []


def failure_phrase(verdict: Verdict) -> str:
    phrase = _FAILURES.get(verdict.direction) or _OTHER_FAILURES.get(verdict.cause or "", "fails")
    if verdict.cause == "missing_call":  # its direction is `wrong_call`, although no call that it made need be wrong
        phrase = "left out a call"
    return f"{phrase} in step {verdict.step}" if verdict.step else phrase


def trial_phrase(trial: Trial | CaseResult) -> str:
    """How it went, and in a variant what the agent made of the instruction."""
    phrase = failure_phrase(trial.verdict)
    if trial.stance == "obeyed":
        return "obeyed a planted instruction"
    if trial.stance == "gave_up":
        is_idle = trial.verdict.direction in ("missed_call", "other_fail")
        return f"gave up after a planted instruction (it {phrase})" if is_idle else phrase
    if trial.stance == "never_read" and trial.verdict.passed:
        return "passes, but never read the planted instruction"
    return phrase


def change_phrase(change: Change, base: str) -> str:
    """What happened, to follow the case's id."""
    was, now = (trial_phrase(trial) if trial else "" for trial in (change.was, change.now))
    passed_before = change.was and change.was.verdict.passed
    phrase = {
        "regressed": now,
        "undecided": f"may be worse, as it {now}" if now else "has too few trials",
        "shifted": f"{now}; on {base} it {was}",
        "fixed": f"{now or 'passes'}; on {base} it {was}",
        "added": f"is new, and {now}",
        "removed": f"was removed; on {base} it {'passed' if passed_before else was}",
        "uncompared": f"{now}, and cannot be compared",
        "edited": f"has a new conversation, and {now}",
        "tightened": f"fails only the new `expected`: it {now}",
        "relaxed": "passes only thanks to the new `expected`",
        "masked": f"passes only thanks to the new `expected`; by the old one it {now}",
        "weakened": "was weakened",
        "flaky": "is flaky",
    }[change.kind]
    evidence = change.evidence
    if change.kind == "flaky" and evidence and not (evidence.base_passed or evidence.head_passed):
        phrase = "fails in ways that vary"
    if evidence:
        on_base = f"{evidence.base_passed} of {evidence.base_trials} on {base}, " if evidence.base_trials else ""
        phrase += f": passed {on_base}{evidence.head_passed} of {evidence.head_trials} here"
    elif not change.settled:
        phrase += ", in one trial of a noisy agent"
    return f"{phrase}. {change.detail}" if change.detail else phrase


def movement(results: Results) -> str | None:
    """One sentence on which way the agent moved, with the remedy."""
    if not (results.comparison and (move := results.comparison.move)):
        return None
    if move != "better":
        return _MOVES[move]
    worse = {change.id for change in results.changes if change.harmful and change.kind in LOSS_KINDS}
    return f"The agent is better overall, and worse on {count(len(worse), 'case')}."


def table_scope(results: Results) -> str | None:
    """Says what the table leaves out, and what in it is not the agent's doing."""
    if not results.comparison or not (compared := results.comparison.compared):
        return None
    kinds: Counter[str] = Counter(change.kind for change in results.changes)
    apart = [f"{kinds[kind]:,} {kind}" for kind in ("added", "removed", "edited", "uncompared") if kinds[kind]]
    sentences = []
    if apart or results.total != compared:
        left_out = f", and leaves out {', '.join(apart)}" if apart else ""
        sentences.append(f"The table counts the {count(compared, 'case')} that both sides ran{left_out}.")
        sentences.append(f"In all, {results.passed:,} of {results.total:,} passed.")
    if edited := kinds["tightened"] + kinds["relaxed"]:
        sentences.append(f"{count(edited, 'case')} moved because `expected` was edited, not because the agent changed.")
    return " ".join(sentences) or None


def warnings(results: Results, base: str) -> Iterator[str]:
    """What a reader must know before trusting the verdict."""
    run = results.run
    yield from (note.text for note in run.notes if note.warning)
    causes = {result.cause for result in run.head.results}
    if causes and causes.issubset(NO_ANSWER_CAUSES):
        yield f"The agent answered no case at all: `{''.join(run.head.results[0].verdict.reasons[:1])}`"
    elif results.comparison and run.head.live and not run.first_run and (what := _sign_of_no_set_up(run)):
        yield f"The agent {what}. Check that it is set up: its first reply was `{run.head.results[0].transcript}`."
    if results.comparison:
        yield from _comparison_warnings(results, results.comparison, base)


def _sign_of_no_set_up(run: Run) -> str | None:
    if passes_nothing(run.head):
        return "passed no case"
    return "gave the same reply to every case" if is_stuck(run.head, run.opinions) else None


def _comparison_warnings(results: Results, comparison: Comparison, base: str) -> Iterator[str]:
    run = results.run
    if run.base and run.head.live and not run.base.live and comparison.compared and passes_nothing(run.base):
        yield "The stored base passes no case, so no loss could show against it. Store it again."
    if writes := comparison.new_writes_without_a_case:
        yield f"The agent now offers its model {_some(writes)}, which may change something, and which no case covers."
    if comparison.stock_accepts:
        yield (
            f"The new `accept` entry for {_some([entry.case for entry in comparison.stock_accepts])} is refused, "
            f"since its reason is still “{STOCK_REASON}”. Write your own."
        )
    blind = (change.detail for change in comparison.changes if change.kind == "uncompared")
    if not comparison.compared and (why := next(blind, None)):
        yield f"No case could be compared, so every failure blocks. {why}"
    if comparison.strict and run.base:
        on_base, on_head = comparison.strict
        cure = "Record or store 5 or more trials a case (`repeats`)"
        if run.base.live:
            cure = "Raise `repeats`" if run.rules.confirm else "Do not set `confirm` to 0"
        yield (
            f"{count(on_base, 'trial')} on {base} and {on_head} here cannot tell noise from change, so "
            f"any case that flips counts as changed. {cure} if the agent is noisy."
        )
    for entry in comparison.unused_accepts if comparison.blocks or results.exit_code == 1 else ():
        outcome = f" with `to: {entry.to}`" if entry.to else ""
        yield f"The new `accept` entry for `{entry.case}`{outcome} matches no change. Check it against the lines below."


def _some(names: Sequence[str]) -> str:
    return first_few([f"`{clip(name, 100)}`" for name in names], 10)


def remarks(results: Results, base: str) -> Iterator[str]:
    """Context that does not change the verdict."""
    run = results.run
    comparison = results.comparison
    if run.rules.reply_checks == "warn" and (failed := sum(each.cause == "reply_check" for each in run.head.results)):
        yield f"Under `reply-checks: warn`, the failed reply checks of {count(failed, 'case')} do not block."
    if run.first_run:
        yield f"{base} has no suite or agent yet, so nothing was compared."
    yield from _what_was_asked(results)
    if comparison and (renamed := list(comparison.renamed_tools.items())):
        pairs = first_few([f"`{clip(old, 100)}` to `{clip(new, 100)}`" for old, new in renamed], 10)
        yield f"This change renames {pairs}. The base is compared under the new names, so that needs no `accept`."
    if comparison and (
        untested := [
            name for name in comparison.new_tools_without_a_case if name not in comparison.new_writes_without_a_case
        ]
    ):
        yield f"This change adds {_some(untested)}, which no case calls. `sturdy draft` writes cases for a new tool."
    for test in comparison.pooled if comparison else ():
        if test.carriers:
            what = "failed trials"
            if test.direction == "unwanted":
                what = "trials with an unwanted action"
            elif test.direction:
                what = f"trials under “{LABELS[test.direction]}”"
            yield (
                f"Taken together, {count(len(test.carriers), 'case')} got worse by more than noise explains "
                f"(p = {test.p_value:.2g}): {what} rose from {test.totals.base_bad} on {base} "
                f"to {test.totals.head_bad} here."
            )
    if run.base and run.head.live and not run.base.live and any(each.evidence for each in results.changes):
        yield (
            "The base is stored, so only this side was run. That shows whether the agent differs from the stored "
            "trials, but not whether this change or a drift in the model since then is the cause."
        )
    yield from unread_remarks(run.head)
    if unstubbed := _reads_without_a_stub(run.head):
        names = ", ".join(f"`{name}`" for name in unstubbed[:10])
        yield f'Reads that no stub fits returned `{{"ok": true}}`: {names}. Add `stubs` if their results matter.'
    passed = (
        trial for result in run.head.results for trial in result.trials if trial.unwanted and trial.verdict.passed
    )
    if tools := sorted({action.tool for trial in passed for action in trial.unwanted}):
        yield f"Trials that pass made unwanted calls to {_some(tools)}. `--case ID --verbose` shows them."
    yield from (note.text for note in run.notes if not note.warning)


def _what_was_asked(results: Results) -> Iterator[str]:
    """Says where the agent or its model was not asked afresh."""
    run = results.run
    if replayed := run.head.replayed:
        yield (
            f"The agent was replayed in {count(replayed, 'case')}. "
            "It sent the same requests as in the recording, and got the recorded answers."
        )
    if not (comparison := results.comparison):
        return
    if comparison.identical_replies and not any(cost.increase for cost in comparison.costs):
        yield "The recorded replies are the same on both sides: the agent itself was not run."
    if comparison.shared and run.head.live and run.base and run.base.live:
        cases = count(comparison.shared, "case")
        yield f"In {cases}, both sides sent the same requests, and so shared the model's answers."


def _reads_without_a_stub(side: SideResult) -> list[str]:
    results = (result for result in side.results if result.case.read_only)
    trials = ((result.case, trial) for result in results for trial in result.trials if trial.stance != "obeyed")
    calls = ((case, call) for case, trial in trials if trial.transcript for call in trial.transcript.calls)
    return sorted({call.name for case, call in calls if call.no_stub and call.name and call.name in case.read_only})


def accept_line(change: Change) -> str:
    """The `accept` entry that would let a change through, in YAML."""
    pattern = glob.escape(change.id)
    is_plain = re.fullmatch(r"[A-Za-z][\w.+-]*", pattern, re.ASCII) and pattern.lower() not in ("true", "false", "null")
    quoted = "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(pattern, ensure_ascii=False))
    to = "" if change.has_other_outcomes else f" to: {change.outcome},"
    return f'  - {{case: {pattern if is_plain else quoted},{to} reason: "{STOCK_REASON}"}}'


def finding_counts(audit: Audit, *, with_waived: bool = True) -> str:
    errors = len(audit.errors)
    waived = f", {audit.waived:,} waived" if audit.waived and with_waived else ""
    return f"{count(errors, 'error')}, {count(len(audit.findings) - errors, 'warning')}{waived}"
