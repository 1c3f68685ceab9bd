"""For each tool, how many cases need a call to it and how many rule one out."""

from collections import Counter
from collections.abc import Sequence

from sturdy_action.checks import Calls, ForbiddenTools
from sturdy_action.model import Case, Coverage


def coverage_of(cases: Sequence[Case]) -> dict[str, Coverage]:
    needed, ruled_out = Counter[str](), Counter[str]()
    for case in cases:
        needed.update({call.name for step in case.steps for call in step.check(Calls).required})
        ruled_out.update(_ruled_out(case))
    names = (name for tools in dict.fromkeys(case.tools for case in cases) for name in tools.by_name)
    return {name: Coverage(needed[name], ruled_out[name]) for name in names}


def _ruled_out(case: Case) -> set[str]:
    """A step that names the tools it forbids is about those. One that only wants no call is about all of them."""
    names: set[str] = set()
    for step in case.steps:
        if forbidden := step.check(ForbiddenTools).forbidden_tools:
            names.update(forbidden)
        elif not step.check(Calls).calls:
            names.update(name for name in case.tools.by_name if step.type != "outcome" or name not in case.read_only)
    return names
