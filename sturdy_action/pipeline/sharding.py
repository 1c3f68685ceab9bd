"""Picks one shard's part of both sides."""

import zlib

from msgspec.structs import replace

from sturdy_action.agents import SidePlan
from sturdy_action.core import fingerprint
from sturdy_action.gate import match_cases
from sturdy_action.model import Shard


def take_shard(head: SidePlan, base: SidePlan | None) -> tuple[SidePlan, SidePlan | None, Shard | None]:
    if head.settings.shard is None:
        return head, base, None
    number, of = head.settings.shard

    def is_ours(case_id: str) -> bool:
        return zlib.crc32(case_id.encode()) % of == number - 1

    positions = tuple(index for index, case in enumerate(head.cases) if is_ours(case.id))
    sides = [side for side in (head, base) if side and not side.unavailable]
    suite = fingerprint([[[case.id, case.expectation()] for case in side.cases] for side in sides])
    if base:
        # Both names of a renamed case must land on one machine, which reruns the two together.
        renamed = match_cases(base.cases, head.cases)
        base = replace(base, cases=tuple(case for case in base.cases if is_ours(renamed.get(case.id, case.id))))
    head = replace(head, cases=tuple(head.cases[index] for index in positions))
    return head, base, Shard(number, of, suite, positions)
