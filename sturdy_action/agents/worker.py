"""Imports the user's agent once, then answers each JSON line with a JSON line.

It runs in the user's interpreter, so it uses the standard library alone and works on Python 3.8.
"""

from __future__ import annotations

import base64
import contextlib
import dataclasses
import enum
import functools
import importlib
import importlib.machinery
import importlib.util
import inspect
import io
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

_FRAMEWORKS = ("agents", "langgraph", "pydantic_ai")
# Of the names under which our own packages are loaded.
_OURS = "sturdy_worker_"


def _inside(path: str, folder: str) -> bool:
    return (os.path.realpath(path) + os.sep).startswith(os.path.realpath(folder) + os.sep)


class _BaseImports:
    """An import hook that gives the base its own copy of any module that would come from the checkout."""

    def __init__(self, checkout: str, copy: str) -> None:
        self.checkout = os.path.realpath(checkout)
        self.copy = os.path.realpath(copy)
        self.checked: set[str] = set()

    def is_changed_code(self, path: str) -> bool:
        in_interpreter = _inside(path, sys.base_prefix) and _inside(sys.base_prefix, self.checkout)
        return _inside(path, self.checkout) and not (_is_installed(path) or in_interpreter or _inside(path, self.copy))

    def twin(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.copy, os.path.relpath(os.path.realpath(path), self.checkout)))

    def install(self) -> None:
        sys.path[:] = [self.twin(path) if self.is_changed_code(path) else path for path in sys.path]
        sys.path[2:2] = self.installed_projects()
        sys.meta_path.insert(0, self)

    def installed_projects(self) -> list[str]:
        """The base's sources of whatever `pip install ./folder` copied out of the checkout."""
        from importlib.metadata import distributions
        from urllib.parse import unquote, urlsplit

        folders = []
        for distribution in distributions():
            url = json.loads(distribution.read_text("direct_url.json") or "{}").get("url", "")
            if url.startswith("file:") and self.is_changed_code(path := unquote(urlsplit(url).path)):
                folders += [self.twin(path), os.path.join(self.twin(path), "src")]
        return folders

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name.startswith(_OURS):
            return None
        finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        places = list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        changed = [place for place in places if os.path.isabs(place) and self.is_changed_code(place)]
        if not changed:
            return spec
        twin = importlib.machinery.PathFinder.find_spec(name, [os.path.dirname(self.twin(changed[0]))])
        if twin is None:
            raise ModuleNotFoundError(f"No module named {name!r} at the base commit", name=name)
        return twin

    def foreign_file(self) -> str | None:
        """A loaded file of the checkout that got past the hook."""
        for name in sys.modules.keys() - self.checked:
            self.checked.add(name)
            path = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            is_ours = name.startswith(_OURS)
            if isinstance(path, str) and os.path.isabs(path) and self.is_changed_code(path) and not is_ours:
                return path
        return None


def _plain(value: Any) -> Any:
    """SDK objects as the JSON that they stand for."""
    for method in ("model_dump", "to_dict", "dict", "isoformat"):
        if callable(getattr(value, method, None)):
            return getattr(value, method)()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if hasattr(value, "keys") and hasattr(value, "__getitem__"):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} is not JSON")


def as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=_plain, allow_nan=False))


def returned(value: Any, frameworks: Any) -> dict[str, Any]:
    """A function's value as JSON, or why it is none."""
    kind = {"type": type(value).__name__}
    try:
        if frameworks and frameworks.adapter_of(value):
            raise TypeError("it is an agent, and only a function without parameters may return one")
        return {**kind, **as_json((frameworks and frameworks.read_result(value)) or {"reply": value})}
    except Exception as error:  # the value's own `model_dump` may raise anything
        return {**kind, "unreadable": str(error)}


def answers_cases(target: Any) -> bool:
    """Whether this is a function that takes a case, and neither a framework's agent nor a maker of one."""
    try:
        return callable(target) and bool(inspect.signature(target).parameters)
    except (TypeError, ValueError):
        return True


def _is_debugger_quit() -> bool:
    frames = traceback.extract_tb(sys.exc_info()[2])
    return bool(frames) and os.path.basename(frames[-1].filename) in ("bdb.py", "pdb.py")


