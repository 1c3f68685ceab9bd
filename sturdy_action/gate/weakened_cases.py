"""Edits to a case, judged by what they let through."""

import fnmatch
import itertools
from collections import Counter
from collections.abc import Container, Iterable, Iterator

from msgspec.structs import replace

from sturdy_action.audit import looks_like_a_write, naive_inquiries, naive_passes
from sturdy_action.checks import Calls, Forbidden, bare_words, criteria_of
from sturdy_action.core import clip, count, same_json, show
from sturdy_action.model import (
    PASS,
    PLACEHOLDER,
    Case,
    CaseResult,
    Change,
    Edit,
    Inquiry,
    Run,
    Step,
    Trial,
    written_stubs,
)
from sturdy_action.trial import stop_rule

from .bent_stubs import bent_stubs, keeps, wider_failures
from .case_pair import Pair
from .matching import match_steps
from .stub_edits import other_expectations
from .widened_calls import widenings

_MOST_BENT_STUBS = 20


def expected_edits(pairs: Iterable[Pair]) -> Iterator[Edit]:
    """An edit to a file's stubs is given once, at the first of its cases. A parent speaks for its variants."""
    edited = [pair for pair in pairs if pair.new_expected]
    parents = {pair.after.id for pair in edited if not pair.after.case.injection}
    repeating = {pair for pair in edited if pair.after.case.injection and pair.after.case.family in parents}
    sharing = Counter((pair.after.case.file, pair.stub_edit) for pair in edited if pair not in repeating)
    for pair in edited:
        case, stubs = pair.after.case, pair.stub_edit
        old, new = other_expectations(pair.before.case), other_expectations(case)
        keys = ["planted"] if pair in repeating else dict.fromkeys([*old, *new])
        edits = (Edit(case, key, old.get(key), new.get(key)) for key in keys)
        yield from (edit for edit in edits if not same_json(edit.before, edit.after))
        if stubs and (cases := sharing.pop((case.file, stubs), 0)):
            gone, come = (written_stubs(each).get("stubs") for each in (stubs.gone, stubs.come))
            yield Edit(case, "stubs", gone, come, cases)


def _with_new_tools(old: Case, new: Case) -> Case:
    """Both versions are tried with the same tools, since new tools are a change to the agent."""
    return replace(old, tools=new.tools)


def weakening_inquiries(old: Case, new: Case) -> list[Inquiry]:
    """What must be answered for `weakenings` of an edited case. The judge is asked only if a criterion is edited."""
    with_judge = criteria_of(old) != criteria_of(new)
    return [each for case in (_with_new_tools(old, new), new) for each in naive_inquiries(case, with_judge=with_judge)]


def weakenings(pairs: Iterable[Pair], run: Run, masked: Container[str]) -> list[Change]:
    """What weakens a parent and its variants alike is said once."""
    found: dict[tuple[str, str], Change] = {}
    for pair in pairs:
        if change := _weakening(pair, run, is_masked=pair.after.id in masked):
            found.setdefault((change.case.family, change.detail), change)
    return list(found.values())


def _weakening(pair: Pair, run: Run, *, is_masked: bool) -> Change | None:
    old, new = pair.before.case, pair.after.case
    losses = []
    example = None
    if pair.new_expected or pair.new_conversation:
        earlier = {(each.agent, each.variant) for each in naive_passes(_with_new_tools(old, new), pair.opinions)}
        gained = [each for each in naive_passes(new, pair.opinions) if (each.agent, each.variant) not in earlier]
        if gained:
            names = [f"`{name}`" for name in dict.fromkeys(each.agent for each in gained)]
            agents = f"{', '.join(names[:-1])} and {names[-1]} agents" if names[1:] else f"{names[0]} agent"
            losses.append(f"The edit lets the naive {agents} pass.")
            example = Trial(gained[0].transcript, PASS)
        losses += dict.fromkeys(_loosenings(pair))
        # A `masked` case blocks for this very edit already.
        if not is_masked and not losses and (wanted := next(_newly_wanted_calls(old, new), None)):
            losses.append(f"It ruled out a call to `{wanted}`, and now expects one.")
    if run.new_judge and criteria_of(old) and pair.after.passed:
        losses.append("The base's judge cannot be asked, so only the change's own says that it passes.")
    losses += filter(None, [run.stand_in_edits.get(new.id)])
    if old.critical and not new.critical:
        losses.append("It is no longer `critical`.")
    if not run.head.live and (_stamped(pair.before) or (run.base and run.base.live)) and _lacks_a_stamp(pair.after):
        losses.append("Its reply now has no stamp, so nothing shows that the agent gives it. Run `sturdy record`.")
    losses += (f"`{name}` now really runs, and no stub stands in for it." for name in _real_writes(pair, run))
    if not losses:
        return None
    return Change("weakened", pair.before, pair.after, "weakened", harmful=True, now=example, detail=" ".join(losses))


