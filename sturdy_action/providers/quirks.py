"""Each hosted provider's oddities, with where they were read. None was tried on the real service."""

import re
from typing import Literal

from sturdy_action.core import Json, json_text
from sturdy_action.formats import ErrorBody

# What a case may hold that a self-hosted server takes, and a hosted one may not.
Oddity = Literal["unpaired", "ends_with_assistant", "late_system", "schema"]
# Why no later request can succeed.
DeadEnd = Literal["key", "quota", "responses_only", "no_tools"]


class Provider:
    """An error is shown to every provider, since a gateway passes others' errors on."""

    name: str
    # Patterns for its address and for the names of the models that it serves. Either is enough.
    address = models = "(?!)"
    # An error that asks for `amended` messages.
    demand = "(?!)"

    def serves(self, url: str, model: str) -> bool:
        return bool(re.search(self.address, url) or re.match(self.models, model))

    def refuses(self, model: str) -> tuple[Oddity, ...]:
        return ("unpaired",)

    def headers(self, url: str, key: str) -> dict[str, str]:
        return {}

    def amended(self, message: Json) -> Json:
        """An assistant's message for Chat Completions, with stand-ins for what only the model itself could give."""
        return message

    def dead_end(self, error: ErrorBody) -> DeadEnd | None:
        return None

    def wait_in(self, error: ErrorBody) -> float | None:
        return None


class Azure(Provider):
    name = "Azure OpenAI"
    address = r"/openai/deployments/|\.(openai|cognitiveservices)\.azure\.(com|us|cn)\b"

    def refuses(self, model: str) -> tuple[Oddity, ...]:
        return ("unpaired", "schema")

    def headers(self, url: str, key: str) -> dict[str, str]:
        """`lib/azure.py` in the `openai` package. An Entra ID token is a JWT, and stays a bearer token alone."""
        return {"api-key": key} if key and not key.startswith("eyJ") else {}


class OpenAi(Provider):
    name = "OpenAI"
    address, models = r"//api\.openai\.com\b", r"gpt-\d|o\d(-|$)"

    def refuses(self, model: str) -> tuple[Oddity, ...]:
        """The `openai` package's parameter docs. It does take a history that ends with the assistant."""
        return ("unpaired", "schema")

    def dead_end(self, error: ErrorBody) -> DeadEnd | None:
        """danny-avila/LibreChat#14231."""
        if re.search(r"(use|only supported in) /?v1/responses", error.message):
            return "responses_only"
        return "quota" if error.has_code("insufficient_quota", "billing_hard_limit_reached") else None


class Anthropic(Provider):
    name = "Anthropic"
    address, models = r"//api\.anthropic\.com\b", r"claude-"

    def refuses(self, model: str) -> tuple[Oddity, ...]:
        """anthropics/claude-code#44788. Models up to 4.5 go on with an assistant's last turn."""
        continues = re.search(r"claude-3|-4-([015](-|$)|\d{8})", model)
        return ("unpaired", "schema") if continues else ("unpaired", "schema", "ends_with_assistant")

    def dead_end(self, error: ErrorBody) -> DeadEnd | None:
        """These come as a 400."""
        is_spent = re.search(r"credit balance is too low|reached your specified.* usage limits", error.message)
        return "quota" if is_spent or error.has_code("billing_error") else None


class Gemini(Provider):
    name = "Gemini"
    address, models = r"//generativelanguage\.googleapis\.com\b", r"(models/)?gemini-"
    demand = r"missing a thought_signature"

    def amended(self, message: Json) -> Json:
        """Google's page on thought signatures gives this stand-in. Of calls made together, only the first is signed."""
        calls = message.get("tool_calls") or []
        if not calls or any(call.get("extra_content") for call in calls):
            return message
        signed = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
        return {**message, "tool_calls": [{**call, **signed} for call in calls]}

    def dead_end(self, error: ErrorBody) -> DeadEnd | None:
        """A bad key is a 400. A minute's limit and a day's have the same words, and differ in their `quotaId`."""
        if re.search(r"API key (not valid|expired)|pass a valid API key", error.message):
            return "key"
        is_spent = re.search(r"PerDayPer|limit: 0,", json_text(error.fields))
        return "quota" if is_spent and error.fields.get("status") == "RESOURCE_EXHAUSTED" else None

    def wait_in(self, error: ErrorBody) -> float | None:
        """`google.rpc.RetryInfo`, in whole seconds that are rounded down."""
        found = re.search(r'"retryDelay": "(\d+(?:\.\d+)?)s"', json_text(error.fields.get("details")))
        return float(found[1]) + 1 if found else None


class Mistral(Provider):
    """`mistral-common`'s validators. They also want the nine-character call ids that every provider is sent."""

    name = "Mistral"
    address, models = r"//[a-z]+\.mistral\.ai\b", r"(mistral|ministral|magistral|codestral|devstral).*-(latest|\d{4})$"

    def refuses(self, model: str) -> tuple[Oddity, ...]:
        return ("unpaired", "ends_with_assistant", "late_system")


class DeepSeek(Provider):
    name = "DeepSeek"
    address, models = r"//api\.deepseek\.com\b", r"deepseek-(v[4-9]|chat|reasoner)[\w.-]*$"
    demand = r"reasoning.content.{,40} must be passed back|Missing .reasoning_content"

    def amended(self, message: Json) -> Json:
        """NousResearch/hermes-agent#16021 and #17341: turns without calls need it too, and it may not be empty."""
        return {**message, "reasoning_content": message.get("reasoning_content") or " "}


class Groq(Provider):
    name = "Groq"
    address = r"//api\.groq\.com\b"

    def refuses(self, model: str) -> tuple[Oddity, ...]:
        return ()


class OpenRouter(Provider):
    """Its page on errors. It also puts errors inside a 200, and says 402 when credit is spent."""

    name = "OpenRouter"
    address = r"//openrouter\.ai\b"

    def refuses(self, model: str) -> tuple[Oddity, ...]:
        return ()


class Ollama(Provider):
    name = "Ollama"

    def dead_end(self, error: ErrorBody) -> DeadEnd | None:
        return "no_tools" if error.message.endswith("does not support tools") else None


PROVIDERS = tuple(each() for each in Provider.__subclasses__())


def provider_of(url: str, model: str) -> Provider | None:
    """None for a server of the user's own."""
    by_address = (each for each in PROVIDERS if each.serves(url, ""))
    return next(by_address, None) or next((each for each in PROVIDERS if each.serves("", model)), None)
