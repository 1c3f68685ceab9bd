"""Turns a case into each API's request, and continues the conversation after a call."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from sturdy_action.replies import Reply
from sturdy_action.suite import Case, Message

Json = dict[str, Any]


class Names:
    """Tool names that model APIs accept, such as `math_hypot` for `math.hypot`, and the way back."""

    def __init__(self, case: Case) -> None:
        called = [call["name"] for message in case.messages for call in message.get("tool_calls", ())]
        names = list(dict.fromkeys([*case.tools.by_name, *called]))
        self.back = {name: name for name in names if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)}
        for name in [name for name in names if name not in self.back]:
            stem = re.sub(r"[^A-Za-z0-9_-]", "_", name)
            spellings = (stem[:64] if number == 1 else f"{stem[:58]}_{number}" for number in range(1, len(names) + 2))
            self.back[next(spelling for spelling in spellings if spelling not in self.back)] = name
        self.sent = {name: spelling for spelling, name in self.back.items()}


class Api:
    """OpenAI's Chat Completions. The others override what differs."""

    path = "/chat/completions"
    key_variable: str | None = "OPENAI_API_KEY"
    turns_key = "messages"

    def __init__(self, case: Case, model: str | None, system: str | None) -> None:
        self.case = case
        self.model = model
        self.names = Names(case)
        self.messages: list[Message] = [*([{"role": "system", "content": system}] if system else []), *case.messages]

    @classmethod
    def url(cls, endpoint: str) -> str:
        """Takes a host, a base URL or the full URL."""
        address, mark, query = endpoint.partition("?")
        address = address.rstrip("/")
        if not address.endswith(cls.path):
            address += ("/v1" if address.count("/") == 2 else "") + cls.path
        return address + mark + query

    @staticmethod
    def headers(key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def request(self) -> Json:
        tools = [self.tool({**each, "name": self.names.sent[each["name"]]}) for each in self.case.tools.definitions]
        return {"model": self.model, self.turns_key: self.turns(self.messages), **({"tools": tools} if tools else {})}

    def tool(self, definition: Json) -> Json:
        return {"type": "function", "function": definition}

    def turns(self, messages: Sequence[Message]) -> list[Json]:
        turns = []
        for message in messages:
            turn: Json = {key: message[key] for key in ("role", "content", "tool_call_id") if key in message}
            if "tool_calls" in message:
                calls = message["tool_calls"]
                turn["tool_calls"] = [{"id": c["id"], "type": "function", "function": self.function(c)} for c in calls]
                turn["content"] = message["content"] or None
            turns.append(turn)
        return turns

    def function(self, call: Json) -> Json:
        arguments = json.dumps(call["arguments"], ensure_ascii=False)
        return {"name": self.names.sent.get(call["name"], call["name"]), "arguments": arguments}

    def own_turn(self, response: Json) -> tuple[list[Json], list[str]]:
        """The model's turn as it came, since reasoning must go back unchanged, and the ids of its calls."""
        message = response["choices"][0]["message"]
        return [{key: value for key, value in message.items() if value is not None}], [
            call["id"] for call in message["tool_calls"]
        ]

    def follow_up(self, request: Json, response: Json, reply: Reply, results: list[str]) -> Json:
        """The next request: the last one, the model's turn, and a result for each of its calls."""
        earlier = request[self.turns_key]
        try:
            own, ids = self.own_turn(response)
        except (LookupError, TypeError, AttributeError):
            own, ids = [], []
        if len(ids) != len(results):  # a server that gives its calls no ids
            ids = [f"call_{len(earlier)}_{number}" for number in range(len(results))]
            calls = [{"id": i, "name": c.name, "arguments": c.arguments} for i, c in zip(ids, reply.calls, strict=True)]
            own = self.turns([{"role": "assistant", "content": reply.text, "tool_calls": calls}])
        answers = [
            {"role": "tool", "tool_name": call.name, "tool_call_id": call_id, "content": result}
            for call, call_id, result in zip(reply.calls, ids, results, strict=True)
        ]
        return {**request, self.turns_key: [*earlier, *own, *self.turns(answers)]}


class OpenAiResponses(Api):
    path = "/responses"
    turns_key = "input"

    def tool(self, definition: Json) -> Json:
        # Here `strict` is on unless turned off, and would make every optional argument required.
        return {"type": "function", "strict": False, **definition}

    def turns(self, messages: Sequence[Message]) -> list[Json]:
        items: list[Json] = []
        for message in messages:
            if message["role"] == "tool":
                output = {"call_id": message["tool_call_id"], "output": message["content"]}
                items.append({"type": "function_call_output", **output})
            elif message["content"] or "tool_calls" not in message:
                items.append({"type": "message", "role": message["role"], "content": message["content"]})
            for call in message.get("tool_calls", ()):
                items.append({"type": "function_call", "call_id": call["id"], **self.function(call)})
        return items

    def own_turn(self, response: Json) -> tuple[list[Json], list[str]]:
        return response["output"], [item["call_id"] for item in response["output"] if item["type"] == "function_call"]


class Anthropic(Api):
    path = "/messages"
    key_variable = "ANTHROPIC_API_KEY"

    @classmethod
    def url(cls, endpoint: str) -> str:
        # Anthropic's base URLs leave out the version, also behind a gateway's prefix.
        is_base = not re.search(r"/(v\d+|messages)/?(\?|$)", endpoint) and "?" not in endpoint
        return super().url(f"{endpoint.rstrip('/')}/v1" if is_base else endpoint)

    @staticmethod
    def headers(key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}

    def request(self) -> Json:
        system = "\n\n".join(message["content"] for message in self.messages if message["role"] == "system")
        return {**super().request(), "max_tokens": 4096, **({"system": system} if system else {})}

    def tool(self, definition: Json) -> Json:
        rest = {key: value for key, value in definition.items() if key != "parameters"}
        return {**rest, "input_schema": {"type": "object", **definition["parameters"]}}

    def turns(self, messages: Sequence[Message]) -> list[Json]:
        turns: list[Json] = []
        for message in messages:
            role, blocks = "assistant" if message["role"] == "assistant" else "user", self._blocks(message)
            if turns and turns[-1]["role"] == role:  # all results of one turn go in one message
                turns[-1]["content"] += blocks
            elif blocks:
                turns.append({"role": role, "content": blocks})
        return turns

    def _blocks(self, message: Message) -> list[Json]:
        if message["role"] == "tool":
            call_id = _plain_id(message["tool_call_id"])
            return [{"type": "tool_result", "tool_use_id": call_id, "content": message["content"]}]
        has_text = message["role"] != "system" and message["content"].strip()
        blocks = [{"type": "text", "text": message["content"]}] if has_text else []
        for call in message.get("tool_calls", ()):
            name = self.function(call)["name"]
            blocks.append({"type": "tool_use", "id": _plain_id(call["id"]), "name": name, "input": call["arguments"]})
        return blocks

    def own_turn(self, response: Json) -> tuple[list[Json], list[str]]:
        blocks = response["content"]
        return [{"role": "assistant", "content": blocks}], [each["id"] for each in blocks if each["type"] == "tool_use"]


def _plain_id(call_id: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", str(call_id))


class Http(Api):
    """The command protocol, by POST."""

    key_variable = None

    def __init__(self, case: Case, model: str | None, system: str | None) -> None:
        super().__init__(case, model, system)
        self.names.back = {}

    @classmethod
    def url(cls, endpoint: str) -> str:
        return endpoint

    def request(self) -> Json:
        return {**self.case.request(), "messages": self.messages, **({"model": self.model} if self.model else {})}

    def turns(self, messages: Sequence[Message]) -> list[Json]:
        return list(messages)

    def own_turn(self, response: Json) -> tuple[list[Json], list[str]]:
        return [], []


APIS: dict[str, type[Api]] = {"openai": Api, "openai-responses": OpenAiResponses, "anthropic": Anthropic, "http": Http}
