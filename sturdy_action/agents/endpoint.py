"""An agent behind a URL: a model's API, or a service that speaks the command protocol."""

import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from sturdy_action.core import Json, SturdyError, show
from sturdy_action.core.progress import Progress
from sturdy_action.files import Tree
from sturdy_action.formats import APIS, UnknownShapeError, is_provider_reply, read_reply
from sturdy_action.formats.providers import PROVIDERS, Provider, provider_of, result_in
from sturdy_action.model import Message, Request, Transcript, failed
from sturdy_action.providers.credentials import Credentials
from sturdy_action.providers.errors import Refusal, cure_for
from sturdy_action.providers.transport import NoAnswerError, Transport
from sturdy_action.settings import Settings, system_prompt
from sturdy_action.trial import Toolbox

from .call_ids import with_plain_ids
from .contract import Agent
from .tool_names import ToolNames


class EndpointAgent(Agent):
    stops_at_each_call = True

    def __init__(self, settings: Settings, tree: Tree, environ: Mapping[str, str], progress: Progress) -> None:
        self._settings, self._tree, self._progress = settings, tree, progress
        self._system = system_prompt(tree, settings)
        self._api = api = APIS[settings.api]
        if not settings.model and api.is_model:
            raise SturdyError("`endpoint` needs `model`. Name the model, or set `api: http` for an agent service.")
        self._credentials = credentials = Credentials(settings, api, environ)
        url, key = api.url(settings.endpoint or ""), credentials.key
        self._provider = provider_of(url, settings.model or "") or Provider()
        headers = {**api.headers(key), **self._provider.headers(url, key), **credentials.headers}
        self._transport = Transport(url, headers, settings, progress.waiting, api.is_model)

    def run(self, request: Request, toolbox: Toolbox) -> Transcript:
        return self.ask(request)

    def ask(self, request: Request) -> Transcript:
        names = ToolNames(request, restricted=self._api.is_model)
        try:
            answer, seconds = self._post(names.sent(self._as_sent(request)))
        except NoAnswerError as error:
            return Transcript(failure=error.failure)
        transcript = self._refused(answer, request) if isinstance(answer, Refusal) else self._read(answer, request)
        turns, model = tuple(map(names.received, transcript.turns)), self._settings.model or transcript.model
        return replace(transcript, turns=turns, latency_ms=round(seconds * 1000), model=model)

    def _as_sent(self, request: Request) -> Request:
        told = [self._system] if self._system else []
        if request.context is not None and self._api.is_model:  # a model has no other place for it
            told.append(f"Context: {json.dumps(request.context, ensure_ascii=False)}")
        if told:
            request = replace(request, messages=(Message("system", "\n\n".join(told)), *request.messages))
        return with_plain_ids(request) if self._api.is_model else request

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
        body = {"model": self._settings.model, **self._api.body(request)}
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
        with contextlib.suppress(LookupError, TypeError, AttributeError):  # it spoke another format
            self._api.add_call_ids(answer)
        transcript = read_reply(answer, request.messages)
        if self._api.is_model and not (transcript.turns or transcript.failure or is_known):
            message = f"the endpoint answered {show(answer)}, which holds no message. Check `endpoint` and `api`."
            return failed("unknown_format", message)
        turns = list(transcript.turns)
        with contextlib.suppress(LookupError, TypeError, AttributeError, UnknownShapeError):
            turns[-1] = replace(turns[-1], native=tuple(self._api.native_turn(answer)))
        return replace(transcript, turns=tuple(turns))

    def close(self) -> None:
        self._transport.close()
