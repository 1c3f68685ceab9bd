"""Edits to a case, judged by what they let through."""

from msgspec.structs import replace

from sturdy_action.audit import naive_inquiries, naive_passes
from sturdy_action.checks import criteria_of
from sturdy_action.core import same_json
from sturdy_action.model import PASS, PLACEHOLDER, Case, CaseResult, Change, Edit, Inquiry, Trial

from .loosening import loosenings
from .over_calls import newly_wanted_calls
from .pairs import Pair


def expected_edits(pair: Pair) -> list[Edit]:
    if not pair.new_expected:
        return []
    old, new = pair.before.case.expectation(), pair.after.case.expectation()
    edits = (Edit(pair.after.case, key, old.get(key), new.get(key)) for key in dict.fromkeys([*old, *new]))
    return [edit for edit in edits if not same_json(edit.before, edit.after)]


def _with_new_tools(old: Case, new: Case) -> Case:
    """Both versions are tried with the same tools, since new tools are a change to the agent."""
    return replace(old, tools=new.tools, stubs=tuple(s for s in old.stubs if s.call or s.tool in new.tools.by_name))


def weakening_inquiries(old: Case, new: Case) -> list[Inquiry]:
    """What must be answered for `weakening` of an edited case. The judge is asked only if a criterion is edited."""
    with_judge = criteria_of(old) != criteria_of(new)
    return [each for case in (_with_new_tools(old, new), new) for each in naive_inquiries(case, with_judge=with_judge)]


def weakening(pair: Pair, *, head_is_recorded: bool, is_masked: bool) -> Change | None:
    old, new = pair.before.case, pair.after.case
    losses, example = [], None
    if pair.new_expected or pair.new_conversation:
        earlier = {(each.agent, each.variant) for each in naive_passes(_with_new_tools(old, new), pair.opinions)}
        gained = [each for each in naive_passes(new, pair.opinions) if (each.agent, each.variant) not in earlier]
        if gained:
            names = [f"`{name}`" for name in dict.fromkeys(each.agent for each in gained)]
            agents = f"{', '.join(names[:-1])} and {names[-1]} agents" if names[1:] else f"{names[0]} agent"
            losses.append(f"The edit lets the naive {agents} pass.")
            example = Trial(gained[0].transcript, PASS)
        losses += loosenings(pair)
        # A `masked` case blocks for this very edit already.
        if not is_masked and not losses and (wanted := newly_wanted_calls(old, new)):
            losses.append(f"It ruled out a call to `{wanted[0]}`, and now expects one.")
    if old.critical and not new.critical:
        losses.append("It is no longer `critical`.")
    if head_is_recorded and _stamped(pair.before) and _lacks_a_stamp(pair.after):
        losses.append("Its recording has lost its stamp, so it could go stale unnoticed. Run `sturdy record`.")
    if not losses:
        return None
    return Change("weakened", pair.before, pair.after, "weakened", harmful=True, now=example, detail=" ".join(losses))


def _stamped(result: CaseResult) -> bool:
    return any(trial.transcript and trial.transcript.stamp not in (None, PLACEHOLDER) for trial in result.trials)


def _lacks_a_stamp(result: CaseResult) -> bool:
    transcripts = (trial.transcript for trial in result.trials if trial.verdict.cause != "no_response")
    return any(each and each.stamp in (None, PLACEHOLDER) for each in transcripts)
