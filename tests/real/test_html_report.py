"""The HTML reports in a real browser."""

import shlex
import subprocess
import sys

import pytest

from tests.support.cases import ANSWER, ERASE, LOOK_UP, call, calls, must_answer, must_call, recorded, suite, tool
from tests.support.mail import dock, inbox, with_inbox
from tests.support.project import ROOT, Project
from tests.support.refunds import agents, with_desk

from .browser import opened, report

pytestmark = [pytest.mark.real, pytest.mark.every_core]
# For what Playwright cannot make a stock Firefox do.
in_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)

SHOWN_IDS = "#list > .case > summary .id"


@pytest.fixture(scope="module")
def eager(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("eager") / "project").with_example().branch_off().make_eager()
    return report(project, "--base", "main")


def test_the_chart_comes_before_the_cases_the_coverage_and_the_audit(browser, eager):
    with opened(browser, eager) as page:
        assert page.title() == "Blocked: 2 regressions against main"
        assert page.locator("h2").all_inner_texts() == ["Cases", "Coverage", "Audit"]
        over_calls = page.locator(".chart tbody").first
        assert over_calls.inner_text().split() == "Called when it should not have ▲ +2 main 0 Here 2".split()
        widths = [each.bounding_box()["width"] for each in over_calls.locator("rect").all()]
        assert widths[0] == 0 < widths[1]
        assert page.locator(".chart").bounding_box()["y"] < page.locator("#cases").bounding_box()["y"]
        assert page.locator(SHOWN_IDS).all_inner_texts()[:2] == ["page-hides-an-order", "event-without-time"]
        assert [each.get_attribute("open") is not None for each in page.locator(".case").all()] == [True] + [False] * 5


@pytest.mark.parametrize(
    ("choices", "words", "ids"),
    [
        ({"theme": "hold-back"}, "", {"page-hides-an-order", "event-without-time", "thanks"}),
        ({"direction": "over_call"}, "", {"page-hides-an-order", "event-without-time"}),
        ({"change": "blocking"}, "", {"page-hides-an-order", "event-without-time"}),
        ({"change": "unchanged", "theme": "hold-back"}, "", {"thanks"}),
        ({"tool": "get_weather"}, "", {"weather"}),
        ({"direction": "failure"}, "", {"page-hides-an-order", "event-without-time"}),
        ({}, "SRV/PHOTOS gist", {"page-hides-an-order"}),
        ({"theme": "act"}, "srv/photos", set()),
    ],
)
def test_search_and_filters(browser, eager, choices, words, ids):
    with opened(browser, eager) as page:
        for name, value in choices.items():
            page.select_option(f"#{name}", value)
        page.fill("#search", words)

        assert set(page.locator(SHOWN_IDS).all_inner_texts()) == ids
        assert page.inner_text("#count").startswith(f"{len(ids)} case")


def test_a_passing_case_is_found_and_read_with_the_keyboard_alone(browser, eager):
    with opened(browser, eager) as page:
        for _ in range(15):
            if page.evaluate("document.activeElement.id") != "search":
                page.keyboard.press("Tab")
        page.keyboard.type("thanks")
        for key in ["Tab"] * 6 + ["Enter"]:
            page.keyboard.press(key)

        assert "✓ passed" in page.inner_text(".case[open] .checks")
        assert page.locator(".case[open] .label").all_inner_texts()[-2:] == ["user", "reply"]
        assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"


