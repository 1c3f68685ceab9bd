"""An agent behind a URL: a model's API, or a service that speaks the command protocol."""

from __future__ import annotations

import json
from collections.abc import Mapping

from sturdy_action.core import SturdyError, add_secret
from sturdy_action.replies import Call, Reply, Tokens, read_reply
from sturdy_action.settings import Settings
from sturdy_action.suite import Case

from .apis import APIS, Api
from .contract import MissingKeyError
from .transport import NoAnswerError, Transport, UnauthorizedError


class EndpointAgent:
    def __init__(self, settings: Settings, system: str | None, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._system = system
        self._api = APIS[settings.api]
        if not settings.model and settings.api != "http":
            raise SturdyError("`endpoint` needs `model`. Name the model, or set `api: http` for an agent service.")
        self._key_variable = settings.api_key_env or self._api.key_variable
        if self._key_variable and not (self._key_variable.isidentifier() and _is_a_name(self._key_variable, environ)):
            add_secret(self._key_variable)
            raise SturdyError("`api-key-env` takes the name of a variable, such as `MY_KEY`, and not the key itself.")
        self._key = environ.get(self._key_variable or "", "").strip()
        add_secret(self._key)
        if settings.api_key_env and not self._key:
            raise self._missing_key()
        url, headers = self._api.url(settings.endpoint or ""), self._api.headers(self._key)
        self._transport = Transport(url, headers, settings.timeout, settings.retries, is_agent=settings.api == "http")

    def answer(self, case: Case) -> Reply:
        try:
            return self._converse(case, self._api(case, self._settings.model, self._system))
        except NoAnswerError as error:
            return Reply(failure=error.failure)
        except UnauthorizedError as error:
            if not self._key:
                raise self._missing_key() from None
            message = f"`{self._transport.shown_url}` refused the key in `{self._key_variable}` (HTTP 401: {error})."
            raise SturdyError(f"{message} Replace the key.") from None

    def _converse(self, case: Case, api: Api) -> Reply:
        """Models make dependent calls one at a time, so an ordered case feeds them each result."""
        wanted = len(case.expected["calls"]) if "ordered" in case.expected and case.wants_calls else 0
        merged = {**api.request(), **(self._settings.params or {})}
        request = {key: value for key, value in merged.items() if value is not None}
        whole = Reply(latency_ms=0)
        while True:
            response, seconds = self._transport.post(request)
            turn = read_reply(response, case.messages)
            turn.calls = tuple(
                call._replace(name=api.names.back.get(call.name or "", call.name)) for call in turn.calls
            )
            results = [_result(case, len(whole.calls) + number, call) for number, call in enumerate(turn.calls)]
            _extend(whole, turn, seconds)
            is_sound = turn.calls and not turn.failure and not any(call.flaw or call.hosted for call in turn.calls)
            if not is_sound or len(whole.calls) >= wanted:
                return whole
            request = api.follow_up(request, response, turn, results)

    def _missing_key(self) -> MissingKeyError:
        if not self._key_variable:
            return MissingKeyError("The endpoint wants a key. Name the variable that holds it in `api-key-env`.")
        return MissingKeyError(
            f"The endpoint needs a key, and `{self._key_variable}` is empty. Set it; in a workflow, with "
            f"`{self._key_variable}: ${{{{ secrets.{self._key_variable} }}}}` under the step's `env:`."
        )

    def close(self) -> None:
        self._transport.close()


def _is_a_name(text: str, environ: Mapping[str, str]) -> bool:
    """A key pasted by mistake must not be echoed as a missing variable's name."""
    return not text.startswith("INPUT_") and (text in environ or text.isupper() or len(text) < 24)


def _result(case: Case, position: int, call: Call) -> str:
    given, result = case.tool_results or {}, {"ok": True}
    if isinstance(given, dict):
        result = given.get(call.name or "", result)
    elif position < len(given):
        result = given[position]
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def _extend(whole: Reply, turn: Reply, seconds: float) -> None:
    if turn.adapted is not None or whole.adapted is not None:
        before, now = (each.calls if each.adapted is None else each.adapted for each in (whole, turn))
        whole.adapted = before + now
    whole.calls += turn.calls
    whole.text = "\n".join(filter(None, (whole.text, turn.text)))
    whole.failure = turn.failure
    whole.latency_ms = (whole.latency_ms or 0) + round(seconds * 1000)
    if turn.tokens:
        so_far = whole.tokens or Tokens(0, 0)
        whole.tokens = Tokens(so_far.input + turn.tokens.input, so_far.output + turn.tokens.output)
