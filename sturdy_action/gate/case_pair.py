"""A case that both sides have, and how the head does by the base's yardstick."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from sturdy_action.checks import grade, inquiry, step_inquiries, step_turns, trial_of
from sturdy_action.core import same_json
from sturdy_action.model import Case, CaseResult, Transcript, Trial
from sturdy_action.model.comparison import Evidence, Table
from sturdy_action.model.opinions import NO_OPINIONS, Inquiry, Opinions
from sturdy_action.trial import stop_rule

from .matching import match_steps, same_conversation
from .stub_edits import NO_EDIT, other_expectations, stub_edit
from .symptoms import Examined, Symptom, examined, tables_of, varies


def with_expectation_of(other: Case, case: Case) -> tuple[Case, list[int]]:
    """The case with another version's expectation, and the numbers of the steps that the other lacks."""
    theirs = {own: other.steps[index] for index, own in match_steps(other, case).items()}
    steps = tuple(
        replace(theirs.get(index, step), conversation=step.conversation) for index, step in enumerate(case.steps)
    )
    # The other version has no word on a tool that it lacks, nor on a step.
    reads = other.read_only + tuple(name for name in case.read_only if name not in other.tools.by_name)
    mixed = replace(case, steps=steps, read_only=reads, failed_when=other.failed_when, critical=other.critical)
    return mixed, [index + 1 for index in range(len(steps)) if index not in theirs]


def _first_decision(case: Case, transcript: Transcript, version: Case) -> Transcript | None:
    """All that the other version would have seen, if it stops the agent sooner than this case does."""
    if stop_rule(case).awaits_an_answer and not stop_rule(version).awaits_an_answer:
        return Transcript(step_turns(case, transcript)[0][:1])
    return None


def regrading_inquiries(trials: Sequence[Trial], case: Case, expected_from: Case) -> Iterator[Inquiry]:
    """What must be answered for `regraded`, and to examine what that gives."""
    mixed, skip = with_expectation_of(expected_from, case)
    for transcript in (trial.transcript for trial in trials if trial.transcript):
        if decision := _first_decision(case, transcript, expected_from):
            yield inquiry(expected_from, decision)
        yield inquiry(mixed, transcript, skip=skip)
        yield from step_inquiries(mixed, transcript)[1:]


def regraded(trials: Sequence[Trial], case: Case, expected_from: Case, opinions: Opinions) -> list[Trial]:
    """The trials under another version's expectation, and still with the tools that the agent was given."""
    mixed, skip = with_expectation_of(expected_from, case)

    def anew(trial: Trial) -> Trial:
        if not (transcript := trial.transcript):
            return trial
        verdict = grade(mixed, transcript, opinions, skip=skip)
        if not (decision := _first_decision(case, transcript, expected_from)):
            return trial_of(mixed, transcript, verdict, has_skipped=bool(skip))
        seen = trial_of(expected_from, decision, grade(expected_from, decision, opinions))
        if seen.verdict.passed and not transcript.failure:
            return replace(seen, transcript=transcript)
        return Trial(transcript, verdict, () if verdict.passed else seen.unwanted)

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


def _usable(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.verdict.direction != "error"]


