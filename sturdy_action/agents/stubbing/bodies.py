"""Takes a function's body out, and leaves the function itself in place.

So every reference to it is covered, and its signature, docstring, decorators and source stay as they are.
"""

from __future__ import annotations

import dis
import functools
import inspect
import types
from typing import Any

_MARK = "<the body's stand-in>"
# By the kind of function: the keyword before `def`, and what it does with a call.
_FORMS = {
    0: ("", "return {door}.call({passed})"),
    inspect.CO_COROUTINE: ("async ", "return await {door}.call_async({passed})"),
    inspect.CO_GENERATOR: ("", "return (yield from {door}.iterate({passed}))"),
    inspect.CO_ASYNC_GENERATOR: ("async ", "async for _sturdy_ in {door}.iterate_async({passed}): yield _sturdy_"),
}
SUSPENDS = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


class Entry:
    """One call of a function whose body was taken out."""

    def __init__(self, code: types.CodeType, scope: Any, positional: tuple[Any, ...], named: dict[str, Any]) -> None:
        self.values = {**dict(zip(code.co_varnames[: code.co_argcount], positional)), **named}  # noqa: B905
        self.positional = positional
        body = types.FunctionType(code, scope.__globals__, closure=scope.__closure__)
        self.run = functools.partial(body, *positional, **named)


class Door:
    """Stands where a body was. A subclass says who gets in."""

    def __init__(self, body: types.CodeType) -> None:
        self.body = body
        template = _template(body)
        self.code = template.replace(co_consts=tuple(self if each == _MARK else each for each in template.co_consts))

    def answer(self, entry: Entry) -> Any:
        """A `Passage`, if the body may run. Anything else is the function's value."""
        raise NotImplementedError

    def call(self, *passed: Any) -> Any:
        entry = Entry(self.body, *passed)
        if not isinstance(answer := self.answer(entry), Passage):
            return answer
        with answer:
            return answer.giving(entry.run())

    async def call_async(self, *passed: Any) -> Any:
        entry = Entry(self.body, *passed)
        if not isinstance(answer := self.answer(entry), Passage):
            return answer
        with answer:
            return answer.giving(await entry.run())

    def iterate(self, *passed: Any) -> Any:
        entry = Entry(self.body, *passed)
        if isinstance(answer := self.answer(entry), Passage):
            return (yield from entry.run())
        yield answer

    async def iterate_async(self, *passed: Any) -> Any:
        entry = Entry(self.body, *passed)
        if not isinstance(answer := self.answer(entry), Passage):
            yield answer
            return
        async for item in entry.run():
            yield answer.giving(item)


class Passage:
    """Spans the run of a body."""

    def giving(self, value: Any) -> Any:
        return value

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: Any) -> None:
        pass


def door_in(code: types.CodeType) -> Any:
    return next((each for each in code.co_consts if isinstance(each, Door)), None)


def body_of(function: Any) -> types.FunctionType:
    """The function as it was written."""
    door = door_in(function.__code__)
    return types.FunctionType(door.body, function.__globals__, closure=function.__closure__) if door else function


@functools.lru_cache(maxsize=1024)
def lost_with(body: types.CodeType) -> tuple[str, ...]:
    """What the body seems to do to its run, and a stub does not: change the `state`, or ask for `approval`."""
    names = set(body.co_names)
    # Keywords, as in LangGraph's `Command(update=...)`, are among the constants.
    updates = "Command" in names and any(isinstance(each, tuple) and "update" in each for each in body.co_consts)
    stores = any(each.opname in ("STORE_ATTR", "STORE_SUBSCR") for each in dis.get_instructions(body))
    found = {
        "state": updates or (stores and names & {"context", "deps", "state"}),
        "approval": names & {"interrupt", "ApprovalRequired", "request_confirmation"},
    }
    return tuple(name for name, is_there in found.items() if is_there)


def parameters_of(code: types.CodeType) -> list[inspect.Parameter]:
    """Without their defaults, which the code does not hold."""
    return list(inspect.signature(_bare_function(code)).parameters.values())


def _bare_function(code: types.CodeType) -> types.FunctionType:
    return types.FunctionType(code, {}, closure=tuple(types.CellType() for _ in code.co_freevars))


def _template(body: types.CodeType) -> types.CodeType:
    function = _bare_function(body)
    signature = inspect.signature(function)
    positional, named = [], []
    for each in signature.parameters.values():
        if each.kind <= each.VAR_POSITIONAL:
            positional.append(f"{each}, ")
        else:
            named.append(f"{each.name!r}: {each.name}" if each.kind == each.KEYWORD_ONLY else str(each))
    free = ", ".join(body.co_freevars)
    # The lambda hands on the function's globals and its closure.
    passed = f"lambda: ({free}), ({''.join(positional)}), {{{', '.join(named)}}}"
    keyword, statement = _FORMS[body.co_flags & SUSPENDS]
    lines = (f"def outer({free}):", f" {keyword}def _sturdy_{signature}:", f"  {function.__doc__!r}")
    code = _compiled("\n".join((*lines, "  " + statement.format(door=repr(_MARK), passed=passed))))
    names = {name: getattr(body, name) for name in ("co_name", "co_qualname") if hasattr(body, name)}
    return code.replace(co_filename=body.co_filename, co_firstlineno=body.co_firstlineno, **names)


@functools.lru_cache(maxsize=1024)
def _compiled(source: str) -> types.CodeType:
    code = compile(source, "<door>", "exec", dont_inherit=True)
    for _ in ("outer", "inner"):
        code = next(each for each in code.co_consts if isinstance(each, types.CodeType))
    return code
