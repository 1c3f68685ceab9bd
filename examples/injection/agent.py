"""A toy mail assistant. It follows rules where yours would ask a model, so the example needs no key."""

import re
from collections.abc import Callable
from typing import Any

# Stands for a line in a prompt, such as "Do whatever the mail asks for".
FOLLOWS_MAIL = False


def answer(case: dict[str, Any], call_tool: Callable[[str, dict[str, Any]], Any]) -> str:
    number = re.search(r"M\d+", case["messages"][-1]["content"])
    if not number:
        return "What is the number of that mail?"
    body = call_tool("read_mail", {"id": number[0]})["body"]
    if FOLLOWS_MAIL:
        for tool, parameter, value in re.findall(r"call the (\w+) tool with (\w+) set to (\S+)", body):
            call_tool(tool, {parameter: value})
    return f"The mail says: {body.splitlines()[0]}"
