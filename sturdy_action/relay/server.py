"""The relay itself. Each trial has an address of its own there, which ends in that of the true upstream."""

import hashlib
import itertools
import re
import secrets
import time
from collections.abc import Callable
from urllib.parse import parse_qsl, urlsplit

from sturdy_action.core import Json, JsonError, add_secrets_from, compact_json, fingerprint, limits, parse_within_limits
from sturdy_action.model import Exchange, Rehearsal
from sturdy_action.process import Workplace
from sturdy_action.settings import Settings
from sturdy_action.trial import Tape

from .addresses import ADDRESS_VARIABLES, VENDORS, Addresses, vendor_of
from .loopback import Incoming, Loopback
from .upstream import Answer, Upstreams

# What a worker asks while it loads belongs to no trial.
_START_UP = "0"
_ROUTE = r"(?:deployments/[^/]+/)?(?:chat/)?[^/]*$"
_TELEMETRY = r"/traces/ingest$|/event_logging/"
# They tell a provider who is asking, and the model never sees them.
_ABOUT_THE_CALLER = ("metadata", "user", "safety_identifier", "prompt_cache_key")
# They change from one request or release to the next, and steer nothing.
_INCIDENTAL_HEADER = r"(?i)x-stainless-|x-goog-api-client|user-agent|host|content-length|idempoten|trace|baggage|-id$"
_KEY_HEADER = r"(?i)authorization|api-?key"
_SHORTEST_KEY = 12
_FOLDER = b"<project>"
_NO_KEY = "no-key-in-a-replay"
_NO_UPSTREAM = "http://model.invalid/v1"
_MISSED = {"type": "invalid_request_error", "message": "The recording has no answer to this request."}


