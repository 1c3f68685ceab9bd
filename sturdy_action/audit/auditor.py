"""Runs every rule over a suite."""

from collections.abc import Iterator, Sequence

from sturdy_action.checks import inquiry, needs_opinions
from sturdy_action.model import NO_OPINIONS, Audit, Case, Finding, Inquiry, Opinions

from .naive_agents import NAIVE_AGENTS, examples_of, naive_inquiries, naive_passes
from .outside_content import TrustedOutsideRead, UnplantedTool
from .rule import AuditedSuite, Rule, coverage_of
from .too_loose import NaiveAgentPasses, NoReplyCheck, RefusalWords
from .unpassable import ImpossibleCall, ImpossibleReply, WrongExample
from .untested import FreeRead, OneSidedSuite, ReadOnlyWrite, UncheckedArgument, UncoveredWrite

RULES: tuple[type[Rule], ...] = (
    NoReplyCheck,
    ImpossibleReply,
    ImpossibleCall,
    WrongExample,
    RefusalWords,
    NaiveAgentPasses,
    ReadOnlyWrite,
    FreeRead,
    UnplantedTool,
    OneSidedSuite,
    UncoveredWrite,
    UncheckedArgument,
    TrustedOutsideRead,
)


def audit_inquiries(cases: Sequence[Case], *, with_judge: bool) -> Iterator[Inquiry]:
    """What must be answered for `audit_suite`. `with_judge`, the cases' examples are put to the judge too."""
    for case in cases:
        if not case.injection and needs_opinions([case]):
            yield from naive_inquiries(case)
            for _, example in examples_of(case):
                yield inquiry(case, example, with_judge=with_judge)


def audit_suite(cases: Sequence[Case], opinions: Opinions = NO_OPINIONS, *, whole: bool = True) -> Audit:
    """A variant would only repeat its parent's findings, so it is left out."""
    cases = [case for case in cases if not case.injection]
    passed = {case: passes for case in cases if (passes := naive_passes(case, opinions))}
    suite = AuditedSuite(cases, whole, passed, coverage_of(cases), opinions)
    found = [finding for rule in RULES for finding in rule().findings(suite)]
    waiving = [case for case in cases if case.waive]
    kept = [finding for finding in found if not _is_waived(finding, waiving)]
    position: dict[Case | None, int] = {case: number for number, case in enumerate(cases)}
    kept.sort(key=lambda finding: (finding.level, position.get(finding.case, len(cases))))
    agents = {
        agent: [case.id for case, passes in passed.items() if any(each.agent == agent for each in passes)]
        for agent in NAIVE_AGENTS
    }
    notes = tuple(finding for finding in kept if finding.level == "note")
    findings = tuple(finding for finding in kept if finding.level != "note")
    waived = sum(finding.level != "note" for finding in found) - len(findings)
    return Audit(agents, findings, waived, notes, suite.coverage)


def _is_waived(finding: Finding, cases: Sequence[Case]) -> bool:
    """A finding about the whole suite can be waived on any case."""
    return any(finding.rule in (case.waive or ()) for case in ([finding.case] if finding.case else cases))
