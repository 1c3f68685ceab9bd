"""From what a run observed to the verdict on the whole change."""

from msgspec.structs import replace

from sturdy_action.audit import audit_suite
from sturdy_action.model import DIRECTIONS, Audit, Comparison, Results, Run
from sturdy_action.model.comparison import Gate

from .broken_agent import is_from_an_agent, is_stuck, passes_nothing
from .comparison import blocking_only_as, compare, without_reply_checks


def evaluate(run: Run) -> Results:
    """A plain run, a merge of shards and a fork's comment all come through here."""
    if run.problems:
        return Results(run, None, None, Gate(2))
    gated = run
    if run.rules.reply_checks == "warn":
        gated = replace(run, head=without_reply_checks(run.head), base=run.base and without_reply_checks(run.base))
    if run.shard:  # only the merge sees enough to compare
        return Results(run, None, None, Gate(2 if gated.head.counts["error"] else 0))
    cases = [each.case for each in run.head.results]
    audit = None if run.rules.no_audit else audit_suite(cases, run.opinions, whole=run.whole_suite)
    comparison = compare(run, run.base) if run.base else None
    if comparison and gated.base and gated is not run:
        comparison = blocking_only_as(comparison, compare(gated, gated.base))
    return Results(run, audit, comparison, _gate(gated, comparison, audit))


def _is_lifeless(run: Run) -> bool:
    head = run.head
    return (head.live and passes_nothing(head)) or (is_stuck(head, run.opinions) and is_from_an_agent(head))


def _gate(run: Run, comparison: Comparison | None, audit: Audit | None) -> Gate:
    counts = run.head.counts
    can_block = run.rules.fail_on != "never"
    is_lifeless = not run.first_run and _is_lifeless(run)
    failures = 0
    if can_block and (comparison is None or run.rules.fail_on == "any-failure" or is_lifeless):
        failures = sum(counts[direction] for direction in DIRECTIONS)
    audit_errors = audit.errors if can_block and audit and not run.first_run else []
    if comparison:
        audit_errors = [finding for finding in audit_errors if finding.case and finding.case.id in comparison.touched]
    is_certain = bool(failures or audit_errors or (comparison and comparison.is_certain))
    cannot_tell = counts["error"] or (comparison and comparison.blocks and not is_certain)
    return Gate(2 if cannot_tell else int(is_certain), failures, tuple(audit_errors))
