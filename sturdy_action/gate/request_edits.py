"""What a change does to the requests that the agent really sends: their prompt, tools, model and parameters."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest

from msgspec.structs import replace

from sturdy_action.core import clip, compact_json, redact, text_differences
from sturdy_action.core.lazy import difflib
from sturdy_action.formats import View, asks_for_a_turn, views_of
from sturdy_action.model import USER_ROUTE, AgentEdit, AgentPart, Exchange

from .agent_edits import edits_within, tool_edits

# Of one case: the exchanges of each trial.
Trials = Sequence[Sequence[Exchange]]

_MOST_FOR_A_REQUEST = 20
_ALIKE = 0.5


def first_difference(recorded: Sequence[Exchange], sent: Sequence[Exchange]) -> AgentEdit:
    """How the last request that was `sent` differs from the nearest recorded one that it left unused."""
    *answered, missed = sent
    now = views_of(sent)[-1]
    used = set(map(id, answered))
    unused = [pair for pair in zip(recorded, views_of(recorded), strict=True) if id(pair[0]) not in used]
    # A request for a turn is set against another, whatever its API. Any other must have the same route.
    is_a_turn = asks_for_a_turn(missed)
    unused = [pair for pair in unused if (asks_for_a_turn(pair[0]) if is_a_turn else pair[0].route == missed.route)]
    if not unused:
        return AgentEdit("request", now.route, "is not in the recording", after=clip("".join(now.messages[-1:]), 200))

    def edits_from(exchange: Exchange, then: View) -> list[AgentEdit]:
        seen = [*_setup_edits(then, now), *_message_edits(then, now)]
        unseen = AgentEdit("request", now.route, exchange.hashes.difference(missed.hashes) or "has changed")
        return seen or edits_within("request", now.route, exchange.body, missed.body) or [unseen]

    # The next in order, unless requests went out together.
    length = len(unused[0][1].messages)
    edits = min((edits_from(exchange, view) for exchange, view in unused if len(view.messages) <= length), key=len)
    return edits[0]


def request_edits(cases: Mapping[str, tuple[Trials, Trials]], reworded: Iterable[str]) -> list[AgentEdit]:
    """From each case's trials on the base and on the head. The messages of a `reworded` case differ by its own doing.

    Trials take different paths by chance. So after the first request, only a set-up that the base never had is news.
    """
    views = {name: [list(filter(None, map(_models_views, side))) for side in sides] for name, sides in cases.items()}
    known = {_setup(view) for base, _ in views.values() for trial in base for view in trial}
    setups = {_setup(view): view for sides in views.values() for side in sides for trial in side for view in trial}
    between = functools.cache(lambda then, now: _setup_edits(setups[then], setups[now]))
    reworded = set(reworded)
    edits = []
    for name, (base, head) in views.items():
        if not (base and head):
            continue
        before, after = (dict.fromkeys(_setup(view) for trial in side for view in trial) for side in (base, head))
        first, first_then = head[0][0], base[0][0]
        found = []
        for now in after:
            gone = [then for then in before if then not in after and _is_akin(setups[then], setups[now])]
            if now == _setup(first) and now not in before:
                found += between(_setup(first_then), now)
            elif gone and now not in known:
                nearest = min((between(then, now) for then in gone), key=len)
                found += nearest
        if name not in reworded and all(view.messages != first.messages for trial in base for view in trial):
            found += _message_edits(first_then, first)
        edits += [replace(edit, cases=(name,)) for edit in dict.fromkeys(found)]
    return merged_edits(edits)


def _models_views(trial: Sequence[Exchange]) -> list[View]:
    return views_of([each for each in trial if each.route != USER_ROUTE])


def merged_edits(edits: Iterable[AgentEdit]) -> list[AgentEdit]:
    """Each edit once, with all the cases that it reached. The words around it may differ from case to case."""
    groups: dict[object, list[AgentEdit]] = {}
    # One case may have the same words changed in several places.
    places: Counter[object] = Counter()
    for edit in edits:
        words = (
            frozenset(edit.before.split()) ^ frozenset(edit.after.split()) if edit.cases else (edit.before, edit.after)
        )
        key = edit.part, edit.name, edit.phrase, words
        places[key, edit.cases] += bool(edit.cases)
        groups.setdefault((key, places[key, edit.cases]), []).append(edit)
    return [
        replace(group[0], cases=tuple(dict.fromkeys(name for edit in group for name in edit.cases)))
        for group in groups.values()
    ]


def new_tools(cases: Mapping[str, tuple[Trials, Trials]]) -> list[str]:
    """The names of the tools that the head offers its model, and that the base never did."""
    on_base, on_head = ([trial for sides in cases.values() for trial in sides[side] if trial] for side in (0, 1))
    if not on_base:  # nobody can say what is new
        return []
    before = _offered(on_base)
    return [name for name in _offered(on_head) if name not in before]


def _offered(trials: Trials) -> dict[str, None]:
    return dict.fromkeys(name for trial in trials for view in views_of(trial) for name in view.tools.by_name)


def _setup(view: View) -> bytes:
    """All but the conversation."""
    return compact_json([view.route, view.model, view.prompt, view.tools.definitions, view.parameters])


def _is_akin(then: View, now: View) -> bool:
    """Whether both are requests of one agent, and not of two that share the work."""
    if then.route != now.route:
        return False
    has_the_same_tools = then.tools.by_name and then.tools.by_name.keys() == now.tools.by_name.keys()
    return (
        bool(has_the_same_tools)
        or difflib.SequenceMatcher(None, then.prompt.split(), now.prompt.split()).quick_ratio() > _ALIKE
    )


def _setup_edits(then: View, now: View) -> list[AgentEdit]:
    edits = [
        *_changed("system", "prompt", then.prompt, now.prompt),
        *tool_edits(then.tools, now.tools),
        *_changed("parameter", "model", then.model, now.model),
        *_changed("parameter", "path", then.route, now.route),
    ]
    for name in dict.fromkeys([*then.parameters, *now.parameters]):
        edits += edits_within("parameter", name, then.parameters.get(name), now.parameters.get(name))
    return edits[:_MOST_FOR_A_REQUEST]


def _message_edits(then: View, now: View) -> Iterator[AgentEdit]:
    pairs = zip_longest(then.messages, now.messages, fillvalue="")
    before, after = next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))
    return _changed("message", "conversation", before, after)


def _changed(part: AgentPart, name: str, before: str, after: str) -> Iterator[AgentEdit]:
    if before != after:
        places = text_differences(before, after)
        if not places and redact(before) != redact(after):
            places = [("", "")]
        phrase = "has other spaces or line breaks" if before.split() == after.split() else "has changed"
        yield from (AgentEdit(part, name, phrase, *excerpts) for excerpts in places)
