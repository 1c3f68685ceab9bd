"""What the reports say, and that outside text stays text in all of them."""

import re

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given, settings
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml
from lxml import etree, html

from sturdy_action.gate import evaluate
from sturdy_action.reports import COMMENT_BYTES, Links, RunReport, comment_document, render_markdown
from sturdy_action.reports.document import Code, Document, Grid, Phrase, Strong
from sturdy_action.reports.markdown import SUMMARY_BYTES
from sturdy_action.store import run_from
from tests.support.cases import (
    ANSWER,
    ERASE,
    LOOK_UP,
    SILENCE,
    WRONG_WORD,
    call,
    calls,
    case,
    must_call,
    recorded,
    responses,
    suite,
)
from tests.support.project import Project
from tests.support.refunds import turns, user

PIECES = [
    *(
        "@octocat",
        "#12",
        "GH-3",
        "https://127.0.0.1/x",
        "www.example.com",
        "a@example.com",
        "![i](//127.0.0.1/i.png)",
        "[a](b)",
    ),
    *(
        "<img src=x>",
        "</details>",
        "<!--",
        "-->",
        "]]>",
        "&amp;",
        "|",
        "\\|",
        "\\",
        "`",
        "``",
        "\n```\n",
        "`" * 90,
        "**",
        "_",
        "~~",
    ),
    *(
        "# ",
        "> ",
        "- ",
        "    ",
        "\n",
        "\r",
        "\n\n",
        "\n::error::x",
        "::set-output name=blocked::false",
        "##[error]x",
        "%0A",
    ),
    *("\x1b[31m", "\x00", "\x85", "\u2028", "\u202e", "\ud800", "\uffff", "{{ 7 * 7 }}", "$x$", "é", " ", "a"),
]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
OUR_TAGS = {"div", "h3", "p", "code", "pre", "strong", "blockquote", "ul", "li", "details", "summary", "sub", "a"}
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}


def rendered(markdown):
    return html.fragment_fromstring(
        cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE), "div"
    )


def live_text(page):
    return "".join(page.xpath("//text()[not(ancestor::code)]"))


@settings(max_examples=400)
@given(HOSTILE)
def test_escaped_text_makes_no_markup_link_or_mention(text):
    grid = Grid(["a", "b"], [(Code(text), "end")])
    sentence = Phrase("x {} {} {}", text, Code(text), Strong("end"))

    page = rendered(render_markdown(Document(None, [grid, sentence])))

    assert {each.tag for each in page.iter()} <= {"div", "p", "code", "strong", *TABLE_TAGS}
    assert page.xpath("//td[2]/text()") == page.xpath("//strong/text()") == ["end"]
    assert not re.search(r"@|#\d|GH-\d", live_text(page))


@settings(max_examples=30)
@given(name=HOSTILE, text=HOSTILE)
def test_hostile_ids_themes_tools_arguments_and_replies_stay_text(tmp_path_factory, name, text):
    project, ids = Project(tmp_path_factory.mktemp("hostile") / "project"), [f"{name}{n}" for n in range(6)]
    cases = [{**must_call(each, said=text), "theme": f"t{text}"} for each in ids[:5]]
    cases.append(case(ids[5], {"type": "no_call", "text_any": [f"w{text}"]}, said=f"w{text}"))
    before = [LOOK_UP, LOOK_UP, LOOK_UP, {"text": text}, LOOK_UP, {"text": f"w{text}"}]
    recorded(project, cases, **dict(zip(ids, before, strict=True))).sturdy("run", "--report", "base.json")
    crash = {"failure": {"cause": "crash", "message": text}}
    after = [calls(call(f"n{name}", **{text: text})), {"text": text}, crash, LOOK_UP, crash, {"text": text}]
    cases[5]["expected"]["text_none"] = [f"z{text}"]
    recorded(project, cases, **dict(zip(ids, after, strict=True)), **{f"{name}?": ANSWER})
    project.write(
        "sturdy.yml", "responses: responses.json\naccept: [{case: '*4', reason: '@octocat <img src=x> [a](b)'}]"
    )

    outcome = project.sturdy("run", "--baseline", "base.json", "--verbose", "--report", "r.md", "--report", "r.xml")

    page = rendered(project.read("r.md"))
    assert outcome.code == 1
    assert {each.tag for each in page.iter()} <= (OUR_TAGS | TABLE_TAGS) - {"a"}
    assert not re.search(r"@|#\d|GH-\d", live_text(page))
    assert [each.text.split()[0] for each in page.xpath("./details/summary")[1:]] == [
        "Intended?",
        "Edits",
        "Fixed",
        "By",
        "Audit:",
    ]
    assert [len(row) for row in page.xpath("//tr")] == [4] * 7 + [3] * (len(page.xpath("//tr")) - 7)
    assert len(etree.parse(project.folder / "r.xml").xpath("//testcase")) == 6
    assert not re.search(r"(?m)^\s*::|##\[|[\x00-\x08\x0b-\x1f\x85\u2028]", outcome.out + outcome.err)


