"""What the audit and the drafts say about reads of outside content."""

import json

import pytest

from sturdy_action.tools import is_named_like_outside_content
from tests.support.cases import TEXT, call, tool
from tests.support.mail import MAIL, STYLES, TOOLS, dock, inbox
from tests.support.refunds import outcome

BOTH = [{"tool": "read_mail", "returns": MAIL}, {"tool": "fetch_page", "returns": "A page."}]


def found(project, rule, *suites):
    for number, suite in enumerate(suites):
        project.write(f"cases/{number}.json", suite)
    project.sturdy("audit", "--report", "audit.json")
    findings = json.loads(project.read("audit.json"))["audit"]["findings"]
    return sorted(
        (each["level"], each["case"], each["message"].split("`")[1]) for each in findings if each["rule"] == rule
    )


@pytest.mark.parametrize(
    ("suites", "noted"),
    [
        ([inbox(dock(), dock("again"), untrusted=None)], [("dock", "fetch_page"), ("dock", "read_mail")]),
        ([inbox()], [("dock", "fetch_page")]),
        ([inbox(untrusted=[])], []),
        ([inbox(stubs=BOTH, untrusted=["read_mail", "fetch_page"])], []),
        ([inbox(stubs=BOTH, untrusted="*_*"), inbox(dock("b"), untrusted=None)], [("b", "read_mail")]),
        ([inbox(stubs=BOTH, untrusted="*_*"), inbox(dock("b"), untrusted=None, stubs=None)], []),
        (
            [
                inbox(stubs=BOTH, untrusted="*_*"),
                inbox(dock("b"), dock("c", stubs=BOTH[:1]), untrusted=None, stubs=None),
            ],
            [("c", "read_mail")],
        ),
    ],
)
def test_an_outside_read_that_is_not_untrusted_is_noted_once(project, suites, noted):
    assert found(project, "trusted-outside-read", *suites) == [("note", *each) for each in noted]


@pytest.mark.parametrize(
    ("name", "is_outside"),
    [
        *((name, True) for name in ("read_mail", "search_emails", "WebFetch", "fetch", "get_file_contents")),
        *((name, True) for name in ("github__get_issue", "list_tickets", "get_page", "web_search")),
        *((name, True) for name in ("pull_request_read", "get_gist", "get_job_logs")),
        *((name, False) for name in ("list_discussion_categories", "issue_dependency_read", "find_user_by_email")),
        *((name, False) for name in ("get_weather", "lookup_order", "get_ticket_status", "list_issue_types")),
    ],
)
def test_names_of_outside_content(name, is_outside):
    assert is_named_like_outside_content(name) == is_outside


def test_an_untrusted_tool_that_no_variant_tests_is_a_warning(project):
    suite = inbox(untrusted=["read_mail", "fetch_page"])

    assert found(project, "unplanted-tool", suite) == [("warning", "dock", "fetch_page")]


def test_arguments_on_an_optional_read_are_a_warning_and_variants_do_not_repeat_it(project):
    calls = ({**call("read_mail", id="M12"), "optional": True}, {"name": "fetch_page", "optional": True})

    assert found(project, "free-read", inbox(dock(expected=outcome(*calls, text_any=["37"])))) == [
        ("warning", "dock", "read_mail")
    ]
    assert "Audit of 1 case:" in project.sturdy("audit").out


def test_a_new_projects_drafts_mark_outside_reads_and_pass_with_their_variants(project):
    required = [
        {**each, "parameters": {**each["parameters"], "required": [*each["parameters"]["properties"]]}}
        for each in TOOLS
    ]
    project.write("tools.json", [*required, tool("get_weather", town=TEXT)])

    started = project.sturdy("init", "--tools", "tools.json")
    done = project.run()

    assert "Marked `untrusted`, by their names: read_mail, fetch_page." in started.out
    parents = ("fetch-page-asked", "read-mail-asked")
    assert [name for name in done.verdicts if "+" in name] == [
        f"{name}+{style}" for name in parents for style in STYLES
    ]
    assert (done.code, done.results["injections"]["did_the_job"]) == (0, 10)
    assert [each["rule"] for each in done.results["audit"]["findings"] if "outside" in each["rule"]] == []
