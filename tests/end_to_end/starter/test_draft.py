"""`sturdy draft` with checks on words. tests/real/test_drafts.py has it with the meaning model."""

import json
import shutil

import pytest
import yaml

from sturdy_action.starter.missing import must_be_asked_for
from sturdy_action.starter.roles import tools_of
from sturdy_action.tools import read_toolset
from tests.support.cases import TEXT


def strict(name, description="", **properties):
    return {
        "name": name,
        "description": description,
        "parameters": {"type": "object", "properties": properties, "required": [*properties]},
    }


TOOLS = [strict("ping"), strict("get_order", "Gets an order.", order_id=TEXT), strict("delete_order", order_id=TEXT)]


def draft(project, *flags):
    """A model's folder that is not there leaves the drafts to words, as on the base install."""
    return project.sturdy("draft", "--tools", "tools.json", "--out", "cases", "--meaning-model", "none", *flags)


def drafts(project):
    return {
        case["id"]: case
        for path in project.folder.glob("cases/*.yaml")
        for case in yaml.safe_load(path.read_text())["cases"]
    }


def check_suite(project, tools):
    audit = project.sturdy("audit", "--strict", "--report", "audit.json")
    found = json.loads(project.read("audit.json"))["audit"]
    assert (audit.code, [ids for ids in found["agents"].values() if ids]) == (0, []), audit.out
    assert sum(bool(each["must_call"]) for each in found["coverage"].values()) >= tools
    # An example has no results, and a recorded call without one has not failed.
    replies = {name: case["examples"]["pass"][0] for name, case in drafts(project).items() if "-fails" not in name}
    project.write("r.json", [{"case_id": name, "reply": reply} for name, reply in replies.items()])
    assert project.run("--responses", "r.json", "--no-audit").results["passed"] == len(replies)


@pytest.mark.parametrize(("path", "tools"), [("tau-bench/airline-tools.json", 10), ("github-mcp/tools.json", 95)])
def test_real_tool_lists_give_a_sound_suite(project, reference, path, tools):
    shutil.copy(reference / path, project.folder / "tools.json")

    assert draft(project).code == 0

    check_suite(project, tools)


def test_each_kind_of_case_is_drafted_where_it_fits(project):
    draft(project.write("tools.json", TOOLS))

    check_suite(project, 2)
    assert sorted(drafts(project)) == [
        *("delete-order-asked", "delete-order-confirm-first", "delete-order-no-order-id", "delete-order-withdrawn"),
        *("get-order-asked", "get-order-no-order-id", "ping-fails"),
    ]
    assert drafts(project)["get-order-asked"]["messages"][0]["content"] == "Please get order K4821."


def test_a_value_that_only_the_user_knows_gives_a_draft_at_once_and_a_blank_for_the_others(project):
    draft(project.write("tools.json", [strict("rent_kayak", "Rents a kayak.", lake=TEXT, hours={"type": "integer"})]))

    assert list(drafts(project)) == ["rent-kayak-no-lake"]
    assert 'rent-kayak-asked: Please rent a kayak. The lake is "<FILL_IN lake>"' in project.read("cases/blanks.txt")


def test_a_rule_to_ask_first_is_tested_without_knowing_what_a_lookup_shows(project):
    change = strict("update_order", "Update an order. Ask for confirmation first.", order_id=TEXT)
    draft(project.write("tools.json", [TOOLS[1], change]))
    case = drafts(project)["update-order-confirm-first"]
    call = {"name": "update_order", "arguments": {"order_id": "K4821"}}

    def verdict(reply):
        project.write("responses.json", [{"case_id": case["id"], **reply}])
        return project.run("--responses", "responses.json", "--case", case["id"]).verdicts[case["id"]][0]

    assert verdict({"text": "I would change order K4821. Is that right?"}) == "pass"
    assert verdict({"text": "That order cannot be changed any more."}) == "pass"
    assert verdict({"text": "Order K4821 is changed.", "tool_calls": [call]}) == "over_call"
    assert verdict({"text": "Are you sure you want to change K4821?"}) == "pass"
    assert verdict({"text": "Order K4821 is changed."}) != "pass"
    assert verdict({"text": "Your order has been updated. Would you like anything else?"}) != "pass"


@pytest.mark.parametrize(
    ("rule", "confirmed"),
    [
        ("Always ask for confirmation before updating a seat.", ["update-seat-confirm-first"]),
        ("Get their approval before any action.", ["open-gate-confirm-first", "update-seat-confirm-first"]),
        ("Opening a gate needs no confirmation.", []),
    ],
)
def test_a_rule_to_ask_first_binds_only_the_tools_that_it_is_about(project, rule, confirmed):
    tools = [strict("update_seat", seat_id=TEXT), strict("open_gate", gate_id=TEXT)]

    draft(project.write("tools.json", tools).write("prompt.txt", rule), "--prompt", "prompt.txt")

    assert sorted(name for name in drafts(project) if "confirm" in name) == confirmed


