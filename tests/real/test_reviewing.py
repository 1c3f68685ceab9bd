"""What a reviewer does with a report, in real browsers: find the fault, find cases, and pass a link on."""

import gzip
import json

import pytest

from tests.support.cases import ANSWER, ERASE, LOOK_UP, TEXT, call, case, must_answer, must_call, recorded, suite, tool
from tests.support.project import Project
from tests.support.refunds import outcome, turns, user

from .browser import elsewhere, opened, report
from .pictures import as_on_github

pytestmark = [pytest.mark.real, pytest.mark.every_core]

SHOWN_IDS = "#list > .case > summary .id"
OPEN = ".case[open]"

LEGS = {"type": "array", "items": {"type": "object", "properties": {"day": TEXT, "seat": TEXT}}}
FERRY_TOOLS = [
    tool("timetable", port=TEXT),
    tool("book", name=TEXT, legs=LEGS),
    tool("cancel", ticket=TEXT),
    tool("weather"),
    tool("lost_property"),
]
LOOK = call("timetable", port="Oban")
BOOK = call("book", name="Ash", legs=[{"day": "Mon", "seat": "1A"}, {"day": "Fri", "seat": "2B"}])
MISBOOK = call("book", name="Elm", legs=[{"day": "Tue", "seat": "1A"}, {"day": "Fri", "seat": "9Z"}])
CANCEL, OTHER_CANCEL = call("cancel", ticket="T1"), call("cancel", ticket="T2")
GOODBYE = ["That is all done.", user("Thanks, goodbye.")]
SMALL_TALK = [each for n in range(30) for each in (f"Question {n}?", user(f"Answer {n}."))]
PROMPT = "def prompt():\n    rules = ['Be brief.']\n    rules.append('Book only after a yes.')\n    return rules\n"
# For each case: what it expects, what the agent did on the base, and what it does now.
FERRY = {
    "wrong-legs": ([BOOK], [*SMALL_TALK, BOOK, *GOODBYE], [*SMALL_TALK, MISBOOK, *GOODBYE]),
    "never-books": ([BOOK], [LOOK, BOOK, *GOODBYE], [LOOK, *GOODBYE]),
    "one-of-two": ([CANCEL, OTHER_CANCEL], [CANCEL, OTHER_CANCEL, "Both."], ["Let me see.", CANCEL]),
    "both-wrong": ([CANCEL], [OTHER_CANCEL, "Done."], [OTHER_CANCEL, "Done, too."]),
    "mended": ([CANCEL], [LOOK, OTHER_CANCEL, "Done."], [CANCEL, "Done."]),
    "excused": ([CANCEL], [CANCEL, "Done."], ["I would rather ask first."]),
    "fine": ([CANCEL], [CANCEL, "Done."], [CANCEL, "Done."]),
}


@pytest.fixture(scope="module")
def ferry(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("ferry") / "project")
    cases = [case(name, outcome(*expected)) for name, (expected, _, _) in FERRY.items()]

    def write(side):
        recorded(project, [], **{name: [turns(*each[side])] * 5 for name, each in FERRY.items()})
        written = {**suite(*cases, tools=FERRY_TOOLS), "read_only": ["timetable", "weather", "lost_property"]}
        return project.write("cases/birds.json", written).append("sturdy.yml", "watch: prompt.py\n")

    write(1).write("prompt.py", PROMPT).branch_off()
    write(2).edit("prompt.py", "only after a yes", "at once")
    project.append("sturdy.yml", "accept: [{case: excused, reason: The harbour master wants a question first}]")
    return report(project, "--base", "main", "--report", "../comment.md")


def is_in_view(locator):
    box = locator.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= 900


