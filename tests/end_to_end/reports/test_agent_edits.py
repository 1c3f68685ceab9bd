"""The comment says what changed in the agent."""

import cmarkgfm

from tests.support.cases import ANSWER, LOOK_UP, TEXT, must_answer, must_call, responses, suite, tool
from tests.support.github import COMMENT_LIMIT
from tests.support.model_server import chat
from tests.support.server import Server


def described(name, about, **properties):
    return {**tool(name, **properties), "description": about}


def write(project, tools, reply=LOOK_UP):
    project.write("cases/a.json", suite(must_call("a"), must_answer("b"), tools=tools))
    return project.write("r.json", responses(a=reply, b=ANSWER)).write(
        "sturdy.yml", "responses: r.json\nwatch: prompts"
    )


def edits(done):
    return [tuple(each.values())[1:5] for each in done.results["comparison"]["agent_edits"]]


def test_the_edit_to_the_regressed_cases_tool_comes_first(project):
    write(project, [described("erase", "Erases."), tool("old"), described("look_up", "Finds a word.", word=TEXT)])
    project.write("prompts/a.txt", "Be kind.").write("prompts/same.txt", "x").branch_off().write(
        "prompts/a.txt", "Be curt."
    )
    longer = {"type": "string", "maxLength": 9}
    tools = [
        described("erase", "Wipes."),
        described("look_up", "Finds a rare word.", word=longer),
        tool("pay", sum=TEXT),
    ]

    done = write(project, tools, ANSWER).against_main("--report", "a.md")

    assert edits(done) == [
        ("look_up", "has a new description", "Finds a word.", "Finds a rare word."),
        ("look_up", "has a new `word.maxLength`", "", "9"),
        ("prompts/a.txt", "has changed", "Be kind.", "Be curt."),
        ("pay", "is new", "", ""),
        ("old", "is gone", "", ""),
        ("erase", "has a new description", "Erases.", "Wipes."),
    ]
    comment = project.read("a.md")
    assert (
        "**What changed in the agent**\n\nThe tool `look_up` has a new description\n<pre>\n- Finds a word.\n" in comment
    )
    assert "This change adds `pay`, which no case calls." in comment
    project.sturdy("run", "--base", "main", "--report", "out.json")
    project.sturdy("merge", "out.json", "--report", "b.md")
    assert project.read("b.md") == comment


def test_the_model_its_parameters_and_its_prompt(project):
    words = " ".join(f"word{n}" for n in range(300))
    with Server(lambda _: chat("A seabird")) as server:
        settings = {"endpoint": server.url, "model": "small", "system-prompt": "p.txt"}
        project.write("cases/a.json", suite(must_answer("a"))).write("p.txt", words).write(
            "sturdy.yml", settings
        ).branch_off()
        project.write("sturdy.yml", {**settings, "model": "large", "params": {"seed": 1}}).edit(
            "p.txt", "word150", "never"
        )
        done = project.against_main()

    assert [each[0] for each in edits(done)] == ["model", "params", "p.txt"]
    assert (
        edits(done)[2][3]
        == "… word144 word145 word146 word147 word148 word149 never word151 word152 word153 word154 word155 word156 …"
    )


def test_an_unchanged_agent_has_no_such_section(example):
    example.write("README.md", "x").against_main("--report", "a.md")

    assert "changed in the agent" not in example.read("a.md")


def test_many_hostile_edits_stay_text_and_within_the_size_limit(runner, example, github):
    hostile = "`` <img src=x> @team [a](http://127.0.0.1) </details>\n# Title " * 9
    tools = [tool("look_up", word=TEXT), tool("erase"), *(tool(f"t{n}") for n in range(900))]
    write(example, tools).write("prompts/a", "a").branch_off()
    write(example, [{**each, "description": hostile} for each in tools], ANSWER)

    runner.pull_request().run()

    [comment] = github.own_comments()
    html = cmarkgfm.github_flavored_markdown_to_html(comment, cmarkgfm.Options.CMARK_OPT_UNSAFE)
    assert (len(comment) < COMMENT_LIMIT, "The tool `look_up` has a new description" in comment) == (True, True)
    assert ("<img" in html, "<h1" in html, 'href="http://127.0.0.1"' in html) == (False, False, False)
