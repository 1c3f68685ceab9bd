"""Pairs expected calls, or items of a list, with actual ones, one to one."""

import math
from collections.abc import Sequence


def maximum_matching(options: list[list[int]], first: Sequence[int] = ()) -> dict[int, int]:
    """For as many expected calls as possible, an actual call of their own. `options[i]` are those that fit i.

    Whoever is paired stays paired, so those in `first` are never left out for the sake of the others.
    """
    taken_by: dict[int, int] = {}
    paired: dict[int, int] = {}
    for start in dict.fromkeys([*first, *range(len(options))]):
        # Breadth-first search for a free call, moving earlier pairs aside on the way back.
        reached_from: dict[int, int] = {}
        waiting = [start]
        free = None
        for wanted in waiting:
            for call in options[wanted]:
                if call in reached_from:
                    continue
                reached_from[call] = wanted
                if call not in taken_by:
                    free = call
                    break
                waiting.append(taken_by[call])
            if free is not None:
                break
        while free is not None:
            wanted = reached_from[free]
            taken_by[free] = wanted
            paired[wanted], free = free, paired.get(wanted)
    return paired


def can_pair_in_order(options: list[list[int]], required: Sequence[int], binding: Sequence[int]) -> bool:
    """Whether some pairing keeps the order of both lists, and leaves out no `required` and no `binding` one."""

    def limit(start: int) -> float:
        return next((call for call in binding if call >= start), math.inf)

    starts = {0}  # where the calls that are still free may begin
    for index, fitting in enumerate(options):
        taken = {call + 1 for start in starts for call in fitting if start <= call <= limit(start)}
        starts = taken if index in required else taken | starts
    return any(limit(start) == math.inf for start in starts)
