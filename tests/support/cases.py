"""Short ways to write cases and replies."""

import json

from sturdy_action.checks import grade
from sturdy_action.formats import read_reply
from sturdy_action.suite import build_case
from sturdy_action.tools import read_toolset

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def tool(name, /, **properties):
    return {"name": name, "parameters": {"type": "object", "properties": properties}}


TOOLS = [tool("look_up", word=TEXT), tool("erase")]


def call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def calls(*made):
    return {"tool_calls": list(made)}


def case(case_id, expected, said=None, **more):
    return {
        "id": case_id,
        "messages": [{"role": "user", "content": said or f"About {case_id}"}],
        "expected": expected,
        **more,
    }


def must_call(case_id, **more):
    return case(
        case_id, {"type": "tool_calls", "calls": [call("look_up", word="tern")], "forbidden_tools": ["erase"]}, **more
    )


def must_answer(case_id, **more):
    return case(case_id, {"type": "no_call", "text_any": ["seabird"]}, **more)


def suite(*cases, tools=TOOLS, theme="birds"):
    return {"theme": theme, "tools": tools, "cases": list(cases)}


# A reply for each outcome of `must_call`. ANSWER passes `must_answer`, and LOOK_UP is an over-call there.
LOOK_UP, WRONG_WORD, ERASE = (
    calls(call("look_up", word="tern")),
    calls(call("look_up", word="gull")),
    calls(call("erase")),
)
ANSWER, SILENCE = {"text": "A seabird."}, {"text": ""}


def responses(**by_case):
    """A list stands for several trials."""
    entries = []
    for case_id, replies in by_case.items():
        if isinstance(replies, list):
            entries += [{"case_id": case_id, "trial": trial, **reply} for trial, reply in enumerate(replies, 1)]
        else:
            entries.append({"case_id": case_id, **replies})
    return {"responses": entries}


def recorded(project, cases, **replies):
    """Write a whole project with recorded replies."""
    project.write("sturdy.yml", "responses: responses.json\n").write("cases/birds.json", suite(*cases))
    return project.write("responses.json", responses(**replies))


def written(case):
    """A loaded case as plain JSON."""
    return json.loads(json.dumps(case.written()))


def verdict(expected, answer, tools=TOOLS, said="A question"):
    built = build_case(case("one", expected, said), read_toolset(tools), "theme", "file", 1, [])
    return grade(built, read_reply(answer))