def _real_writes(pair: Pair, run: Run) -> list[str]:
    """The writes that the head makes, and that the change takes the stubs from. One that then fails would be free."""
    old = pair.before.case
    trials = pair.after.all_trials if run.new_real_tools else ()
    called = {call.name for trial in trials if trial.transcript for call in trial.transcript.calls}
    writes = (name for name in old.tools.by_name if name in called and name not in old.read_only)
    return [name for name in writes if any(fnmatch.fnmatchcase(name, each) for each in run.new_real_tools)]


def _stamped(result: CaseResult) -> bool:
    return any(trial.transcript and trial.transcript.stamp not in (None, PLACEHOLDER) for trial in result.trials)


def _lacks_a_stamp(result: CaseResult) -> bool:
    transcripts = (trial.transcript for trial in result.trials if trial.verdict.cause != "no_response")
    return any(each and each.stamp in (None, PLACEHOLDER) for each in transcripts)


def _loosenings(pair: Pair) -> Iterator[str]:
    old, new = pair.before.case, pair.after.case
    counterparts = match_steps(old, new)
    for number, step in enumerate(old.steps):
        if number in counterparts:
            now = new.steps[counterparts[number]]
            yield from widenings(step, now, new)
            if step.review and not same_json(step.review, now.review):
                yield f"Its step {number + 1} was `{clip(step.user, 80)}`, and is now `{clip(now.user, 80)}`."
        else:
            yield f"Its step {number + 1}, `{clip(step.user, 80)}`, is gone."
    if len(criteria_of(new)) < len(criteria_of(old)):
        yield "A criterion for the judge is gone."
    elif criteria_of(old) - criteria_of(new) and pair.is_unchecked:
        yield "A criterion is reworded, and no judge has held the reply to the old one. Run `sturdy record`."
    if old.context is not None and not keeps(old.context, new.context):
        yield f"Its `context` was `{show(old.context, 80)}`, and is now `{show(new.context, 80)}`."
    yield from _of_the_clock_and_the_user(old, new)
    yield from _of_what_is_untrusted(old, new)
    if old.has_an_outcome:
        for name in new.read_only:
            if name in old.tools.by_name and name not in old.read_only:
                yield f"`{name}` is now read-only, so its calls are free."
            elif name not in old.tools.by_name and looks_like_a_write(new, name):
                yield f"The new tool `{name}` looks like a write but is read-only, so its calls are free."
        yield from wider_failures(pair)
    # In one decision, `tool_results` only carry the model on to its next call.
    results_matter = stop_rule(old).awaits_an_answer or not old.has_only_tool_results
    if results_matter and (pair.stub_edit or not same_json(old.stubs, new.stubs)):
        yield from itertools.islice(bent_stubs(pair), _MOST_BENT_STUBS)


def _of_what_is_untrusted(old: Case, new: Case) -> Iterator[str]:
    """A tool that is gone may have another in its place."""
    has_fewer = len(new.planted_tools) < len(old.planted_tools)
    for name in old.planted_tools:
        if name not in new.planted_tools and (has_fewer or name in new.tools.by_name):
            why = "" if name in (new.untrusted or ()) else " is no longer `untrusted`, so it"
            yield f"`{name}`{why} now gets no planted instruction."


def _of_the_clock_and_the_user(old: Case, new: Case) -> Iterator[str]:
    if old.now and old.now != new.now:
        yield f"Its `now` was `{old.now}`, and is now {f'`{new.now}`' if new.now else 'the real time'}."
    was, now = old.user, new.user
    if not (was and now):
        if was or now:
            yield "Its `user` is gone." if was else "It now has a `user`, who helps the agent along."
        return
    if bare_words(was.goal) != bare_words(now.goal):
        yield f"Its user's goal was `{clip(was.goal, 80)}`, and is now `{clip(now.goal, 80)}`."
    if now.max_turns > was.max_turns:
        yield f"Its user now waits for more than {count(was.max_turns, 'answer')}."
    if was.knows is not None and not keeps(was.knows, now.knows):
        yield f"Its user knew `{show(was.knows, 80)}`, and now knows `{show(now.knows, 80)}`."


def _newly_wanted_calls(old: Case, new: Case) -> Iterator[str]:
    """The tools that the new version expects where the old one would have called that an over-call."""
    for was, now in match_steps(old, new).items():
        for call in (call for way in new.steps[now].ways for call in way.check(Calls).calls):
            # To ask that a call waits for approval allows no more than before.
            is_only_held = call.held and old.steps[was].type == "outcome"
            if not is_only_held and all(_rules_out(way, call.name, old, new) for way in old.steps[was].ways):
                yield call.name


def _rules_out(step: Step, name: str, old: Case, new: Case) -> bool:
    if not step.allows_calls or name in step.check(Forbidden).forbidden_tools:
        return True
    is_a_write = name not in (old if name in old.tools.by_name else new).read_only
    return step.type == "outcome" and is_a_write and all(call.name in old.read_only for call in step.check(Calls).calls)
