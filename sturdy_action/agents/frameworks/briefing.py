"""What an agent is told before a user speaks, for drafts. None of the agent's own functions is run to find it."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import typing
from collections.abc import Iterator
from types import CodeType
from typing import Any

from pydantic import BaseModel, TypeAdapter

from ..stubbing.channel import Json
from . import adapter_of

# Where the frameworks' wrappers keep a prompt, or the function that makes it.
_HOLDERS = ("function", "instruction", "content", "template")
_DEEPEST = 5


async def briefing_of(agent: Any) -> Json:
    prompts: list[Any] = []
    kinds = []
    for each in await _family(agent, []):
        own, kind = typing.cast(Any, adapter_of(each)).prompts_and_context(each)
        prompts += own
        kinds.append(kind)
    parts = list(_parts(prompts, 0))
    texts = [part for part in parts if isinstance(part, str)]
    read = {name for part in parts if isinstance(part, CodeType) for name in part.co_names}
    definitions: Json = {}
    context = _state(kinds) if isinstance(kinds[0], dict) else _schema(kinds[0], read, definitions, 0)
    if context and definitions:
        context["$defs"] = definitions
    return {"prompts": list(dict.fromkeys(texts)), "context": context}


async def _family(agent: Any, found: list[Any]) -> list[Any]:
    framework = adapter_of(agent)
    if framework and not any(agent is each for each in found):
        found.append(agent)
        async for each in framework.definitions_and_agents(agent):
            await _family(each, found)
    return found


def _parts(value: Any, depth: int) -> Iterator[str | CodeType]:
    """A prompt's texts. Of one that a function makes, that is its code and the texts that the code holds or names."""
    inner: list[Any] = []
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, tuple)):
        inner = list(value)
    elif isinstance(value, CodeType):
        yield value
        inner = list(value.co_consts)
    elif inspect.isfunction(value):
        named = map(value.__globals__.get, value.__code__.co_names)
        inner = [value.__code__, *(each for each in named if isinstance(each, str))]
    elif value is not None:
        inner = [inspect.getattr_static(value, name, None) for name in _HOLDERS]
    for each in inner if depth < 2 * _DEEPEST else ():
        yield from _parts(each, depth + 1)


def _state(kinds: list[Any]) -> Json | None:
    """Each agent says of some keys whether it needs them, or else writes them."""
    keys = [each for kind in kinds if isinstance(kind, dict) for each in kind.items()]
    needed = {key: {"type": "string"} for key, _ in keys if (key, False) not in keys}
    return {"type": "object", "properties": needed, "required": list(needed)} if needed else None


def _schema(kind: Any, read: set[str], definitions: Json, depth: int) -> Json | None:
    """None for what JSON cannot hold, such as a database. Most often only the tools need that."""
    if kind in (None, type(None), Any, object) or isinstance(kind, typing.TypeVar) or depth > _DEEPEST:
        return None
    # pydantic has many errors for a type that it cannot describe, and a hint may name what is never imported.
    with contextlib.suppress(Exception):
        if (required := _required(kind)) is None:
            schema = TypeAdapter(kind).json_schema()
            definitions.update(schema.pop("$defs", {}))
            return dict(schema) if "type" in schema or "anyOf" in schema else None
        fields = kind.model_fields if issubclass(kind, BaseModel) else {}
        hints = {name: each.annotation for name, each in fields.items()} or typing.get_type_hints(kind)
        wanted = (name for name in hints if name in required or name in read)
        schemas = {name: _schema(hints[name], read, definitions, depth + 1) for name in wanted}
        usable = {name: each for name, each in schemas.items() if each}
        return {
            "type": "object",
            "properties": usable,
            "required": [name for name in usable if name in required],
            "x-read": [name for name in usable if name in read and _defaults_to_none(kind, name)],
        }
    return None


def _required(kind: Any) -> list[str] | None:
    """None unless it is a class with fields."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return [name for name, field in kind.model_fields.items() if field.is_required()]
    if dataclasses.is_dataclass(kind):
        fields = (field for field in dataclasses.fields(kind) if field.init)
        return [field.name for field in fields if field.default is field.default_factory is dataclasses.MISSING]
    return list(kind.__required_keys__) if hasattr(kind, "__required_keys__") else None


def _defaults_to_none(kind: Any, name: str) -> bool:
    if issubclass(kind, BaseModel):
        return kind.model_fields[name].default is None
    return getattr(kind, name, None) is None