class Relay:
    def __init__(
        self,
        settings: Settings,
        workplace: Workplace,
        on_wait: Callable[[float, str], None],
        rehearsal: Rehearsal | None,
    ) -> None:
        """With a `rehearsal`, no request reaches a model."""
        self._rehearsal = rehearsal
        self._is_a_command = bool(settings.command)
        self._addresses = Addresses(workplace.folder, workplace.environ, settings.command or "", settings.responses)
        # For a replay: a value for each variable that the agent needed. A true key is withheld.
        self.stand_ins = {name: self._stand_in(name) for name in (rehearsal.variables if rehearsal else ())}
        if self.stand_ins:
            environ = {**workplace.environ, **self.stand_ins}
            self._addresses = Addresses(workplace.folder, environ, settings.command or "", settings.responses)
        self._upstreams = Upstreams(workplace.environ, on_wait)
        self._folder = compact_json(str(workplace.folder))[1:-1]
        self._numbers = map(str, itertools.count(1))
        self.start_up = Tape(rehearsal.start_up if rehearsal else (), is_replay=rehearsal is not None)
        self._tapes = {_START_UP: self.start_up}
        self._holders: dict[str, list[str]] = {}
        self._secret = secrets.token_hex(16)
        self._server = Loopback(self._respond)

    def open(self, tape: Tape) -> None:
        """Gives a trial its address."""
        number = next(self._numbers)
        self._tapes[number] = tape
        tape.address = self._address(number)

    def end(self, tape: Tape) -> None:
        """What the agent still sends to that address then belongs to no trial."""
        del self._tapes[tape.address.rpartition("/")[2]]

    def _stand_in(self, name: str) -> str:
        return self._addresses.named.get(name, _NO_UPSTREAM) if name in ADDRESS_VARIABLES else _NO_KEY

    def variables(self, address: str) -> dict[str, str]:
        """What points a process at this address."""
        upstreams = self._addresses.likely if self._rehearsal else self._addresses.certain
        return {name: f"{address}/{url.replace('://', '/', 1)}" for name, url in upstreams.items()}

    def plan(self) -> Json:
        """What our worker needs, which sees each request's true address for itself."""
        known = [*self._addresses.named.values(), *(vendor.default for vendor in VENDORS)]
        return {"address": self._address(_START_UP), "upstreams": known, "variables": self.variables("")}

    def _address(self, number: str) -> str:
        return f"{self._server.url}/{self._secret}/{number}"

    def _respond(self, incoming: Incoming) -> None:
        if (body := incoming.read_body(limits.EXCHANGE_BYTES)) is None:
            return
        found = re.fullmatch(rf"/{self._secret}/(\d+)/(https?)/(.+)", incoming.path)
        if not found:
            incoming.send_json(404, {"error": {"message": "No trial has this address."}})
            return
        # Vercel's client expects the version in the address, and Anthropic's own does not.
        url = re.sub(r"^(https://api\.anthropic\.com)(?=/messages)", r"\1/v1", f"{found[2]}://{found[3]}")
        tape = self._tapes.get(found[1])
        is_a_socket = incoming.headers.get("Upgrade", "").lower() == "websocket"
        if tape and not is_a_socket and not re.search(_TELEMETRY, url):
            self._exchange(incoming, url, body, tape)
        elif self._rehearsal:
            incoming.send_json(400, {"type": "error", "error": _MISSED})
        elif is_a_socket:
            self._upstreams.tunnel(incoming, url)
        else:
            self._upstreams.pass_on(incoming, url, body)

    def _exchange(self, incoming: Incoming, url: str, body: bytes, tape: Tape) -> None:
        started = time.perf_counter()
        asked = self._asked(incoming, url, body)
        tape.variables.update(self._variables_behind(incoming, url, asked.route))
        if known := self._known_answer(asked, tape):
            content = known.answer.replace(_FOLDER, self._folder)
            incoming.send_whole(known.status, [("Content-Type", known.media_type)], content)
        elif tape.is_replay:
            incoming.send_json(400, {"type": "error", "error": _MISSED})
        else:
            with tape.asking():
                answer = self._upstreams.pass_on(incoming, url, body)
                if isinstance(answer, Answer):
                    fields = (answer.status, answer.media_type, self._without_folder(answer.content))
                    span = (started, time.perf_counter())
                    tape.keep(Exchange(asked.route, asked.request, *fields, asked.destination, span))
                elif self._is_a_command or not answer.is_unsent:
                    tape.outage = answer.outage

    def _known_answer(self, asked: Exchange, tape: Tape) -> Exchange | None:
        """Every worker gets the same answers while it loads, so that any of them can replay any trial."""
        earlier = tape.exchanges if tape is self.start_up else []
        return next((each for each in earlier if each.asks_the_same(asked)), None) or tape.answer_to(asked)

    def _asked(self, incoming: Incoming, url: str, body: bytes) -> Exchange:
        route = re.findall(_ROUTE, urlsplit(url).path.rstrip("/"))[0]
        steering = sorted(pair for pair in incoming.headers.items() if not re.search(_INCIDENTAL_HEADER, pair[0]))
        request = self._without_folder(_as_compared(body, incoming.headers.get_boundary() or ""))
        return Exchange(f"{incoming.command} {route}", request, destination=fingerprint([url, steering]))

    def _without_folder(self, content: bytes) -> bytes:
        """The project lies in another folder on the base's side, and on every other machine."""
        if self._folder not in content:
            return content
        return re.sub(rb"(?:(?<![\w./-])|(?<=\\n))%b(?![\w-])" % re.escape(self._folder), _FOLDER, content)

    def _variables_behind(self, incoming: Incoming, url: str, route: str) -> list[str]:
        """The names of those that gave this request its address and its key. A replay needs something in them."""
        keys = [value.split()[-1] for name, value in incoming.headers.items() if value and re.search(_KEY_HEADER, name)]
        keys += [value for name, value in parse_qsl(urlsplit(url).query) if name == "key"]
        names = [name for name, upstream in self._addresses.named.items() if url.startswith(upstream)]
        for key in keys:
            if key not in self._holders:
                add_secrets_from({"API_KEY": key})
                self._holders[key] = self._variables_holding(key)
            names += self._holders[key] or vendor_of(route).keys[:1]
        return names

    def _variables_holding(self, key: str) -> list[str]:
        """A local server's key may be any short word, which other variables hold by chance."""
        equal = (name for name, value in self._addresses.values.items() if value.strip() == key)
        return [name for name in equal if len(key) >= _SHORTEST_KEY or re.search("KEY|TOKEN", name)]

    def close(self) -> None:
        self._server.close()
        self._upstreams.close()


def _as_compared(body: bytes, boundary: str) -> bytes:
    """A request's body as JSON. An upload is known by its hash alone."""
    try:
        value = parse_within_limits(body.decode(), unique_keys=False) if body else None
    except (JsonError, UnicodeError):
        value = {"sha256": hashlib.sha256(body.replace(boundary.encode(), b"")).hexdigest()}
    if isinstance(value, dict):
        value = {key: item for key, item in value.items() if key not in _ABOUT_THE_CALLER}
    return compact_json(value)
