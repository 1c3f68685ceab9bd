"""A graph's own checkpointer may be a real database, and would carry one trial into the next."""

from __future__ import annotations

from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel

from .channel import Channel
from .patching import guard

_USES = ("stream", "get_state", "get_state_history", "bulk_update_state")
# By the id of the checkpointer that each stands in for, which is held so that its id stays its own.
_stand_ins: dict[int, tuple[Any, Any]] = {}


class _StandIn(InMemorySaver):
    pass


def install() -> None:
    """For a graph that a node or a tool runs, which shows only then."""
    for method in (*_USES, *(f"a{each}" for each in _USES)):
        guard(Pregel, method, _with_a_stand_in)


def forget() -> None:
    _stand_ins.clear()


def in_memory(graph: Any) -> Any:
    own = graph.checkpointer
    _, stand_in = _stand_ins.setdefault(id(own), (own, _StandIn()))
    return graph.copy({"checkpointer": stand_in})


def _with_a_stand_in(_: Channel, original: Any, graph: Any, *arguments: Any, **options: Any) -> Any:
    # `True` and `False` say whether a subgraph uses its parent's.
    is_harmless = isinstance(graph.checkpointer, _StandIn | bool | None)
    return original(graph if is_harmless else in_memory(graph), *arguments, **options)