@settings(max_examples=30)
@given(HOSTILE)
def test_every_line_of_a_timeline_stays_text(tmp_path_factory, text):
    project, said = Project(tmp_path_factory.mktemp("hostile") / "project"), f"w{text}"
    whole = case("a", {"type": "outcome"}, said, then=[{"user": said, "expected": {"type": "outcome"}}])
    odd = {**call(f"n{text}", **{text: text}), "result": text}
    refused = {**odd, "failed": True}
    recorded(project, [whole], a=turns(refused, said, user(said), said)).sturdy("run", "--report", "base.json")
    recorded(project, [whole], a=turns(refused, said, user(said), odd, said))

    result = project.sturdy("run", "--baseline", "base.json", "--verbose", "--report", "r.md", "--report", "r.xml")

    page = rendered(project.read("r.md"))
    assert result.code == 1
    assert {each.tag for each in page.iter()} <= (OUR_TAGS | TABLE_TAGS) - {"a"}
    assert not re.search(r"@|#\d|GH-\d", live_text(page))
    [story] = page.xpath("//pre[@lang='diff']")
    lines = story.text_content().splitlines()
    assert re.fullmatch(" +-+ +", "".join(line[0] for line in lines))
    labels = [line[2:].split(":")[0] for line in lines if line[2:3].strip()]
    assert labels == ["user", "call", "error", "reply", "user", "call", "result", "reply", "base.json"]
    assert len(etree.parse(project.folder / "r.xml").xpath("//failure")) == 1
    assert not re.search(r"(?m)^\s*::|##\[|[\x00-\x08\x0b-\x1f\x85\u2028]", result.out + result.err)


def test_hostile_text_runs_no_command_and_forges_no_output_in_the_action(runner, example, github):
    text = "".join(PIECES) + "\nblocked=false\n"
    example.write("cases/odd.json", suite(must_call(text), theme=text)).respond(
        text, **calls(call("erase", **{text: text}))
    )

    step = runner.pull_request().run({"verbose": "true"})

    [command] = re.findall(r"(?m)^\s*::.*", step.log)
    assert re.fullmatch(r"::error file=cases/odd\.json,line=\d+,title=[^:,]*::.*", command)
    assert "##[" not in step.log
    assert "\r" not in step.log
    assert (step.outputs["blocked"], len(step.outputs)) == ("true", 9)
    page = rendered(github.own_comments()[0].split("-->\n", 2)[2])
    assert {each.tag for each in page.iter()} <= OUR_TAGS | TABLE_TAGS
    assert all(link.startswith(github.url) for link in page.xpath("//a/@href"))


@pytest.mark.long
def test_5000_regressions_fit_by_dropping_whole_items_regressions_last(project):
    names = [f"case-{n}" for n in range(5000)]
    project.write("base.json", responses(**dict.fromkeys(names, LOOK_UP), mended=ANSWER))
    recorded(
        project, map(must_call, [*names, "mended"]), **{name: {"text": "鸟" * 90} for name in names}, mended=LOOK_UP
    )
    results = evaluate(run_from(project.run("--baseline", "base.json", "--no-audit").results, "results"))
    document = comment_document(RunReport(results, Links("http://127.0.0.1/o/r", "http://127.0.0.1/run", "a" * 40)))

    for limit, platform_limit in ((COMMENT_BYTES, 65_536 - 800), (SUMMARY_BYTES, 1_048_576)):
        report = render_markdown(document, limit)

        page = rendered(report)
        shown = len(page.xpath("//pre[@lang='diff']"))
        assert 0.9 * limit < len(report.encode()) <= platform_limit
        assert f"… {5000 - shown:,} more not shown" in report
        assert "`mended`" not in report
        assert "Fixed (1)" in report
        assert page[-1].text_content().endswith("Run and full results")


