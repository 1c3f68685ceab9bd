"""Which case on the head is which on the base, and how each does by the other's yardstick."""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from sturdy_action.checks import bare_words, grade, inquiry, step_turns
from sturdy_action.core import same_json
from sturdy_action.core.lazy import difflib
from sturdy_action.model import PASS, Case, CaseResult, Transcript, Trial, majority
from sturdy_action.model.comparison import Evidence, Table
from sturdy_action.model.opinions import NO_OPINIONS, Inquiry, Opinions
from sturdy_action.trial import stop_rule


def _conversation(case: Case) -> str:
    """What makes a case the test that it is. System messages and tools belong to the agent."""
    turns = []
    for message in case.opening.conversation.written():
        if message["role"] != "system":
            calls = [[call["name"], call["arguments"]] for call in message.get("tool_calls", ())]
            turns.append([message["role"], bare_words(message["content"]), calls])
    return json.dumps([turns, case.context], sort_keys=True)


def match_steps(old: Case, new: Case) -> dict[int, int]:
    """For each old step that lives on, the position of the new one: by the user's words, `expected` or place."""
    was, now = ([bare_words(step.user) for step in case.steps[1:]] for case in (old, new))
    found = {0: 0}
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, was, now, False).get_opcodes():
        earlier, later = list(range(start + 1, end + 1)), list(range(new_start + 1, new_end + 1))
        if kind == "replace" and len(earlier) != len(later):  # reworded beside a step that came or went
            for index in earlier[:]:
                twin = next((n for n in later if new.steps[n].expected() == old.steps[index].expected()), None)
                if twin:
                    found[index] = twin
                    earlier.remove(index)
                    later.remove(twin)
        found.update(zip(earlier, later, strict=False))
    return found


def _same_conversation(old: Case, new: Case) -> bool:
    is_identical = (old.opening.conversation, old.context) == (new.opening.conversation, new.context)
    return is_identical or _conversation(old) == _conversation(new)


def match_cases(base: Iterable[Case], head: Iterable[Case]) -> dict[str, str]:
    """The head's id for each base case that lives on. The conversation counts first, since ids get renumbered."""
    old, new = {case.id: case for case in base}, {case.id: case for case in head}
    kept = {name: name for name, case in old.items() if name in new and _same_conversation(case, new[name])}
    if len(kept) in (len(old), len(new)):
        return kept
    gone, come = ({name: _marks(case) for name, case in side.items() if name not in kept} for side in (old, new))
    return kept | match_by_marks(gone, come)


def _marks(case: Case) -> list[Hashable]:
    # The first tells apart twins that differ only in their system message, tools or `expected`.
    everything = json.dumps([case.request().written() | {"id": None}, case.expectation()], sort_keys=True)
    return [everything, _conversation(case), case.id]


def match_by_marks(gone: dict[str, list[Hashable]], come: dict[str, list[Hashable]]) -> dict[str, str]:
    """For a name that is gone, the one that has come: by the first kind of mark that only those two share."""
    gone, come = dict(gone), dict(come)
    found: dict[str, str] = {}
    for kind in range(max(map(len, gone.values()), default=0)):
        groups: dict[Hashable, tuple[list[str], list[str]]] = {}
        for side, marked in enumerate((gone, come)):
            for name, marks in marked.items():
                groups.setdefault(marks[kind], ([], []))[side].append(name)
        for mark, (was, now) in groups.items():
            if mark and len(was) == len(now) == 1:
                found[was[0]] = now[0]
                del gone[was[0]], come[now[0]]
    return found


def earlier_results(base: Sequence[CaseResult], head: Sequence[CaseResult]) -> dict[str, CaseResult]:
    """The base's result for each case that lives on, by its id on the head."""
    now_named = match_cases((each.case for each in base), (each.case for each in head))
    return {now_named[each.id]: each for each in base if each.id in now_named}


def _mixed(case: Case, expected_from: Case) -> tuple[Case, list[int]]:
    """The case with another version's expectation, and the numbers of the steps that the other lacks."""
    theirs = {own: expected_from.steps[other] for other, own in match_steps(expected_from, case).items()}
    steps = tuple(
        replace(theirs.get(index, step), conversation=step.conversation) for index, step in enumerate(case.steps)
    )
    # The other version has no word on a tool that it lacks, nor on a step.
    new_reads = tuple(name for name in case.read_only if name not in expected_from.tools.by_name)
    mixed = replace(
        case, steps=steps, read_only=expected_from.read_only + new_reads, failed_when=expected_from.failed_when
    )
    return mixed, [index + 1 for index in range(len(steps)) if index not in theirs]


def _first_decision(case: Case, transcript: Transcript, version: Case) -> Transcript | None:
    """All that the other version would have seen, if it stops the agent sooner than this case does."""
    if stop_rule(case).awaits_an_answer and not stop_rule(version).awaits_an_answer:
        return Transcript(step_turns(case, transcript)[0][:1])
    return None


def regrading_inquiries(trials: Sequence[Trial], case: Case, expected_from: Case) -> Iterator[Inquiry]:
    """What must be answered for `regraded`."""
    mixed, skip = _mixed(case, expected_from)
    for transcript in (trial.transcript for trial in trials if trial.transcript):
        if decision := _first_decision(case, transcript, expected_from):
            yield inquiry(expected_from, decision)
        yield inquiry(mixed, transcript, skip=skip)


