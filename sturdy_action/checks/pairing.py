"""Pairs expected calls with actual ones, one to one."""


def maximum_matching(options: list[list[int]]) -> dict[int, int]:
    """For as many expected calls as possible, an actual call of their own. `options[i]` are those that fit i."""
    taken_by: dict[int, int] = {}
    paired: dict[int, int] = {}
    for start in range(len(options)):
        # Breadth-first search for a free call, moving earlier pairs aside on the way back.
        reached_from: dict[int, int] = {}
        waiting, free = [start], None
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