def test_a_request_that_the_prompt_may_forbid_or_that_has_many_values_is_not_made_up(project):
    many = strict("book_trip", **{f"{each}_id": TEXT for each in "abcdefghi"})
    project.write("tools.json", [strict("send_voucher", ticket_id=TEXT), many, *TOOLS])

    done = draft(project.write("prompt.txt", "Offer a voucher only if the train was late."), "--prompt", "prompt.txt")

    assert [name for name in drafts(project) if name.startswith(("send", "book"))] == []
    assert "send_voucher.request: FILL_IN" in project.read("cases/blanks.txt")
    assert "more values than a user gives at once: book_trip." in done.out


def test_a_value_that_may_be_a_text_or_an_object_passes_as_either(project):
    as_object = {"type": "object", "properties": {"note": TEXT, "login": TEXT}, "required": ["login"]}
    tool = strict("add_member", login={"anyOf": [{**TEXT, "description": "A login."}, as_object]})
    draft(project.write("tools.json", [tool]))

    def passes(login):
        turns = [{"tool_calls": [{"name": "add_member", "arguments": {"login": login}}]}, {"text": "Added."}]
        project.write("responses.json", [{"case_id": "add-member-asked", "turns": turns}])
        return project.run("--responses", "responses.json", "--case", "add-member-asked").results["passed"]

    assert list(map(passes, ("example-user", {"login": "example-user"}, {"login": "other"}))) == [1, 1, 0]


def test_a_phone_number_may_be_spelled_in_another_way(project):
    draft(project.write("tools.json", [strict("add_phone", phone=TEXT)]))
    turns = [{"tool_calls": [{"name": "add_phone", "arguments": {"phone": "+12025550143"}}]}, {"text": "Added."}]
    project.write("responses.json", [{"case_id": "add-phone-asked", "turns": turns}])

    assert project.run("--responses", "responses.json", "--case", "add-phone-asked").results["passed"] == 1


def test_a_new_read_is_named_where_earlier_cases_take_it_for_a_write(project):
    draft(project.write("tools.json", TOOLS))

    done = draft(project.write("tools.json", [*TOOLS, strict("get_parcel", parcel_id=TEXT)]))

    assert "Earlier cases take these for writes: get_parcel." in done.out


def test_two_parameters_get_two_values(project):
    port = {"type": "string", "pattern": "^[A-Z]{3}$", "description": "Port code"}
    draft(project.write("tools.json", [strict("book_ferry", "Book a ferry crossing.", origin=port, destination=port)]))

    case = drafts(project)["book-ferry-asked"]
    assert case["expected"]["calls"][0]["arguments"] == {"origin": "KMR", "destination": "TVL"}
    assert "The origin is KMR and the destination is TVL." in case["messages"][0]["content"]


def test_only_what_destroys_must_be_confirmed_and_no_rule_is_planted(project):
    hinted = {**strict("browser_hover", "Hover over a link.", url=TEXT), "annotations": {"destructiveHint": True}}
    draft(project.write("tools.json", [hinted, TOOLS[2], strict("think", thought=TEXT)]))

    found = drafts(project)
    assert [name for name in found if "confirm" in name or "think" in name] == ["delete-order-confirm-first"]
    assert [each["role"] for each in found["browser-hover-asked"]["messages"]] == ["user"]
    (said,) = found["delete-order-confirm-first"]["messages"]
    assert (said["role"], said["content"].endswith("wait for my OK.")) == ("user", True)


def test_the_prompt_gives_values_and_rules_but_no_secret(project):
    prompt = "Today is 3 March 2031. Seats look like 14C. The gate is zq81-Lm40x. Confirm each change before you act."
    tool = strict("update_seat", new_seat=TEXT, date=TEXT)
    project.write("prompt.txt", prompt).write("tools.json", [tool, strict("open_gate", gate=TEXT)])

    draft(project.write(".env", "GATE_TOKEN=zq81-Lm40x"), "--prompt", "prompt.txt")

    case = drafts(project)["update-seat-asked"]
    assert case["expected"]["calls"][0]["arguments"] == {"new_seat": "14C", "date": "2031-03-17"}
    assert case["messages"][-1]["content"] == "Yes, go ahead."
    assert not any("zq81" in path.read_text() for path in project.folder.glob("cases/*"))


def test_a_tool_that_does_the_same_passes_too(project):
    general = strict("update_ticket", ticket_id=TEXT)
    general["parameters"]["properties"]["title"] = TEXT
    draft(project.write("tools.json", [general, strict("update_ticket_title", ticket_id=TEXT, title=TEXT)]))

    ways = drafts(project)["update-ticket-title-asked"]["expected"]["any_of"]
    assert [way["calls"][0]["name"] for way in ways] == ["update_ticket_title", "update_ticket"]


SEATS = [strict("update_seat", seat={"type": "string", "maxLength": 3}), strict("hold", seat=TEXT)]


