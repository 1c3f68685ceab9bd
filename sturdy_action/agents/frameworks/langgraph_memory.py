"""Stands in for a graph's checkpointer and store. Either may be a real database, and would outlive the trial."""

from __future__ import annotations

import functools
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel
from langgraph.store.base import GetOp, ListNamespacesOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from ..stubbing.channel import Channel, guard

_USES = ("stream", "get_state", "get_state_history", "bulk_update_state")


class _Saver(InMemorySaver):
    pass


def install() -> None:
    for method in _USES:  # `invoke` goes through `stream`
        guard(Pregel, method, _with_stand_ins)
        guard(Pregel, f"a{method}", _with_stand_ins)
    _guard_stores(InMemoryStore)


def _with_stand_ins(channel: Channel, original: Any, graph: Any, *arguments: Any, **options: Any) -> Any:
    if graph.store is not None:
        _guard_stores(next(each for each in type(graph.store).__mro__ if "batch" in vars(each)))
    own = graph.checkpointer
    # `True` and `False` say whether a subgraph uses its parent's.
    if not isinstance(own, _Saver | bool | None):
        # The checkpointer is held, so that its id stays its own.
        _, stand_in = channel.trial.kept.setdefault(id(own), (own, _Saver()))
        graph = graph.copy({"checkpointer": stand_in})
    return original(graph, *arguments, **options)


@functools.cache
def _guard_stores(kind: type) -> None:
    """On the class, since a node may use the store itself and not the graph's. Every other method comes here."""
    guard(kind, "batch", _batch)
    guard(kind, "abatch", _batch_async)


def _batch(channel: Channel, original: Any, store: Any, operations: Any) -> list[Any]:
    if isinstance(store, _Writes):
        return list(original(store, operations))
    writes = _writes_to(store, channel)
    return [writes.over(each, None if _is_a_write(each) else original(store, [each])[0]) for each in operations]


async def _batch_async(channel: Channel, original: Any, store: Any, operations: Any) -> list[Any]:
    writes = _writes_to(store, channel)
    return [writes.over(each, None if _is_a_write(each) else (await original(store, [each]))[0]) for each in operations]


def _is_a_write(operation: Any) -> bool:
    return not isinstance(operation, GetOp | SearchOp | ListNamespacesOp)


def _writes_to(store: Any, channel: Channel) -> _Writes:
    writes: _Writes = channel.trial.kept.setdefault(id(store), (store, _Writes()))[1]
    return writes


class _Writes(InMemoryStore):
    """One trial's writes. Reads see them, and below them what the true store holds."""

    def __init__(self) -> None:
        super().__init__()
        self._touched: set[tuple[Any, str]] = set()

    def over(self, operation: Any, below: Any) -> Any:
        [own] = self.batch([operation])
        if isinstance(operation, PutOp):
            self._touched.add((operation.namespace, operation.key))
        elif isinstance(operation, GetOp):
            return own if (operation.namespace, operation.key) in self._touched else below
        elif isinstance(operation, SearchOp):
            kept = (item for item in below if (item.namespace, item.key) not in self._touched)
            return [*own, *kept][: operation.limit]
        elif isinstance(operation, ListNamespacesOp):
            return sorted({*own, *below})[: operation.limit]
        return own