def regraded(trials: Sequence[Trial], case: Case, expected_from: Case, opinions: Opinions) -> list[Trial]:
    """The trials under another version's expectation, and still with the tools that the agent was given."""
    mixed, skip = _mixed(case, expected_from)

    def anew(trial: Trial) -> Trial:
        if not (transcript := trial.transcript):
            return trial
        decision = _first_decision(case, transcript, expected_from)
        if decision and not transcript.failure and grade(expected_from, decision, opinions).passed:
            return Trial(transcript, PASS)
        verdict = grade(mixed, transcript, opinions, skip=skip)
        # Where no judge is at hand for the other version's criterion, the trial keeps its own verdict.
        return trial if verdict.cause == "unchecked" else Trial(transcript, verdict)

    return list(map(anew, trials))


def tally(base: Sequence[Trial], head: Sequence[Trial], direction: str | None = None) -> Table:
    """Bad trials on each side: any failure, or one direction."""
    counts = []
    for trials in (base, head):
        seen: list[str] = [trial.verdict.direction for trial in trials if trial.verdict.direction != "error"]
        bad = seen.count(direction) if direction else len(seen) - seen.count("pass")
        # Only over-calls are worse than other failures, so the other directions are set against passes alone.
        counts += [bad, len(seen) if direction in (None, "over_call") else bad + seen.count("pass")]
    return Table(*counts)


def _answers_of(trial: Trial) -> str:
    return trial.transcript.answers_id if trial.transcript and trial.verdict.direction != "error" else ""


class Pair:
    """A case that both sides have."""

    def __init__(self, before: CaseResult, after: CaseResult, opinions: Opinions = NO_OPINIONS) -> None:
        self.before = before
        self.after = after
        self.opinions = opinions
        old, new = before.case, after.case
        self.new_conversation = not _same_conversation(old, new)
        # The second comparison is slower, and ignores the order of the keys.
        as_built = ((each.steps, each.read_only, each.failed_when, each.stubs) for each in (old, new))
        self.new_expected = not (old is new or same_json(*as_built) or same_json(old.expectation(), new.expectation()))

    def _by_base_yardstick(self, trials: Sequence[Trial]) -> Sequence[Trial]:
        """The head's trials as the base would grade them, so that an edit to `expected` cannot hide a loss."""
        if self.new_expected and not self.new_conversation:
            return regraded(trials, self.after.case, self.before.case, self.opinions)
        return trials

    @cached_property
    def first_head(self) -> Sequence[Trial]:
        return self._by_base_yardstick(self.after.trials)

    @cached_property
    def head(self) -> Sequence[Trial]:
        return self._by_base_yardstick(self.after.fresh) if self.after.fresh else self.first_head

    @cached_property
    def base(self) -> Sequence[Trial]:
        return [trial for trial in self.before.deciding if trial.verdict.direction != "error"]

    @cached_property
    def twins(self) -> list[tuple[Trial, Trial]]:
        """The base's and the head's trials that had the same answers from the model. They cannot differ by chance."""
        waiting = [trial for trial in self.before.trials if _answers_of(trial)]
        found = []
        for trial in self.first_head if waiting else ():
            if twin := next((each for each in waiting if _answers_of(each) == _answers_of(trial)), None):
                waiting.remove(twin)
                found.append((twin, trial))
        return found

    @property
    def is_shared(self) -> bool:
        """Whether every trial has a twin, so that the case has no noise."""
        return len(self.twins) == len(self.before.trials) == len(self.after.trials)

    @property
    def has_a_proven_loss(self) -> bool:
        base, head = [twin for twin, _ in self.twins], [trial for _, trial in self.twins]
        return bool(self.twins) and any(table.is_worse for table in self.tables(base, head))

    @property
    def is_critical(self) -> bool:
        return self.before.case.critical or self.after.case.critical

    @property
    def is_steady(self) -> bool:
        """Nothing was edited and every trial went the same way: most cases, on most changes."""
        direction = self.before.direction
        if self.new_conversation or self.new_expected or self.after.fresh:
            return False
        if direction == "over_call" and self.is_critical:  # it may call something worse
            return False
        return all(trial.verdict.direction == direction for trial in (*self.before.trials, *self.after.trials))

    @cached_property
    def watches_over_calls(self) -> bool:
        """Not if the case now asks for something else, such as the very call that used to be unwanted."""
        return not (self.new_expected and self.after.passed)

    def tables(self, base: Sequence[Trial], head: Sequence[Trial]) -> list[Table]:
        """The ways in which this case can get worse: more failures, and more over-calls."""
        failures = tally(base, head)
        over_calls = tally(base, head, "over_call") if self.watches_over_calls else failures
        return [failures] if over_calls == failures else [failures, over_calls]

    def flipped(self, base: Sequence[Trial], head: Sequence[Trial]) -> bool:
        """The strict rule: it passed and now fails, or it has turned to an over-call."""
        was, now = (majority(trials).verdict.direction for trials in (base, head))
        return was != now and (was == "pass" or (now == "over_call" and self.watches_over_calls))

    def evidence(self) -> Evidence | None:
        bad_before, before, bad_after, after = tally(self.base, self.head)
        return Evidence(before - bad_before, before, after - bad_after, after) if max(before, after) > 1 else None
