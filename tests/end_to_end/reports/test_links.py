"""A link to GitHub opens the commit and the line at which its case's id stands."""

import json
import re
from urllib.parse import unquote

import pytest

from tests.support.cases import ANSWER, ERASE, LOOK_UP, TOOLS, must_answer, must_call, responses, suite
from tests.support.project import git

YAML = f"""\
# A remark.
theme: birds
tools: {json.dumps(TOOLS)}
cases:
  - messages: [{{role: user, content: "One WORD and another"}}]
    id: first
    expected: {{type: no_call, text_any: [seabird]}}

  - {json.dumps(must_answer("gone"))}
  - description: |
      The id: last
    id: last
    messages: [{{role: user, content: Tern}}]
    expected: {json.dumps(must_call("last")["expected"])}
"""
JSON = json.dumps(suite(must_answer("first", said='An "id"'), must_answer("gone"), must_call("last")), indent=2)


def without_gone(text):
    if text.lstrip("\ufeff").startswith("{"):
        written = json.loads(text.lstrip("\ufeff"))
        return json.dumps({**written, "cases": written["cases"][::2]}, indent=1)
    return re.sub(r'  - \{"id": "gone".*\n', "", text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", YAML),
        ("a b (é) #1.yaml", "\ufeff" + YAML.replace("\n", "\r\n")),
        ("a.yaml", YAML.replace("WORD", "\u2028")),
        ("a.json", JSON),
        ("a.json", "\ufeff" + JSON.replace("\n", "\r\n")),
    ],
    ids=["yaml", "yaml from Windows", "a line separator", "json", "json from Windows"],
)
def test_in_the_comment_although_the_base_has_moved_the_lines(runner, example, github, name, text):
    path = f"shop/cases/{name}"
    example.write(path, text).write("shop/sturdy.yml", "responses: r.json\nno-audit: true")
    example.write("shop/r.json", responses(first=ANSWER, gone=ANSWER, last=LOOK_UP)).branch_off()
    example.write(path, without_gone(text)).write("shop/r.json", responses(first=ERASE, last=ERASE)).commit()
    if name.endswith(".yaml"):
        example.git("checkout", "--quiet", "main")
        example.write(path, text.replace("# A remark.", "# A remark\n# of\n# three lines.")).commit()
        example.git("checkout", "--quiet", "change")

    runner.pull_request().run({"working-directory": "shop"})

    links = re.findall(r"\[`(\w+)`\]\(\S+/blob/(\w+)/(\S+)#L(\d+)\)", github.own_comments()[0])
    assert {case_id for case_id, *_ in links} == {"first", "gone", "last"}
    for case_id, commit, linked, line in links:
        lines = git(github.bare, "show", f"{commit}:{unquote(linked)}").split("\n")
        assert re.match(rf'\W*id"?: "?{case_id}', lines[int(line) - 1])