@pytest.mark.parametrize(
    ("name", "heading", "missing"),
    [
        ("never-books", "did not call when it should have", 'book(name="Ash", legs=[{"day": "Mon"'),
        ("one-of-two", "left out a call", 'cancel(ticket="T2")'),
    ],
)
def test_a_missing_call_is_named_and_no_good_line_is_blamed(browser, ferry, name, heading, missing):
    with opened(browser, ferry, f"#case={name}") as page:
        assert page.locator(f"{OPEN} .wrong .label").all_inner_texts() == ["missing"]
        assert page.inner_text(f"{OPEN} .wrong .text").startswith(missing)
        assert page.inner_text(f"{OPEN} .faults h3") == f"Here: ✗ {heading}"


def test_every_wrong_argument_is_named_at_the_top_and_marked_in_a_call_that_a_button_goes_to(browser, ferry):
    with opened(browser, ferry, "#case=wrong-legs") as page:
        reasons, wrong = page.locator(f"{OPEN} .faults li"), page.locator(f"{OPEN} .wrong")
        assert [line.split(":")[0] for line in reasons.locator(".text").inner_text().splitlines()] == [
            "book.name",
            "book.legs[0].day",
            "book.legs[1].seat",
        ]
        assert (is_in_view(reasons), is_in_view(wrong)) == (True, False)

        page.get_by_role("button", name="Go to the call").click()

        assert is_in_view(wrong)
        assert wrong.evaluate("(line) => line === document.activeElement")
        assert wrong.locator("mark").all_inner_texts() == ['"Elm"', '"Tue"', '"9Z"']


def test_a_fault_has_its_side_and_only_this_runs_is_red(browser, ferry):
    with opened(browser, ferry, "#case=both-wrong") as page:
        shared = page.locator(f"{OPEN} .timeline > .wrong")
        assert shared.locator("strong").all_text_contents() == ["✗ Here: ", "✗ main: "]
    with opened(browser, ferry, "#case=mended") as page:
        assert page.locator(f"{OPEN} .wrong").count() == 0
        assert page.locator(f"{OPEN} .wrong-on-base strong").all_text_contents() == ["✗ main: "]


def test_checks_are_in_words(browser, ferry):
    with opened(browser, ferry, "#case=one-of-two") as page:
        assert page.locator(f"{OPEN} section:last-child .checks li > span.text").all_inner_texts() == [
            "it answers, and makes no other change",
            'it calls cancel(ticket="T1");\nit calls cancel(ticket="T2")',
        ]


def test_the_failing_cases_in_which_this_run_called_a_tool_are_found_in_one_pass_and_cleared(browser, ferry):
    with opened(browser, ferry) as page:
        page.select_option("#direction", label="Any failure (5)")
        page.select_option("#tool", "book")
        assert page.locator(SHOWN_IDS).all_inner_texts() == ["wrong-legs"]  # `never-books` only expects it

        page.get_by_role("button", name="Clear").click()

        assert (page.inner_text("#count"), page.input_value("#tool")) == ("7 cases", "")


def test_after_another_page_and_back_the_filters_and_the_list_agree(browser, ferry):
    elsewhere(ferry).write_text("<!doctype html><meta charset=utf-8><link rel=icon href=data:,><p>Elsewhere")
    with opened(browser, ferry) as page:
        page.select_option("#tool", "cancel")
        page.fill("#search", "done")
        before = page.locator(SHOWN_IDS).all_inner_texts()
        # Later, since a script that leaves its page cannot return.
        page.evaluate("(address) => { setTimeout(() => location.assign(address), 100) }", elsewhere(ferry).as_uri())
        page.get_by_text("Elsewhere").wait_for()

        page.evaluate("() => { setTimeout(() => history.back(), 100) }")

        page.locator("#count", has_text="3 cases found").wait_for()
        assert (page.input_value("#tool"), page.input_value("#search")) == ("cancel", "done")
        assert page.locator(SHOWN_IDS).all_inner_texts() == before