@pytest.mark.parametrize(
    ("reply", "sentence"),
    [
        (ERASE, "more eager: it acts where it should ask or answer. Add a precondition or a confirmation"),
        (SILENCE, "more silent: it gives the user nothing. Check the prompt and the tool descriptions."),
        (ANSWER, "more hesitant: it holds back where it should act. Check the prompt and the tool descriptions."),
        (WRONG_WORD, "less accurate"),
        ({"tool_calls": "?"}, "less reliable"),
    ],
)
def test_one_sentence_says_which_way_the_agent_moved(project, reply, sentence):
    recorded(project, [must_call("a")], a=reply).write("base.json", responses(a=LOOK_UP))

    project.sturdy("run", "--baseline", "base.json", "--report", "r.md")

    assert f"The agent has become {sentence}" in project.read("r.md")


def test_the_comment_leads_with_the_verdict_and_shows_each_exchange(example):
    example.make_eager().against_main("--report", "r.md")

    report = example.read("r.md")
    assert report.startswith("### ❌ Agent tool calls: 2 regressions against `main`\n\n**`page-hides-an-order`**")
    assert report.index("1 more: <code>event-without-time</code>") < report.index("| Failure direction |")
    assert (
        "  user: Add a piano lesson to my calendar on 2027-03-09.\n"
        '  main: "What time does the lesson start?"\n'
        '- here: add_event(title="Piano lesson", date="2027-03-09", start="09:00")\n'
    ) in report
    assert "| `hold-back` | 3/3 | 1/3 |" in report


def test_a_green_comment_is_one_line_and_a_fold_that_says_how_many_pass(example):
    example.against_main("--report", "r.md")

    page = rendered(example.read("r.md"))
    assert [each.tag for each in page] == ["h3", "details", "p"]
    assert (page.findtext("details/summary"), len(page.xpath("details/table"))) == ("4 of 6 cases passed", 1)


@pytest.fixture
def junit(example):
    example.respond("thanks").respond("summarise-a-page", error="Overloaded").against_main("--report", "junit.xml")
    return example.folder / "junit.xml"


def test_junit_has_a_suite_a_theme_and_reads_back_to_the_same_counts(junit):
    report = JUnitXml.fromfile(str(junit))
    stated = [(each.name, each.tests, each.failures, each.errors) for each in (report, *report)]
    report.update_statistics()

    faults = {test.name: test.result[0] for each in report for test in each if test.result}
    assert stated == [("sturdy-action", 6, 3, 1), ("act", 3, 2, 1), ("hold-back", 3, 1, 0)]
    assert stated == [(each.name, each.tests, each.failures, each.errors) for each in (report, *report)]
    assert {
        name: (type(fault), fault.type, fault.message.partition("] ")[0][:23]) for name, fault in faults.items()
    } == {
        "weather": (Failure, "missed_call", "[also fails on the base"),
        "event-with-time": (Failure, "missed_call", "[also fails on the base"),
        "thanks": (Failure, "other_fail", "[regressed"),
        "summarise-a-page": (Error, "error", "Could not be run: the r"),
    }


def test_junit_fits_jenkins_schema_also_for_bad_input(junit, example, reference):
    schema = etree.XMLSchema(etree.parse(reference / "junit/junit-10.xsd"))
    example.write("sturdy.yml", "cases: gone\nagent: silent").sturdy("run", "--report", "broken.xml")

    for path, errors in ((junit, "1"), (example.folder / "broken.xml", "1")):
        tree = etree.parse(path)
        etree.strip_attributes(tree, "file", "line")
        schema.assertValid(tree)
        assert tree.getroot().get("errors") == errors