def what_went_wrong() -> str:
    kind, error, trace = sys.exc_info()
    frames = [frame for frame in traceback.extract_tb(trace) if not frame.filename.startswith("<")]
    where = f" (at {os.path.basename(frames[-1].filename)}:{frames[-1].lineno})" if frames else ""
    hint = "; a debugger needs `sturdy run --debug`" if _is_debugger_quit() else ""
    return "".join(traceback.format_exception_only(kind, error)).strip() + where + hint


def _print_traceback() -> None:
    """Prints the agent's own frames, and the last. A framework's dozens would push out all that the agent printed."""
    raised: Any = sys.exc_info()
    whole = traceback.TracebackException(*raised)
    part: traceback.TracebackException | None = whole
    while part:
        part.stack[:-1] = [frame for frame in part.stack[:-1] if _is_own_code(frame.filename)]
        part = part.__cause__ or part.__context__
    sys.stderr.writelines(whole.format())


def _is_own_code(path: str) -> bool:
    return not path.startswith("<") and _inside(path, os.getcwd()) and not _is_installed(path)


def _is_installed(path: str) -> bool:
    return any(name in path for name in ("site-packages", "dist-packages"))


class _Awaitable:
    """Lets an async agent use `call_tool`'s result with `await` or without, as its own tools are written."""

    value: Any

    def __await__(self) -> Any:
        return self.value
        yield

    def send(self, _: Any) -> Any:  # with these three, `asyncio.create_task` takes it too
        raise StopIteration(self.value)

    def throw(self, error: Any, *_: Any) -> Any:
        raise error

    def close(self) -> None:
        pass

    def __hash__(self) -> int:
        return id(self)

    def __reduce_ex__(self, _: Any) -> Any:  # a copy, as in a framework's checkpoint, is the plain value
        return json.loads, (json.dumps(self.value),)


def _awaitable(value: Any) -> Any:
    # `None` and `bool` have no subclasses.
    base = {bool: int, type(None): str}.get(type(value), type(value))
    result = type(base.__name__, (_Awaitable, base), {})("" if value is None else value)
    result.value = value
    return result


def _running_loop() -> Any:
    try:
        return sys.modules["asyncio"].get_running_loop()
    except (KeyError, RuntimeError):
        return None