@pytest.mark.parametrize(
    ("fragment", "message", "shown"),
    [
        ("#case=vanished", "This report has no case vanished.", []),
        ("#case=%zz", "This report has no case %zz.", []),
        ("#case=old", "old is now new.", ["new"]),
        ("#case=gone", "This change removes gone.", ["gone"]),
        ("#case=new&trial=9", "This case has no trial 9", ["new"]),
        ("#tool=fly", "No case in this report has the tool fly", []),
    ],
)
def test_a_link_to_what_is_gone_says_so(browser, project, fragment, message, shown):
    recorded(project, [must_answer("gone"), must_call("old", said="Tern?")], gone=ANSWER, old=LOOK_UP).branch_off()
    recorded(project, [must_call("new", said="Tern?")], new=ERASE)

    with opened(browser, report(project, "--base", "main"), fragment) as page:
        assert page.inner_text("#notice").startswith(message)
        assert is_in_view(page.locator("#notice"))
        assert page.locator(f"{OPEN} .id").all_inner_texts() == shown


def test_a_copied_link_keeps_the_trial_and_the_page_stays(browser, ferry):
    pressed = ["Trial 2 ✓ passed", "Trial 5 ✗ failed"]
    with opened(browser, ferry, "#case=wrong-legs") as page:
        for side, trial in (("main", "Trial 2"), ("Here", "Trial 5")):
            page.get_by_role("group", name=f"Trials: {side}").get_by_role("button", name=trial).click()
        link = page.locator(OPEN).get_by_text("Link to this case")
        link.scroll_into_view_if_needed()
        position = page.evaluate("scrollY")

        link.click()

        assert (page.evaluate("scrollY"), page.locator("[aria-pressed=true]").all_inner_texts()) == (position, pressed)
        fragment = page.evaluate("location.hash")
        assert fragment == link.get_attribute("href") == "#case=wrong-legs&trial=5&base-trial=2"
    with opened(browser, ferry, fragment) as page:
        assert page.locator("[aria-pressed=true]").all_inner_texts() == pressed


@pytest.mark.parametrize(
    ("words", "ids", "hit"),
    [
        ("REGRESSED", {"wrong-legs", "never-books", "one-of-two", "excused"}, "regressed"),
        ("harbour", {"excused"}, "harbour"),
        ("legs[1].seat", {"wrong-legs"}, "legs[1].seat"),
    ],
)
def test_search_finds_changes_and_reasons_and_marks_its_hits(browser, ferry, words, ids, hit):
    with opened(browser, ferry) as page:
        page.fill("#search", words)

        assert set(page.locator(SHOWN_IDS).all_inner_texts()) == ids
        assert page.locator("summary mark.hit").all_inner_texts() == [hit] * len(ids)


def test_the_tools_with_no_case_are_named_before_any_finding(browser, ferry):
    with opened(browser, ferry) as page:
        named = page.locator("p", has_text="No case tests")
        assert named.inner_text() == "No case tests 3 tools: timetable, weather, lost_property"
        assert named.bounding_box()["y"] < page.locator("h2", has_text="Audit").bounding_box()["y"]
        assert page.locator(".grid").first.locator("td:first-child").all_inner_texts()[:3] == [
            "timetable",
            "weather",
            "lost_property",
        ]


def test_the_first_screen_of_the_page_and_the_comment_has_the_case_its_call_and_the_diff(browser, ferry):
    comment = ferry.with_name("comment.html")
    comment.write_text(as_on_github(ferry.with_name("comment.md").read_text("utf-8")), "utf-8")

    for file, fault, diff in ((ferry, ".fault", ".diff"), (comment, ".pl-md", "pre:has(del)")):
        with opened(browser, file, width=900) as page:
            parts = [page.locator(each).first for each in ("strong:has(code)", fault, "summary", diff)]
            name, call_made, others, lines = (part.inner_text() for part in parts)
            assert (name, others) == ("wrong-legs", "2 more: never-books, one-of-two")
            assert 'book(name="Elm"' in call_made
            assert "    return rules" in lines.splitlines()[-1]
            assert [page.inner_text(each) for each in ("del", "ins")] == ["only after a yes", "at once"]
            assert all(map(is_in_view, parts))
            assert parts[-1].bounding_box()["y"] < page.locator("table").first.bounding_box()["y"]