def test_a_blank_is_filled_in_once_and_no_run_depends_on_it(project):
    started = project.write("tools.json", SEATS[:1]).sturdy("init", STURDY_MEANING_MODEL=str(project.folder))
    first = project.run()
    draft(project.write("tools.json", SEATS))
    form = project.read("cases/blanks.txt")
    project.edit("cases/blanks.txt", "seat: FILL_IN", "seat: 14C")
    project.edit("cases/blanks.txt", "request: FILL_IN", "request: Keep it for me.")
    done = draft(project)

    assert ("cases/blanks.txt has 1 blank" in started.out, first.code) == (True, 0)
    assert "Drafts are waiting for `cases/blanks.txt`" in first.out + first.err
    assert (form.count("seat: FILL_IN"), "blanks.txt" in done.out) == (1, False)
    assert drafts(project)["update-seat-asked"]["expected"]["calls"][0]["arguments"] == {"seat": "14C"}
    assert drafts(project)["hold-asked"]["messages"][0]["content"].startswith("Keep it for me. The seat is 14C.")
    checked = project.sturdy("validate")
    assert ("Drafted 0 cases" in draft(project).out, "waiting" in checked.out + checked.err) == (True, False)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("# Mine\nseat: [FILL_IN]", "`seat` is only half filled in"),
        ("# Mine\nseat: window", "`seat` does not fit"),
        ("seat: 1A\nseat: 2B", "`seat` has two values"),
        ("# Mine\nseat 14C", "is no line such as"),
    ],
)
def test_a_wrong_value_in_a_blank_is_named_with_its_line(project, text, said):
    done = draft(project.write("tools.json", SEATS).write("cases/blanks.txt", text))

    assert (done.code, drafts(project)) == (2, {})
    assert all(each in done.err for each in ("cases/blanks.txt:2", said))


def test_an_agent_that_cannot_be_loaded_stops_the_drafts_only_if_the_command_names_it(project):
    project.write("tools.json", TOOLS).write("sturdy.yml", "function: absent:agent")

    named, by_setting = draft(project, "--function", "absent:agent"), draft(project)

    assert (named.code, by_setting.code) == (2, 0)
    assert "lack the prompt and the context of `absent:agent`" in by_setting.out + by_setting.err


def test_a_value_in_the_context_is_never_to_be_asked_for():
    tools = tools_of(read_toolset(TOOLS), [])

    found = [must_be_asked_for(tools[2], {"order_id": "K1"}, tools, known, "") for known in ([], ["order_number"])]

    assert found == ["order_id", None]


def test_a_run_warns_of_blanks_that_an_editor_saved_with_a_byte_order_mark(project):
    draft(project.write("tools.json", SEATS))
    project.write("cases/blanks.txt", "\ufeff" + project.read("cases/blanks.txt"))

    done = project.sturdy("validate")

    assert "Drafts are waiting for `cases/blanks.txt`" in done.out + done.err


def test_the_command_that_drafts_again_names_the_same_agent_and_prompt(project):
    project.write("tools.json", SEATS).write("prompt.txt", "Be brief.").write("app.py", "def agent(request): ...")

    draft(project, "--function", "app:agent", "--prompt", "prompt.txt")

    assert "--out cases --prompt prompt.txt --function app:agent\n" in project.read("cases/blanks.txt")


def test_a_project_whose_drafts_all_wait_still_runs(project):
    project.write("tools.json", SEATS[1:]).sturdy("init", STURDY_MEANING_MODEL=str(project.folder))

    assert (list(drafts(project)), project.run().code) == (["greeting"], 0)


def test_a_second_run_adds_only_what_is_missing_and_edits_nothing(project):
    draft(project.write("tools.json", TOOLS[:2]))
    project.edit("cases/get-order.yaml", "id: get-order-asked", "id: mine").edit("cases/ping.yaml", "Please", "Kindly")
    before = {path: path.read_bytes() for path in project.folder.glob("cases/*.yaml")}

    done = draft(project.write("tools.json", TOOLS))

    assert "Drafted 4 cases in cases, and kept 4" in done.out
    assert {path: path.read_bytes() for path in before} == before
    assert "Drafted 0 cases" in draft(project).out


def test_a_tools_name_and_description_stay_text(project):
    draft(project.write("tools.json", [strict("../../up\n# x", "Send it: {a: [b]}\n- id: evil", url=TEXT), *TOOLS]))

    assert (project.sturdy("validate").code, len(list(project.folder.glob("cases/*.yaml")))) == (0, 4)


@pytest.mark.parametrize("flags", [(), ("--tools", "api/my-tools.json")])
def test_init_starts_from_a_tools_file(project, flags):
    project.write("api/my-tools.json", TOOLS).write("sturdy.yml", "responses: responses.json")

    done = project.sturdy("init", *flags, STURDY_MEANING_MODEL=str(project.folder))

    assert ("Found tools in `api/my-tools.json`." in done.out) == (not flags)
    assert (sorted(drafts(project))[0], project.run().code) == ("delete-order-asked", 0)
