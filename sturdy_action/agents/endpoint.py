"""An agent behind a URL: a model's API, or a service that speaks the command protocol."""

import contextlib
import json
from collections.abc import Mapping

from msgspec.structs import replace

from sturdy_action.core import SturdyError, add_secret, show
from sturdy_action.formats import APIS, UnknownShapeError, is_provider_reply, read_reply
from sturdy_action.model import Message, Request, Transcript, failed
from sturdy_action.settings import Settings
from sturdy_action.stubs import Toolbox

from .contract import Agent, MissingKeyError
from .tool_names import ToolNames
from .transport import NoAnswerError, Transport, UnauthorizedError


class EndpointAgent(Agent):
    stops_at_each_call = True

    def __init__(self, settings: Settings, system: str | None, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._system = (Message("system", system),) if system else ()
        self._api = api = APIS[settings.api]
        if not settings.model and api.is_model:
            raise SturdyError("`endpoint` needs `model`. Name the model, or set `api: http` for an agent service.")
        self._key_variable = settings.api_key_env or api.key_variable
        if self._key_variable and not (self._key_variable.isidentifier() and _is_a_name(self._key_variable, environ)):
            add_secret(self._key_variable)
            raise SturdyError("`api-key-env` takes the name of a variable, such as `MY_KEY`, and not the key itself.")
        self._key = environ.get(self._key_variable or "", "").strip()
        add_secret(self._key)
        if settings.api_key_env and not self._key:
            raise self._missing_key()
        url, headers = api.url(settings.endpoint or ""), api.headers(self._key)
        self._transport = Transport(url, headers, settings.timeout, settings.retries, is_agent=not api.is_model)

    def run(self, request: Request, toolbox: Toolbox) -> Transcript:
        names = ToolNames(request, restricted=self._api.is_model)
        system = self._system
        if request.context is not None and self._api.is_model:  # a model has no other place for it
            told = f"Context: {json.dumps(request.context, ensure_ascii=False)}"
            system = (Message("system", "\n\n".join([*(each.content for each in system), told])),)
        sent = names.sent(replace(request, messages=system + request.messages))
        body = {"model": self._settings.model, **self._api.body(sent), **(self._settings.params or {})}
        try:
            response, seconds = self._transport.post({key: value for key, value in body.items() if value is not None})
        except NoAnswerError as error:
            return Transcript(failure=error.failure)
        except UnauthorizedError as error:
            if not self._key:
                raise self._missing_key() from None
            message = f"`{self._transport.shown_url}` refused the key in `{self._key_variable}` (HTTP 401: {error})."
            raise SturdyError(f"{message} Replace the key.") from None
        transcript = read_reply(response, request.messages)
        is_known = isinstance(response, dict) and is_provider_reply(response)
        if self._api.is_model and not (transcript.turns or transcript.failure or is_known):
            message = f"the endpoint answered {show(response)}, which holds no message. Check `endpoint` and `api`."
            return failed("unknown_format", message)
        turns = list(map(names.received, transcript.turns))
        with contextlib.suppress(LookupError, TypeError, AttributeError, UnknownShapeError):  # it spoke another format
            turns[-1] = replace(turns[-1], native=tuple(self._api.native_turn(response)))
        return replace(transcript, turns=tuple(turns), latency_ms=round(seconds * 1000))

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
