"""The one client for an `endpoint`. An agent and a judge both ask through it."""

import contextlib
import itertools
import re
import time
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from sturdy_action.conversation import Conversation, SomeConversation
from sturdy_action.core import Json, SturdyError, compact_json, fingerprint, parse_json, show
from sturdy_action.core.log import Progress
from sturdy_action.files import Tree
from sturdy_action.formats import APIS, is_provider_reply, read_answer, result_in
from sturdy_action.model import Exchange, Request, Transcript, failed
from sturdy_action.settings import Settings
from sturdy_action.trial import Tape

from .credentials import Credentials
from .errors import Refusal, cure_for
from .quirks import PROVIDERS, Provider, provider_of
from .transport import NoAnswerError, Transport


class Client:
    def __init__(self, settings: Settings, tree: Tree, environ: Mapping[str, str], progress: Progress) -> None:
        self._settings = settings
        self._tree = tree
        self._progress = progress
        self._api = api = APIS[settings.api]
        if not settings.model and api.is_model:
            raise SturdyError("`endpoint` needs `model`. Name the model, or set `api: http` for an agent service.")
        self._credentials = credentials = Credentials(settings, api, environ)
        url = api.url(settings.endpoint or "")
        self._provider = provider_of(url, settings.model or "") or Provider()
        headers = {
            **api.headers(credentials.key),
            **self._provider.headers(url, credentials.key),
            **credentials.headers,
        }
        self._destination = fingerprint([url, headers])
        self._transport = Transport(url, headers, settings, progress.waiting, api.is_model)

    def ask(self, request: Request, tape: Tape | None = None) -> Transcript:
        """One request and its reply. Raises `SturdyError` if no later request could fare better."""
        spellings = _plain_names(request) if self._api.is_model else {}
        try:
            if self._api.is_model:
                answer, seconds = self._exchange(_as_models_take_it(request, spellings), tape or Tape())
            else:
                answer, seconds = self._post(request)
        except NoAnswerError as error:
            return Transcript(failure=error.failure)
        transcript = self._refused(answer, request) if isinstance(answer, Refusal) else self._read(answer, request)
        transcript = _renamed(transcript, {spelling: name for name, spelling in spellings.items()})
        return replace(transcript, latency_ms=round(seconds * 1000), model=self._settings.model or transcript.model)

    def _exchange(self, request: Request, tape: Tape) -> tuple[Any, float]:
        """The answer that the tape has already, which takes no time; or else the model's."""
        # A provider's quirks are learnt on the way, and would make equal requests differ.
        asked = Exchange(
            f"POST {self._api.path[1:]}", compact_json(self._body(request, Provider())), destination=self._destination
        )
        if known := tape.answer_to(asked):
            return parse_json(known.answer.decode()), 0
        answer, seconds = self._post(request)
        if not isinstance(answer, Refusal):
            self._add_call_ids(answer)
            now = time.perf_counter()
            tape.keep(replace(asked, answer=compact_json(answer), span=(now - seconds, now)))
        return answer, seconds

    def _add_call_ids(self, answer: Any) -> None:
        with contextlib.suppress(LookupError, TypeError, AttributeError):  # it spoke another format
            self._api.add_call_ids(answer)

    def _post(self, request: Request) -> tuple[Any, float]:
        """Behind a gateway, a provider is known only by what it asks for."""
        provider = self._provider
        answer, seconds = self._transport.post(self._body(request, provider))
        said = answer.error.message if isinstance(answer, Refusal) else ""
        if (asking := next((each for each in PROVIDERS if re.search(each.demand, said)), provider)) is provider:
            return answer, seconds
        self._provider = asking
        return self._transport.post(self._body(request, asking))

    def _body(self, request: Request, provider: Provider) -> Json:
        body = {"model": self._settings.model, **self._api.write_request(request)}
        if self._api.name == "openai":
            body["messages"] = [provider.amended(m) if m.get("role") == "assistant" else m for m in body["messages"]]
        return {key: value for key, value in {**body, **(self._settings.params or {})}.items() if value is not None}

    def _refused(self, refusal: Refusal, request: Request) -> Transcript:
        url = self._transport.shown_url
        if result := result_in(refusal.error):
            if not result.turns:
                self._progress.remark(f"the provider's filter refused `{request.id}`, which is silence ({refusal})")
            return result
        if refusal.dead_end == "key":
            raise self._credentials.refused(url, str(refusal))
        if cure := cure_for(refusal, url, self._settings, self._tree):
            raise SturdyError(cure)
        return failed("provider_error", f"the endpoint answered {refusal}")

    def _read(self, answer: Any, request: Request) -> Transcript:
        is_known = isinstance(answer, dict) and is_provider_reply(answer)
        transcript = read_answer(self._api, answer, request.conversation)
        if self._api.is_model and not (transcript.turns or transcript.failure or is_known):
            message = f"the endpoint answered {show(answer)}, which holds no message. Check `endpoint` and `api`."
            return failed("unknown_format", message)
        return transcript

    def close(self) -> None:
        self._transport.close()


def _plain_names(request: Request) -> dict[str, str]:
    """For each tool a name that every model's API takes, such as `math_hypot` for `math.hypot`."""
    called = [call.name or "" for call in request.conversation.calls]
    names = list(dict.fromkeys([*(tool["name"] for tool in request.tools), *called]))
    plain = {name: name for name in names if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)}
    taken = set(plain)
    for name in [name for name in names if name not in plain]:
        stem = re.sub(r"[^A-Za-z0-9_-]", "_", name)
        spellings = (stem[:64] if number == 1 else f"{stem[:58]}_{number}" for number in itertools.count(1))
        plain[name] = next(spelling for spelling in spellings if spelling not in taken)
        taken.add(plain[name])
    return plain


def _as_models_take_it(request: Request, names: Mapping[str, str]) -> Request:
    """With plain names, and ids of nine letters and digits that never repeat. The case keeps its own."""
    ids = (f"call{number:05}" for number in itertools.count(1))
    turns = []
    for turn in _renamed(request.conversation, names).turns:
        # A turn that the model itself gave goes back as it came.
        calls = turn.calls if turn.native else tuple(replace(call, id=next(ids)) for call in turn.calls)
        turns.append(replace(turn, calls=calls))
    tools = [{**tool, "name": names[tool["name"]]} for tool in request.tools]
    return replace(request, conversation=Conversation(tuple(turns)), tools=tools)


def _renamed(conversation: SomeConversation, names: Mapping[str, str]) -> SomeConversation:
    return conversation.with_calls(lambda call: replace(call, name=names.get(call.name or "", call.name)))
