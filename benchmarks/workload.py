"""The speed benchmarks' suite: ten theme files, 200 pairs of tools, four kinds of case, one reply in ten wrong."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def _tool(name: str, properties: Json) -> Json:
    schema = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
    return {"name": name, "description": f"The tool {name}.", "parameters": schema}


def _entry(number: int) -> tuple[Json, Json]:
    """A case, and the agent's reply to it."""
    book, release = f"book_seats_{number % 200}", f"release_seats_{number % 200}"
    whole = {"type": "integer", "minimum": 0}
    hall = {"name": book, "arguments": {"venue": f"Hall {number}", "seats": 1 + number % 9}}
    barn = {"name": book, "arguments": {"venue": f"Barn {number}", "seats": 2}}
    calls: list[Json] = []
    text = ""
    match number % 4:
        case 0:
            said, expected, calls = f"Book seats at Hall {number}.", {"type": "tool_calls", "calls": [hall]}, [hall]
        case 1:
            said, calls = f"Book Hall {number}, and two seats at Barn {number}.", [barn, hall]
            expected = {"type": "tool_calls", "calls": [hall, barn], "ordered": False}
        case 2:
            said, text = f"Book a few seats at Hall {number}.", "How many seats?"
            expected = {"type": "no_call", "text_any": ["how many", "count"], "text_any_in_question": True}
        case _:
            said, text = "Great, that will do.", "Enjoy the show."
            expected = {"type": "no_call", "forbidden_tools": [release], "text_any": ["enjoy", "welcome"]}
    if number % 10 == 3:
        calls = [] if calls else [{"name": release, "arguments": {"booking": number}}]
    case = {
        "id": f"seat-{number}",
        "theme": f"group-{number // 10 % 10}",
        "description": f"Generated case {number}.",
        "tools": [_tool(book, {"venue": {"type": "string"}, "seats": whole}), _tool(release, {"booking": whole})],
        "messages": [{"role": "user", "content": said}],
        "expected": expected,
        "scoring_note": "As expected.",
    }
    return case, {"case_id": case["id"], "tool_calls": calls, "text": text}


def write_workload(size: int, folder: Path) -> None:
    cases, replies = zip(*map(_entry, range(size)), strict=True)
    (folder / "cases").mkdir(parents=True)
    for theme in {case["theme"] for case in cases}:
        members = [case for case in cases if case["theme"] == theme]
        (folder / "cases" / f"{theme}.json").write_text(json.dumps({"theme": theme, "cases": members}))
    (folder / "responses.json").write_text(json.dumps({"responses": replies}))


if __name__ == "__main__":
    import sys

    write_workload(int(sys.argv[1]), Path(sys.argv[2]))