def call_agent(function: Any, request: Any, ask: Callable[[str, Any], Any]) -> Any:
    """Calls the function with a case. A second parameter gets `call_tool`; one with a default only under that name."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    callers_loop = _running_loop()

    def call_tool(name: str, arguments: Any = None) -> Any:
        result = ask(name, arguments)
        return _awaitable(result) if _running_loop() not in (None, callers_loop) else result

    call_tool.__qualname__ = "call_tool"  # as a `TypeError` names it
    if any(each.name == "call_tool" and each.kind == each.KEYWORD_ONLY for each in parameters):
        return function(request, call_tool=call_tool)
    second = next((each for each in parameters[1:2] if each.kind <= each.POSITIONAL_OR_KEYWORD), None)
    if second is None or (second.default is not second.empty and second.name != "call_tool"):
        return function(request)
    return function(request, call_tool)


class _Worker:
    def __init__(self, plan: dict[str, Any]) -> None:
        # The agent may print and read as it likes: the protocol moves to descriptors of its own.
        self.requests = os.fdopen(os.dup(0), "rb")
        self.answers = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        for stream, descriptor in enumerate(plan["terminal"]):
            os.dup2(descriptor, stream)
            os.close(descriptor)
        # Line by line, so that what it printed before it hung is not lost with it.
        if isinstance(sys.stdout, io.TextIOWrapper):  # a start-up hook may have replaced it
            sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
        self.skipped: dict[str, str] = {}
        self.has_terminal = bool(plan["terminal"])
        if not self.has_terminal and not os.environ.get("PYTHONBREAKPOINT"):
            sys.breakpointhook = self.skip_breakpoint
        self.target = plan["target"]
        self.packages = plan["packages"]
        self.loop: Any = None
        self.lock = threading.Lock()
        self.base_imports = _BaseImports(*plan["base_paths"]) if plan["base_paths"] else None
        self.reads: Any = None
        self.redirects: Any = None
        if plan["relay"]:
            observers = self.package("observers")
            self.reads, self.redirects = observers.Reads(plan["repository"]), observers.Redirects(plan["relay"])
        sys.path[:] = plan["roots"] + [path for path in sys.path if path]
        del sys.argv[1:]

    def skip_breakpoint(self, *_: Any, **__: Any) -> None:
        """Nobody is there to answer a debugger."""
        caller = sys._getframe(1)
        self.skipped = {"breakpoint": f"{os.path.basename(caller.f_code.co_filename)}:{caller.f_lineno}"}

    def send(self, kind: str, value: Any) -> None:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):  # the agent may have closed or replaced it
                stream.flush()
        if self.base_imports and (foreign := self.base_imports.foreign_file()):
            kind, value = "foreign", foreign
        message = {"sturdy": 1, kind: value, "read": self.reads.news() if self.reads else [], **self.skipped}
        self.answers.write(b"\n" + json.dumps(message).encode() + b"\n")
        self.answers.flush()

    def package(self, folder: str) -> Any:
        """One of our packages, from its folder, since this interpreter does not have ours installed."""
        name = _OURS + folder
        if name not in sys.modules:
            spec: Any = importlib.util.spec_from_file_location(name, os.path.join(self.packages, folder, "__init__.py"))
            sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
        return sys.modules[name]

    def load(self) -> Any:
        if self.base_imports:
            self.base_imports.install()
        if self.reads:
            self.reads.install()
            self.redirects.install()
        name, _, attributes = self.target.partition(":")
        if name.endswith(".py"):
            sys.path.insert(0, os.path.dirname(os.path.abspath(name)))
            name = os.path.basename(name)[:-3]
        function = module = importlib.import_module(name)
        origin = getattr(module, "__file__", None) or name
        if self.base_imports and not _inside(origin, self.base_imports.copy):
            self.send("foreign", origin)
            sys.exit()
        for attribute in attributes.split("."):
            function = getattr(function, attribute)
        return function

    def call(self, function: Any, request: dict[str, Any], ask: Callable[[str, Any], Any]) -> dict[str, Any]:
        def call_tool(name: str, arguments: Any) -> Any:
            return ask("call", as_json({"name": name, "arguments": arguments}))

        value = self.awaited(call_agent(function, request, call_tool))
        has_a_framework = any(name in sys.modules for name in _FRAMEWORKS)
        return returned(value, self.package("frameworks") if has_a_framework else None)

    def run_agent(self, session: Any, turn: dict[str, Any], ask: Callable[[str, Any], Any]) -> Any:
        return self.awaited(session.answer(turn, functools.partial(ask, "event")))

    def ask(self, is_over: threading.Event, kind: str, value: Any) -> Any:
        with self.lock:
            if is_over.is_set():
                raise RuntimeError("`call_tool` is from an earlier case; use the one that came with this case")
            self.send(kind, value)
            return json.loads(self.requests.readline())

    def awaited(self, value: Any) -> Any:
        if hasattr(value, "__await__") and not isinstance(value, _Awaitable):
            import asyncio

            # One loop for all cases, since async clients stay bound to their first.
            self.loop = self.loop or asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
            value = self.loop.run_until_complete(value)
        return value

    def serve(self) -> None:
        try:
            target = self.load()
            session = None if answers_cases(target) else self.awaited(self.package("frameworks").session_of(target))
        except Exception:
            self.send("quit" if self.has_terminal and _is_debugger_quit() else "crash", what_went_wrong())
            return
        self.send("ready", "framework" if session else "function")
        answer = functools.partial(self.run_agent, session) if session else functools.partial(self.call, target)
        for line in self.requests:
            is_over = threading.Event()
            given = json.loads(line)
            if given["address"]:
                self.redirects.begin(given["address"])
            try:
                kind, value = "returned", answer(given["request"], functools.partial(self.ask, is_over))
            except (Exception, SystemExit):
                kind, value = "crash", f"the {'agent' if session else 'function'} raised {what_went_wrong()}"
                if self.has_terminal and _is_debugger_quit():
                    kind = "quit"
                else:
                    with contextlib.suppress(Exception):  # the agent may have closed the stream, or left its folder
                        _print_traceback()
            with self.lock:
                is_over.set()
                self.send(kind, value)


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):
        _Worker(json.loads(sys.argv[1])).serve()
