"""Logs to import, and ways to look at their drafts."""

import json

import pytest

from sturdy_action.audit import audit_suite
from sturdy_action.core import SturdyError
from sturdy_action.files import DiskTree, load_document
from sturdy_action.importers import import_transcript
from sturdy_action.suite import load_files

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}, "cents": {"type": "integer"}}}
REFUND = {"name": "refund", "description": "Refunds an order.", "parameters": SCHEMA}
ASK = {"role": "user", "content": "Where is order 007?"}


def calling(name, arguments, call_id="c1"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def saying(text):
    return {"role": "assistant", "content": text}


def user(text):
    return {"role": "user", "content": text}


def using(name, arguments, result, **marks):
    """A call and its result."""
    content = result if isinstance(result, str) else json.dumps(result)
    return [calling(name, arguments), {"role": "tool", "tool_call_id": "c1", "content": content, **marks}]


def on_lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def run(folder, log, tools=None, case_id=None, name="log.json", **flags):
    (folder / name).write_text(log if isinstance(log, str) else json.dumps(log, indent=1), encoding="utf-8")
    return import_transcript(DiskTree(folder), name, tools, case_id, **flags)


def drafted(folder, log, **flags):
    """The draft's cases, as they are written."""
    return load_document(run(folder, log, **flags).text, "draft.yaml").data["cases"]


def problems(folder, log, **flags):
    with pytest.raises(SturdyError) as caught:
        run(folder, log, **flags)
    return [str(problem) for problem in caught.value.problems]


def load_all(folder, text):
    (folder / "draft.yaml").write_text(text, encoding="utf-8")
    suite = load_files(DiskTree(folder), ["draft.yaml"])
    assert suite.problems == ()
    return suite.cases


def load(folder, text):
    (case,) = load_all(folder, text)
    return case


def audit_errors(case):
    return [finding.rule for finding in audit_suite([case]).errors]
