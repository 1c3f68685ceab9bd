"""Picks one shard's part of both sides."""

from __future__ import annotations

import zlib

from sturdy_action.compare import partners
from sturdy_action.core import fingerprint
from sturdy_action.results import Shard

from .gathering import Party


def take_shard(head: Party, base: Party | None, number: int, of: int) -> tuple[Party, Party | None, Shard]:
    def is_ours(case_id: str) -> bool:
        return zlib.crc32(case_id.encode()) % of == number - 1

    positions = [index for index, case in enumerate(head.cases) if is_ours(case.id)]
    suite = fingerprint([[[case.id, case.expected] for case in party.cases] for party in (head, base) if party])
    if base:
        # Both names of a renamed case must land on one machine, which reruns the two together.
        renamed = partners(base.cases, head.cases)
        base = base._replace(cases=[case for case in base.cases if is_ours(renamed.get(case.id, case.id))])
    return head._replace(cases=[head.cases[index] for index in positions]), base, Shard(number, of, suite, positions)
