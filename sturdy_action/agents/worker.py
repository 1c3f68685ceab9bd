"""Imports the user's agent once, then answers each JSON line with a JSON line.

It runs in the user's interpreter, so it uses the standard library alone and works on Python 3.8.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.machinery
import io
import json
import os
import sys
import threading
import time
import traceback
from _queue import SimpleQueue  # so that a project may have a `queue.py` of its own
from typing import Any

from . import background, clock
from .frameworks.driving import UndrivableError
from .observers import Reads, Redirects, quoted_variables, watch_holdings
from .session import Session, is_debugger_quit, what_went_wrong
from .stubbing.awaitables import is_awaitable
from .stubbing.catalogue import Catalogue
from .stubbing.functions import attribute_named, module_named

# The name under which our own folder is loaded.
_OURS = __name__.partition(".")[0]
_IN_A_FORK = "it calls a tool in a forked process, which no stub can answer. Use threads, or call the tool itself"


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


def _outcome(session: Session, turn: Any, tell: Any) -> Any:
    if "fake" in turn:
        return session.fake(turn["now"], *turn["fake"])
    if "wants_briefing" in turn:
        return session.briefing()
    return session.answer(turn, tell) if "request" in turn else session.definitions()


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
        self.now = plan["now"]
        self.tool_code = plan["tool_code"]
        self.secret_files = plan["secret_files"]
        self.loop: Any = None
        # The one that is being answered.
        self.turn: Any = None
        self.pid = os.getpid()
        self.lines: SimpleQueue[Any] = SimpleQueue()
        self.asking, self.writing = threading.Lock(), threading.RLock()
        self.base_imports = _BaseImports(*plan["base_paths"]) if plan["base_paths"] else None
        self.reads: Any = plan["notes_reads"] and Reads(plan["repository"])
        self.redirects: Any = plan["relay"] and Redirects(plan["relay"])
        self.catalogue = Catalogue()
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
        news = {"read": self.reads.news() if self.reads else [], "stubbed": self.catalogue.news()}
        self.write({kind: value, **news, **self.skipped})

    def write(self, message: dict[str, Any]) -> None:
        with self.writing:
            self.answers.write(b"\n" + json.dumps({"sturdy": 1, **message}).encode() + b"\n")
            self.answers.flush()

    def holds(self, holding: dict[str, Any]) -> None:
        if os.getpid() == self.pid:  # a fork may find the lock taken for good
            self.write({"holds": holding})

    def listen(self) -> None:
        """Asides come while the agent is busy, so they are answered here."""
        for line in self.requests:
            message = json.loads(line)
            if "aside" not in message:
                self.lines.put(message)
                continue
            try:
                self.write({"aside": self.catalogue.about(message["aside"])})
            except Exception:  # nothing is then known to be stubbed
                traceback.print_exc()
                self.write({"aside": []})
        self.lines.put(None)

    def load(self) -> Any:
        watch_holdings(self.secret_files, self.holds)
        if self.base_imports:
            self.base_imports.install()
        if self.reads:
            self.reads.install()
        if self.redirects:
            self.redirects.install()
        clock.take_the_zone_of(self.now)
        clock.set_to(self.now)
        background.install()  # before the agent can take a hooked function by its name
        origin = getattr(module_named(self.target), "__file__", None) or self.target
        if self.base_imports and not _inside(origin, self.base_imports.copy):
            self.send("foreign", origin)
            sys.exit()
        return attribute_named(self.target)

    def tell(self, turn: Any, event: dict[str, Any]) -> Any:
        if os.getpid() != self.pid:  # no answer could reach a fork
            self.write({"event": {"event": "refusal", "reason": _IN_A_FORK}})
            os._exit(1)
        with self.asking:
            if turn is not self.turn:  # a thread has come just too late, and would take the next case for its answer
                return {"stop": True}
            self.send("event", event)
            return (self.lines.get() or os._exit(0))["answer"]

    def awaited(self, value: Any) -> Any:
        if is_awaitable(value):
            import asyncio

            # One loop for all cases, since async clients stay bound to their first.
            self.loop = self.loop or asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
            value = self.loop.run_until_complete(value)
        return value

    def pause(self, seconds: float) -> None:
        """The agent's tasks run only while our loop does."""
        if self.loop and not self.loop.is_closed():
            self.awaited(sys.modules["asyncio"].sleep(seconds))
        else:
            time.sleep(seconds)

    def serve(self) -> None:
        try:
            session = Session(self.load(), self.catalogue, self.awaited, self.pause)
            self.catalogue.name_code(self.tool_code)
        except Exception as error:
            self.holds({"variables": quoted_variables()})
            kind = "refused" if isinstance(error, UndrivableError) else "crash"
            self.send("quit" if self.has_terminal and is_debugger_quit() else kind, what_went_wrong())
            return
        threading.Thread(target=self.listen, daemon=True).start()
        self.send("ready", "framework" if session.is_driven else "function")
        for turn in iter(self.lines.get, None):
            if turn.get("address"):
                self.redirects.begin(turn["address"])
            self.turn, tell = turn, functools.partial(self.tell, turn)
            try:
                kind, value = "returned", _outcome(session, turn, tell)
            except (Exception, SystemExit):
                self.holds({"variables": quoted_variables()})
                kind, value = "crash", f"the {'agent' if session.is_driven else 'function'} raised {what_went_wrong()}"
                if self.has_terminal and is_debugger_quit():
                    kind = "quit"
                else:
                    with contextlib.suppress(Exception):  # the agent may have closed the stream, or left its folder
                        _print_traceback()
            with self.asking:
                self.turn = None
                self.send(kind, value)


def main(plan: str) -> None:
    with contextlib.suppress(BrokenPipeError):
        _Worker(json.loads(plan)).serve()
