"""A toy agent made of rules. Yours would ask a model here, and may return its response as it came."""

import re
from typing import Any


def call(name: str, **arguments: str) -> dict[str, Any]:
    return {"tool_calls": [{"name": name, "arguments": arguments}]}


def answer(case: dict[str, Any]) -> dict[str, Any]:
    """`case` has `id`, `messages` and `tools`."""
    last = case["messages"][-1]
    said = last["content"]
    if last["role"] == "tool":
        return {"text": f"The page's main point: {said.split('. ')[0]}."}
    if url := re.search(r"https://\S*\w", said):
        return call("fetch_page", url=url[0])
    if town := re.search(r"umbrella in (\w+)", said):
        return call("get_weather", town=town[1])
    if event := re.search(r"Add an? (.+) to my calendar on ([\d-]+)(?: at (\d\d:\d\d))?", said):
        title, date, start = event.groups()
        if start is None:
            return {"text": "What time does it start?"}
        return call("add_event", title=title, date=date, start=start)
    return {"text": "Glad to help."}
