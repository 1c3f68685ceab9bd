"""The relay itself. Each trial has an address of its own there, which ends in that of the true upstream."""

import contextlib
import itertools
import re
import secrets
import time
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from sturdy_action.core import Json, SturdyError, add_secrets_from, compact_json, fingerprint, limits
from sturdy_action.formats import asks_for_a_turn, offer_in
from sturdy_action.model import Exchange, Hashes, Held, ReplayNeeds
from sturdy_action.process import Workplace
from sturdy_action.settings import Settings
from sturdy_action.trial import Passing, Sending, Tape, Witness

from .addresses import VENDORS, Addresses, vendor_of
from .loopback import Incoming, Loopback
from .normalising import as_compared, destination_of, keys_in, routing_of, split_address
from .upstream import Answer, Upstreams

_TELEMETRY = r"/traces/ingest$|/event_logging/"
_SHORTEST_KEY = 12
_FOLDER = b"<sturdy:the-project-folder>"
_NO_KEY = "no-key-in-a-replay"
_NO_UPSTREAM = "http://model.invalid/v1"
_MISSED = {
    "type": "error",
    "error": {"type": "invalid_request_error", "message": "The recording has no answer to this request."},
}
_STOPPED = {"type": "error", "error": {"type": "invalid_request_error", "message": "The test has stopped this run."}}


class _WhileLoading(Witness):
    """No case is there yet, and so no stub."""

    has_refused = False

    def asked(self, request: Exchange) -> Passing:
        offer = offer_in(request.body)
        if asks_for_a_turn(request) and (offer.built_in or (offer.tools and not offer.forced)):
            self.has_refused = True
            return "refuse"
        return "pass"


