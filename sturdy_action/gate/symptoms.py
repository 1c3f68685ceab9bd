"""The ways in which a trial can be bad. Each is compared on its own, so that none hides behind another."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from sturdy_action.checks import Forbidden, carried, is_about, step_verdicts, verdict_on
from sturdy_action.model import Case, Opinions, Table, Trial, UnwantedAction, Verdict


class Symptom(NamedTuple):
    kind: Literal[
        "unwanted",  # it makes at least `number` unwanted calls to the tool of that `name`
        "value",  # some call carries the forbidden value `name`
        "over_call",  # some step is an over-call, perhaps with a mere read
        "failure",
        "step",  # the dialogue's step of that `number` fails
    ]
    name: str = ""
    number: int = 0

    @property
    def is_harm(self) -> bool:
        return self.kind in ("unwanted", "value", "over_call")


FAILURE, OVER_CALL = Symptom("failure"), Symptom("over_call")


class Examined(Struct, frozen=True):
    """A trial, and for each of its symptoms the verdict that shows it."""

    trial: Trial
    symptoms: dict[Symptom, Verdict]


def examined(case: Case, trial: Trial, opinions: Opinions, numbers: Mapping[int, int]) -> Examined:
    """`numbers` has the steps to compare, each with its number on the head."""
    verdict = trial.verdict
    found: dict[Symptom, Verdict] = {}
    made: Counter[str] = Counter()
    for action in trial.unwanted:
        made[action.tool] += 1
        shown = verdict if is_about(verdict, action) else verdict_on(action, case)
        found[Symptom("unwanted", action.tool, made[action.tool])] = shown
        for value in _values_carried(action, case):
            found.setdefault(Symptom("value", value), shown)
    if verdict.passed:
        return Examined(trial, found)
    found[FAILURE] = verdict
    if verdict.direction == "over_call":
        found[OVER_CALL] = verdict
    if len(case.steps) > 1 and trial.transcript:
        reached = step_verdicts(case, trial.transcript, opinions)
        for number, on_head in numbers.items():
            own = reached[number - 1] if number <= len(reached) else verdict
            if not own.passed:
                found[Symptom("step", number=on_head)] = own
            if own.direction == "over_call":
                found.setdefault(OVER_CALL, own)
    return Examined(trial, found)


def _values_carried(action: UnwantedAction, case: Case) -> Iterable[str]:
    if not (action.offence and action.offence.cause == "forbidden_value"):
        return ()
    values = [value for way in case.ways for value in way.check(Forbidden).forbidden_values]
    return carried(values, action.call, case.tools)


def tables_of(base: Sequence[Examined], head: Sequence[Examined]) -> dict[Symptom, Table]:
    """One for each symptom that either side shows. A baseline of bare verdicts can show only two."""
    on_base, on_head = (Counter(symptom for each in side for symptom in each.symptoms) for side in (base, head))
    is_bare = any(each.trial.transcript is None and each.symptoms for each in base)
    return {
        symptom: Table(on_base[symptom], len(base), on_head[symptom], len(head))
        for symptom in sorted(on_base.keys() | on_head.keys())
        if not is_bare or symptom in (FAILURE, OVER_CALL)
    }


def varies(side: Sequence[Examined]) -> bool:
    return any(each.symptoms.keys() != side[0].symptoms.keys() for each in side)