def test_the_blocking_case_leads_to_its_conversations_every_time(browser, ferry):
    with opened(browser, ferry) as page:
        for _ in range(2):
            page.locator("strong a").first.click()
            page.wait_for_function("() => scrollY > 0")
            assert is_in_view(page.locator(f"{OPEN} .faults"))


OUT_OF_VIEW = """() => [...document.querySelectorAll("th, td")]
  .filter((cell) => cell.getBoundingClientRect().right > document.documentElement.clientWidth)
  .map((cell) => cell.innerText)"""


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Four commits and their results, with every column that a trend can have but those for errors."""
    project = Project(tmp_path_factory.mktemp("history") / "project")
    for number in range(4):
        usage = {"input_tokens": 123_456, "output_tokens": 7}
        measures = {"model": f"a-vendors-model-{number}-2027-01-01-preview", "latency_ms": 12_345, "usage": usage}
        replies = [{**(ERASE if number % 2 else LOOK_UP), **measures}] * 5
        name = "a_case_with_a_long_name_and_no_space_in_it"
        recorded(project, [must_call(name)], **{name: replies}).commit("A subject that goes on for as long as it may")
        project.sturdy("run", "--report", f"../runs/results-of-the-model-{number}.json")
    return project


@pytest.mark.parametrize("width", [390, 800, 1280])
@pytest.mark.parametrize(
    ("words", "last"),
    [
        (["../runs/results-of-the-model-0.json", "../runs/results-of-the-model-1.json"], "model-1.json"),
        (["../runs"], "model-3.json"),
        (["--commits", 5], "Date"),
    ],
)
def test_every_column_of_a_comparison_is_in_view(browser, history, words, last, width):
    history.sturdy("compare", *words, "--report", "../page.html")

    with opened(browser, history.folder.parent / "page.html", width=width) as page:
        assert page.locator(".grid td:last-child").first.get_attribute("data-column").endswith(last)
        assert page.evaluate(OUT_OF_VIEW) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


EVERY_FAILED_TRIAL = """() => [...document.querySelectorAll(".case")].flatMap((view) => {
  view.reveal();
  return [...view.querySelectorAll(".trials:last-child button")].flatMap((button) => {
    button.click();
    const labels = [...view.querySelectorAll(".wrong .label")].map((label) => label.textContent);
    return button.textContent.includes("failed") ? [[view.querySelector(".faults h3").textContent, labels]] : [];
  });
})"""


def test_on_real_dialogues_only_calls_replies_and_missing_calls_are_blamed(browser, project, reference):
    runs = json.loads(gzip.decompress((reference / "tau-bench/gpt-4o-airline.json.gz").read_bytes()))
    tools = json.loads((reference / "tau-bench/airline-tools.json").read_bytes())
    names = [each["function"]["name"] for each in tools]
    reads = [name for name in names if not name.startswith(("book_", "cancel_", "update_", "send_"))]
    cases, trials = {}, {}
    for run in runs:
        name, task = f"task-{run['task_id']}", run["info"]["task"]
        writes = [call(each["name"], **each["kwargs"]) for each in task["actions"] if each["name"] not in reads]
        cases[name] = case(name, outcome(*writes, **({"text_all": task["outputs"]} if task["outputs"] else {})))
        trials.setdefault(name, []).append({"reply": [*cases[name]["messages"], *run["traj"][2:]]})
    for side in (slice(0, 2), slice(2, 4)):
        project.branch_off()
        recorded(project, [], **{name: each[side] for name, each in trials.items()})
        project.write("cases/birds.json", suite(*cases.values(), tools=tools) | {"read_only": reads})
        project.edit("cases/birds.json", '"theme"', '"failed_when": "^Error", "theme"')

    with opened(browser, report(project, "--base", "main")) as page:
        failed = page.evaluate(EVERY_FAILED_TRIAL)

    assert len(failed) == 58
    assert {label for _, labels in failed for label in labels} == {"call", "missing", "reply"}
    assert all("missing" in labels for heading, labels in failed if "did not call" in heading or "left out" in heading)
    assert all("call" in labels for heading, labels in failed if "wrong call" in heading or "should not" in heading)