class Relay:
    def __init__(
        self,
        settings: Settings,
        workplace: Workplace,
        on_wait: Callable[[float, str], None],
        replay_needs: ReplayNeeds | None,
    ) -> None:
        """With `replay_needs`, no request reaches a model."""
        self._replay_needs = replay_needs
        self._is_a_command = bool(settings.command)
        self._addresses = Addresses(workplace.folder, workplace.environ, settings.command or "", settings.responses)
        # For a replay: a value for each variable that the agent needed. A true key is withheld.
        self.stand_ins = {
            name: self._stand_in(name, held) for name, held in (replay_needs or ReplayNeeds()).variables.items()
        }
        if self.stand_ins:
            environ = {**workplace.environ, **self.stand_ins}
            self._addresses = Addresses(workplace.folder, environ, settings.command or "", settings.responses)
        # What each worker asked while it loaded.
        self.start_ups: list[Tape] = []
        # Whether any request has got through to an upstream, or has been given a known answer.
        self.has_worked = False
        self._known_upstreams = [*self._addresses.named.values(), *(vendor.default for vendor in VENDORS), _NO_UPSTREAM]
        self._upstreams = Upstreams(workplace.environ, on_wait)
        self._folder = compact_json(str(workplace.folder))[1:-1]
        self._numbers = map(str, itertools.count(1))
        self._tapes: dict[str, Tape] = {}
        self._trials: set[Tape] = set()
        self._holders: dict[str, list[str]] = {}
        self._secret = secrets.token_hex(16)
        self._server = Loopback(self._respond)

    @contextlib.contextmanager
    def trial(self, tape: Tape) -> Iterator[None]:
        """Gives the tape an address, until the trial ends."""
        self._trials.add(tape)
        try:
            with self._opened(tape):
                yield
        finally:
            self._trials.remove(tape)

    @contextlib.contextmanager
    def start_up(self) -> Iterator[Json]:
        """Spans the loading of a worker, and gives the plan by which that turns its requests here."""
        needs = self._replay_needs
        tape = Tape(needs.start_up if needs else (), is_closed=needs is not None)
        witness = tape.witness = _WhileLoading()
        try:
            with self._opened(tape):
                yield {"address": tape.address, "upstreams": self._known_upstreams, "variables": self._tails()}
        finally:
            self.start_ups.append(tape)
            if witness.has_refused:
                raise SturdyError(
                    "The agent offers tools to its model while it is imported, when no stub can answer. Keep such a "
                    'run out of the import, as under `if __name__ == "__main__":`.'
                )

    @contextlib.contextmanager
    def _opened(self, tape: Tape) -> Iterator[None]:
        number = next(self._numbers)
        self._tapes[number] = tape
        tape.address = f"{self._server.url}/{self._secret}/{number}"
        try:
            yield
        finally:
            del self._tapes[number]

    def variables(self, tape: Tape) -> dict[str, str]:
        """What points a process at this tape. Nothing, if the tape is on no relay."""
        return {name: tape.address + tail for name, tail in self._tails().items()} if tape.address else {}

    def _tails(self) -> dict[str, str]:
        """For each variable, the true upstream as the end of a path."""
        upstreams = self._addresses.likely if self._replay_needs else self._addresses.certain
        return {name: f"/{url.replace('://', '/', 1)}" for name, url in upstreams.items()}

    def _stand_in(self, name: str, held: Held) -> str:
        return self._addresses.urls.get(name, _NO_UPSTREAM) if held == "address" else _NO_KEY

    def _respond(self, incoming: Incoming) -> None:
        if (body := incoming.read_body(limits.EXCHANGE_BYTES)) is None:
            return
        found = re.fullmatch(rf"/{self._secret}/(\d+)/(https?)/(.+)", incoming.path)
        if not found:
            incoming.send_json(404, {"error": {"message": "No trial has this address."}})
            return
        # Vercel's client expects the version in the address, and Anthropic's own does not.
        url = re.sub(r"^(https://api\.anthropic\.com)(?=/messages)", r"\1/v1", f"{found[2]}://{found[3]}")
        is_a_socket = incoming.headers.get("Upgrade", "").lower() == "websocket"
        if not re.search(_TELEMETRY, url):
            asked = self._asked(incoming, url, body)
            if (tape := self._tapes.get(found[1])) and not is_a_socket:
                try:
                    self._exchange(incoming, url, body, asked, tape)
                except Exception as error:  # a call may have gone unseen, so the trial must not count
                    tape.fault, incoming.close_connection = error, True
                return
            # Such as from a helper that was started once, and serves every trial.
            for running in self._trials.copy():
                running.may_have_sent(asked)
        if self._replay_needs:
            incoming.send_json(400, _MISSED)
        elif is_a_socket:
            self._upstreams.tunnel(incoming, url)
        else:
            self._upstreams.pass_on(incoming, url, body)

    def _asked(self, incoming: Incoming, url: str, body: bytes) -> Exchange:
        request, order = as_compared(body, incoming.headers)
        address, path = split_address(url, [*self._addresses.urls.values(), *self._known_upstreams])
        # In a replay, the variable that gives the address may hold anything.
        from_variables = (*self._addresses.named.values(), *self.stand_ins.values())
        is_free = self._replay_needs and (self._is_a_command or url.startswith(from_variables))
        routing = routing_of(incoming.headers, self._addresses.values.values())
        hashes = Hashes("" if is_free else fingerprint(address), routing, order)
        route, destination = f"{incoming.command} {path}", destination_of(url, incoming.headers)
        return Exchange(route, self._without_folder(request), hashes=hashes, destination=destination)

    def _exchange(self, incoming: Incoming, url: str, body: bytes, asked: Exchange, tape: Tape) -> None:
        tape.variables.update(self._variables_behind(incoming, url, asked.route))
        witness = tape.witness
        if (passing := witness.asked(asked)) == "refuse":
            self.has_worked = True
            incoming.send_json(400, _STOPPED)
            return
        if known := tape.answer_to(asked):
            self.has_worked = True
            if not witness.answered(known) and passing == "hold":
                incoming.send_json(400, _STOPPED)
                return
            headers = known.headers or [("Content-Type", known.media_type)]
            incoming.send_whole(known.status, headers, known.answer.replace(_FOLDER, self._folder))
            return
        if tape.is_closed:
            incoming.send_json(400, _MISSED)
            return
        started = time.perf_counter()
        sending = Sending(asked, incoming.watch_for_giving_up())
        exchange = None
        tape.begin(sending)
        try:
            answer = self._upstreams.pass_on(incoming, url, body, holds=passing == "hold")
            self.has_worked |= isinstance(answer, Answer) or not answer.is_unsent
            if isinstance(answer, Answer):
                content, span = self._without_folder(answer.content), (started, time.perf_counter())
                exchange = replace(
                    asked,
                    status=answer.status,
                    media_type=answer.media_type,
                    answer=content,
                    span=span,
                    headers=answer.headers,
                )
                may_have_it = not sending.was_given_up() and witness.answered(exchange)
                if passing == "hold" and may_have_it:
                    incoming.send_whole(answer.status, answer.headers, answer.content)
                elif passing == "hold":
                    incoming.send_json(400, _STOPPED)
            elif answer.is_unsent:
                tape.was_cut_off = True
                return
            if asks_for_a_turn(asked) and not sending.was_given_up():
                tape.outage = "" if isinstance(answer, Answer) else answer.outage
        finally:
            tape.end(sending, exchange)

    def _without_folder(self, content: bytes) -> bytes:
        """The project lies in another folder on the base's side, and on every other machine."""
        if self._folder not in content:
            return content
        return re.sub(rb"(?:(?<![\w./-])|(?<=\\n))%b(?![\w-])" % re.escape(self._folder), _FOLDER, content)

    def _variables_behind(self, incoming: Incoming, url: str, route: str) -> dict[str, Held]:
        """Those that gave this request its address and its key. A replay needs something in them."""
        names: dict[str, Held] = {
            name: "address" for name, each in self._addresses.urls.items() if url.startswith(f"{each}/")
        }
        for key in keys_in(url, incoming.headers):
            if key not in self._holders:
                add_secrets_from({"API_KEY": key})
                self._holders[key] = self._variables_holding(key)
            names.update(dict.fromkeys(self._holders[key] or vendor_of(route).keys[:1], "key"))
        return names

    def _variables_holding(self, key: str) -> list[str]:
        """A local server's key may be any short word, which other variables hold by chance."""
        equal = (name for name, value in self._addresses.values.items() if value.strip() == key)
        return [name for name in equal if len(key) >= _SHORTEST_KEY or re.search("KEY|TOKEN", name)]

    def close(self) -> None:
        self._server.close()
        self._upstreams.close()