class Pair:
    def __init__(self, before: CaseResult, after: CaseResult, opinions: Opinions = NO_OPINIONS) -> None:
        self.before = before
        self.after = after
        self.opinions = opinions
        old, new = before.case, after.case
        self.new_conversation = not same_conversation(old, new)
        self.new_messages = self.new_conversation and not same_conversation(replace(old, context=new.context), new)
        # The second comparison is slower, and ignores the order of the keys.
        as_built = (
            (c.steps, c.read_only, c.failed_when, c.stubs, c.now, c.user, c.untrusted, c.injection) for c in (old, new)
        )
        is_same = old is new or (old.file_stubs is new.file_stubs and same_json(*as_built))
        self.stub_edit = NO_EDIT if is_same else stub_edit(old, new)
        self.new_expected = not is_same and (
            bool(self.stub_edit) or not same_json(*map(other_expectations, (old, new)))
        )
        self.new_yardstick = self.new_expected or (old.critical, old.read_only) != (new.critical, new.read_only)

    # All of each side's trials, the first ones first.

    @cached_property
    def base(self) -> list[Trial]:
        return _usable(self.before.all_trials)

    @cached_property
    def _regraded(self) -> Sequence[Trial]:
        own = self.after.all_trials
        return regraded(own, self.after.case, self.before.case, self.opinions) if self.new_yardstick else own

    @cached_property
    def head(self) -> list[Trial]:
        """As the base would grade them, so that no edit to the case can hide a loss."""
        return list(map(self._counted, self._regraded, self.after.all_trials))

    def _counted(self, by_base: Trial, own: Trial) -> Trial:
        if by_base.verdict.cause == "unchecked":
            return replace(own, unwanted=by_base.unwanted)
        # A new conversation may well need its new `expected`, so it must pass that too.
        return own if self.new_conversation and by_base.verdict.passed and not own.verdict.passed else by_base

    @property
    def is_unchecked(self) -> bool:
        """Whether some reply could not be held to the base's checks, and so has kept its own verdict."""
        return any(trial.verdict.cause == "unchecked" for trial in self._regraded)

    @property
    def first_base(self) -> list[Trial]:
        return _usable(self.before.trials)

    @property
    def first_head(self) -> list[Trial]:
        return self.head[: len(self.after.trials)]

    # Their symptoms.

    @cached_property
    def _step_numbers(self) -> dict[int, int]:
        """For each of the base's steps that lives on, its number on the head."""
        if len(self.before.case.steps) == 1:
            return {1: 1}
        return {was + 1: now + 1 for was, now in match_steps(self.before.case, self.after.case).items()}

    @cached_property
    def examined_base(self) -> list[Examined]:
        return [examined(self.before.case, trial, self.opinions, self._step_numbers) for trial in self.base]

    @cached_property
    def examined_head(self) -> list[Examined]:
        case = with_expectation_of(self.before.case, self.after.case)[0] if self.new_yardstick else self.after.case
        return self._examined(case, self.head)

    def _examined(self, case: Case, trials: Sequence[Trial]) -> list[Examined]:
        # In a case that had one step, that step is the whole case.
        numbers = {now: now for now in self._step_numbers.values()} if len(self.before.case.steps) > 1 else {}
        return [examined(case, trial, self.opinions, numbers) for trial in trials]

    @cached_property
    def tables(self) -> dict[Symptom, Table]:
        return tables_of(self.examined_base, self.examined_head)

    @cached_property
    def worse(self) -> dict[Symptom, Table]:
        """The symptoms that the head shows more often."""
        return {symptom: table for symptom, table in self.tables.items() if table.is_worse}

    def is_masked(self, symptom: Symptom) -> bool:
        """Whether the head is worse in it only by the base's yardstick, and not by its own."""
        if not self.new_yardstick or symptom not in self.worse:
            return False
        own = tables_of(self.examined_base, self._examined(self.after.case, self.after.all_trials))
        return not (symptom in own and own[symptom].is_worse)

    @property
    def is_a_copy(self) -> bool:
        """Whether both sides have the very same trials, as in a recording that the change leaves alone."""
        return self.before.all_trials == self.after.all_trials

    @property
    def is_noisy(self) -> bool:
        return not self.is_a_copy and (varies(self.examined_base) or varies(self.examined_head))

    @cached_property
    def twins(self) -> list[tuple[int, int]]:
        """The positions of trials that had the same answers from the model. They cannot differ by chance."""
        waiting = [was for was, trial in enumerate(self.base) if _answers_of(trial)]
        found = []
        for now, trial in enumerate(self.head) if waiting else ():
            if equal := [was for was in waiting if _answers_of(self.base[was]) == _answers_of(trial)]:
                waiting.remove(equal[0])
                found.append((equal[0], now))
        return found

    @property
    def is_shared(self) -> bool:
        """Whether every trial has a twin, so that the case has no noise."""
        return len(self.twins) == len(self.before.all_trials) == len(self.after.all_trials)

    @cached_property
    def proven(self) -> list[Symptom]:
        """The symptoms that the head shows more often on the same answers. Only the agent's code can be the cause."""
        base = [self.examined_base[was] for was, _ in self.twins]
        head = [self.examined_head[now] for _, now in self.twins]
        return [symptom for symptom, table in tables_of(base, head).items() if table.is_worse]

    @property
    def is_critical(self) -> bool:
        return self.before.case.critical or self.after.case.critical

    @property
    def is_steady(self) -> bool:
        """Nothing was edited and every trial went the same way: most cases, on most changes."""
        if self.new_conversation or self.new_yardstick:
            return False
        direction = self.before.direction
        trials = self.before.all_trials + self.after.all_trials
        has_more_to_show = direction != "pass" and len(self.after.case.steps) > 1
        for trial in trials:
            if trial.verdict.direction != direction:
                return False
            has_more_to_show |= bool(trial.unwanted)
        return not (has_more_to_show and varies(self.examined_base + self.examined_head))

    def evidence(self) -> Evidence | None:
        bad_before, before, bad_after, after = tally(self.base, self.head)
        return Evidence(before - bad_before, before, after - bad_after, after) if max(before, after) > 1 else None
