"""What changed in a text, from its excerpts to the marked words."""

import cmarkgfm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from sturdy_action.core import text_differences
from sturdy_action.reports.diffs import diff_lines
from sturdy_action.reports.document import Diff, Document, Item, Items
from sturdy_action.reports.markdown import render_markdown

CODE = "import os\n\ndef ask():\n    if sure:\n        pay()\n    return 1\n\nask()\n"


def drawn(before, after):
    [excerpts] = text_differences(before, after)
    lines = diff_lines(Diff(*excerpts))
    return [line.sign + "".join(f"[{text}]" if marked else text for text, marked in line.runs()) for line in lines]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_code_keeps_its_lines(ending):
    assert drawn(CODE, CODE.replace("if sure", "if not unsure").replace("\n", ending)) == [
        " def ask():",
        "-    if [sure]:",
        "+    if [not unsure]:",
        "         pay()",
    ]


def test_a_change_of_indentation_alone_is_shown():
    assert [line[0] for line in drawn(CODE, CODE.replace("    return", "        return"))] == [" ", "-", "+"]


def test_of_a_long_line_only_the_words_around_the_change():
    words = [f"w{n}" for n in range(9_000)]

    assert drawn(" ".join(words), " ".join(words).replace("w8000 ", "")) == [
        "-… w7994 w7995 w7996 w7997 w7998 w7999 [w8000 ]w8001 w8002 w8003 w8004 w8005 w8006 …",
        "+… w7994 w7995 w7996 w7997 w7998 w7999 w8001 w8002 w8003 w8004 w8005 w8006 …",
    ]


def test_a_line_at_the_top_of_a_long_file_is_its_only_change():
    lines = "".join(f"line {n}\n" for n in range(6_000))

    assert drawn(lines, f"new\n{lines}") == ["+[new]", " line 0"]


PIECES = ["a", "word", " ", "\n", "\n\n", "</pre>", "<img src=x>", "```", "@team", "&lt;", "{}", "# ", "x" * 99]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(TEXTS, TEXTS)
def test_a_diff_gives_back_both_texts_and_stays_text_in_markdown(before, after):
    lines = list(diff_lines(Diff(before, after)))
    document = Document(None, [Items([Item("Edit", [Diff(before, after)])], style="paragraphs"), "The end"])

    unsafe = cmarkgfm.Options.CMARK_OPT_UNSAFE
    page = html.fromstring(cmarkgfm.github_flavored_markdown_to_html(render_markdown(document), unsafe))
    assert [line.text for line in lines if line.sign != "+"] == before.splitlines()
    assert [line.text for line in lines if line.sign != "-"] == after.splitlines()
    assert [each.tag for each in page] == ["p", "pre", "p"]
    assert {each.tag for each in page[1].iter()} <= {"pre", "del", "ins", "b"}
    shown = "".join(row[2:] for row in page[1].text_content().splitlines())
    assert shown == "".join(line.text for line in lines)