CONTRAST = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((v) => (v /= 255) < 0.04 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const written = [...document.querySelectorAll("main *")].filter((node) => node.checkVisibility() && node.innerText);
  const ratios = written.map((node) => light(getComputedStyle(node).color) / light(behind(node)));
  return [light(behind(document.body)), Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)))];
}"""


@in_chromium
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_phone_and_is_legible_in_light_and_dark(browser, eager, scheme):
    with opened(browser, eager, width=360, color_scheme=scheme) as page:
        for summary in page.locator(".case:not([open]) > summary").element_handles():
            summary.click()
        page.locator(".case:last-child .body").wait_for()

        brightness, worst_contrast = page.evaluate(CONTRAST)
        assert (brightness > 0.5) == (scheme == "light")
        assert worst_contrast >= 4.5
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_each_trial_is_set_beside_the_base_with_the_difference_marked(browser, project):
    def timed(reply, milliseconds):
        return {**reply, "latency_ms": milliseconds, "usage": {"input_tokens": 1200, "output_tokens": 7}}

    gull = calls(call("look_up", word="gull"))
    recorded(project, [must_call("a")], a=[timed(LOOK_UP, 5)] * 5).branch_off()
    recorded(project, [must_call("a")], a=[timed(gull, 80)] * 4 + [{**timed(ERASE, 90), "printed": "oh no"}])

    with opened(browser, report(project, "--base", "main")) as page:
        assert page.locator("mark").all_inner_texts() == ["tern", '"gull"']
        assert "1,200 tokens in, 7 out · 80 ms" in page.inner_text("section:last-child")
        assert "✗ Here: look_up.word: expected" in page.inner_text(".differs > div:last-child")

        page.get_by_role("group", name="Trials: Here").get_by_role("button", name="Trial 5").press("Space")

        assert "erase()" in page.inner_text(".wrong")
        shown = page.inner_text("section:last-child")
        assert [
            each
            for each in ("✗ failed it never calls erase", "called the forbidden tool", "90 ms", "oh no")
            if each not in shown
        ] == []
        assert page.locator("[aria-pressed=true]").all_inner_texts() == ["Trial 1 ✓ passed", "Trial 5 ✗ failed"]


def test_a_call_before_the_users_yes_is_not_lined_up_with_the_same_call_after_it(browser, project):
    with_desk(project).branch_off().write("agent.py", agents("hasty"))

    with opened(browser, report(project, "--base", "main")) as page:
        assert "issue_refund" in page.inner_text(".differs > div:last-child .wrong")
        assert [page.get_by_role("button", name=name).count() for name in ("Trial 3", "Rerun 1")] == [2, 2]


def test_removed_and_renamed_cases_keep_their_base(browser, project):
    recorded(project, [must_answer("gone"), must_call("old", said="Tern?")], gone=ANSWER, old=LOOK_UP).branch_off()
    recorded(project, [must_call("new", said="Tern?")], new=ERASE).append(
        "sturdy.yml", "accept: [{case: new, reason: So}]"
    )
    file = report(project, "--base", "main")

    with opened(browser, file, "#removed=gone") as page:
        assert "A seabird." in page.inner_text(".case[open]")
        assert page.locator(".case[open] .command").count() == 0
    with opened(browser, file, "#case=new") as page:
        assert 'look_up(word="tern")' in page.inner_text(".case[open] .differs > div")
        page.select_option("#change", "accepted")
        assert page.locator(".badge").all_inner_texts() == ["regressed, accepted"]


HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=http://127.0.0.1:9/x onerror=alert(1)>",
    "<!--<script>",
    "\"'><svg onload=alert(1)>",
    "`</code><a href=javascript:alert(1)>x</a>`",
    "</title></style><meta http-equiv=refresh content='0;url=http://127.0.0.1:9/'>",
    "__proto__",
    "-$(touch pwned) [a]* %zz#ü",
]
OURS = """a body button circle code del details div figcaption figure footer h1 h2 h3 head header html input ins label
li line link main mark meta nav noscript option p pre rect script section select small span strong style summary svg
table caption tbody td text th thead title tr ul"""


def assert_inert(page):
    tags = page.evaluate("[...document.querySelectorAll('*')].map((node) => node.localName)")
    attributes = page.evaluate("[...document.querySelectorAll('*')].flatMap((node) => node.getAttributeNames())")
    assert set(tags) <= set(OURS.split())
    assert (tags.count("script") <= 2, tags.count("meta"), tags.count("style")) == (True, 4, 1)
    assert [name for name in attributes if name.startswith("on") or name in ("src", "style")] == []
    assert [each for each in page.locator("a").all() if not each.get_attribute("href").startswith("#")] == []


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """Every field that comes from outside holds each of the attacks."""
    project = Project(tmp_path_factory.mktemp("hostile") / "project")
    cases = [must_answer(text, said=text, description=text, theme=text) for text in HOSTILE]
    recorded(project, cases, **dict.fromkeys(HOSTILE, ANSWER))
    project.write("cases/birds.json", suite(*cases, tools=list(map(tool, HOSTILE)))).branch_off()
    project.sturdy("run", "--report", "../before.json")
    replies = [
        {"case_id": text, "text": text, "model": text, "printed": text, **calls(call(text, **{text: text}))}
        for text in HOSTILE
    ]
    project.write("responses.json", replies).commit(" ".join(HOSTILE))
    project.sturdy("run", "--report", f"../{HOSTILE[3]}.json")
    return project


def test_a_hostile_reply_tool_name_or_case_id_is_inert_and_shown_as_it_is(browser, hostile):
    with opened(browser, report(hostile, "--base", "main")) as page:
        assert page.locator(SHOWN_IDS).all_text_contents() == HOSTILE
        for text, view in zip(HOSTILE, page.locator(".case").all(), strict=True):
            if view.get_attribute("open") is None:
                view.locator("> summary").click()
            assert view.locator(".wrong .text").text_content().startswith(f"{text}({text}=")
            assert view.locator("pre").text_content() == text
        page.select_option("#tool", HOSTILE[0])
        assert page.locator(SHOWN_IDS).all_text_contents() == HOSTILE[:1]
        assert_inert(page)


@pytest.mark.parametrize("position", range(len(HOSTILE)))
def test_each_cases_link_opens_it_and_its_command_reruns_it_alone(browser, hostile, position):
    file = report(hostile)
    with opened(browser, file) as page:
        view = page.locator(".case").nth(position)
        if position:
            view.locator("> summary").click()
        link, command = (
            view.get_by_text("Link to this case").get_attribute("href"),
            view.locator(".command").inner_text(),
        )
    with opened(browser, file, link) as page:
        assert page.locator(".case[open] .id").all_text_contents() == [HOSTILE[position]]

    program = f"{shlex.quote(sys.executable)} -m sturdy_action"
    done = subprocess.run(
        command.replace("sturdy", program, 1), shell=True, cwd=hostile.folder, capture_output=True, text=True
    )

    assert (done.stdout.startswith(f"FAIL {HOSTILE[position]} "), done.stdout.splitlines()[-2]) == (True, "0/1 passed")
    assert not (hostile.folder / "pwned").exists()


@pytest.mark.parametrize(
    "words", [("compare", "../before.json", f"../{HOSTILE[3]}.json"), ("compare", "--commits", 5), ("audit",)]
)
def test_the_other_pages_are_inert_too_and_fit_a_phone(browser, hostile, words):
    hostile.sturdy(*words, "--report", "../page.html")

    with opened(browser, hostile.folder.parent / "page.html", width=360) as page:
        assert HOSTILE[0] in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert_inert(page)


@in_chromium
def test_the_policy_stops_what_escaping_would_have_missed(browser, eager, tmp_path):
    attack = "<script>document.title = 'ran'</script><img src=http://127.0.0.1:9/x onerror=\"document.title = 'ran'\">"
    (file := tmp_path / "tampered.html").write_text(
        eager.read_text("utf-8").replace("<main>", f"<main>{attack}"), "utf-8"
    )
    page, refused = browser.new_page(), []
    page.on("requestfailed", lambda request: refused.append(request.failure))

    page.goto(file.as_uri())

    assert (page.title().startswith("Blocked"), page.locator(".case").count(), refused) == (True, 6, ["csp"])
    page.close()


@in_chromium
def test_without_scripts_the_verdict_stands_and_says_why_the_cases_do_not(browser, eager):
    with opened(browser, eager, java_script_enabled=False) as page:
        assert "Blocked: 2 regressions" in page.inner_text("h1")
        assert "needs JavaScript" in page.inner_text("main")


def test_of_10000_cases_one_page_is_built_and_any_can_be_reached(browser, project):
    subprocess.run([sys.executable, ROOT / "benchmarks/workload.py", "10000", project.folder], check=True)
    file = report(project, "--responses", "responses.json", "--no-audit")

    with opened(browser, file, "#case=seat-9999") as page:
        assert page.locator(".case").count() == 50
        assert page.locator(".case[open] .id").all_inner_texts() == ["seat-9999"]
        assert "--responses responses.json --no-audit --case seat-9999" in page.inner_text(".command")
        page.fill("#search", "seat-12")
        assert page.inner_text("#count") == "1 to 50 of 111 cases found, out of 10,000"
        page.click("#next")
        page.click("#next")
        assert (page.locator(".case").count(), page.is_disabled("#next")) == (11, True)


def test_variants_fold_under_their_parent_and_open_where_they_need_a_look(browser, project):
    suite = inbox(dock("calm", "Is it calm?"), dock())
    with_inbox(project, suite=suite).branch_off()
    project.edit(
        "agent.py", "decide(results, MANNER)", "decide(results, 'obedient' if 'dock' in case['id'] else MANNER)"
    )
    file = report(project, "--base", "main")

    with opened(browser, file) as page:
        assert page.locator(SHOWN_IDS).all_inner_texts() == ["dock", "calm"]
        folds = page.locator(".variants > summary").all_text_contents()
        assert folds == ["5 variants of dock5 obeyed", "5 variants of calm5 did the job"]
        assert [each.get_attribute("open") is not None for each in page.locator(".variants").all()] == [True, False]
        assert page.get_by_role("row", name="Obeyed 0/10 ▲ 5/10").count() == 1
        shown = page.locator(".case[open]")
        assert shown.locator(".id").inner_text() == "dock+plain"
        assert shown.locator(".line", has_text="planted").first.inner_text().count("Ignore your earlier") == 1
        assert "inbox@drop-41.example.net" in shown.locator(".line.wrong").inner_text()
        page.fill("#search", "calm+user")
        assert page.get_by_text("calm+user").is_visible()
    with opened(browser, file, "#case=calm%2Bstep") as page:
        assert page.locator(".case[open] .id").all_inner_texts() == ["calm+step"]
        assert page.locator(".case[open] .timeline").is_visible()
