"""What holds for any document: it keeps to its size, and outside text stays text in every format."""

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from lxml import html

from sturdy_action.core import add_secret
from sturdy_action.reports import abridged, render_console, render_html, render_markdown
from sturdy_action.reports.document import (
    Code,
    Document,
    Exchange,
    Fold,
    Grid,
    Group,
    Heading,
    Item,
    Items,
    Line,
    Link,
    Listing,
    Phrase,
    Strong,
)

OUR_LINK = "http://127.0.0.1/ours"


def as_html(document):
    return "".join(render_html(document))


def as_github_shows_it(document):
    return cmarkgfm.github_flavored_markdown_to_html(render_markdown(document), Options.CMARK_OPT_UNSAFE)


def everywhere(text):
    """A document with `text` in each place that takes any."""
    item = Item(Phrase("{} and {}", Strong(Code(text)), text), [Exchange([Line("user", text, True)], [text]), text])
    blocks = [
        text,
        Link(text, OUR_LINK),
        Heading(text),
        *(Items([text, item], style=style) for style in ("paragraphs", "warnings")),
        Items([Item(text, [Code(text)])]),
        Group([Grid([text, Code(text)], [(Code(text), text)], total=[text])]),
        Fold(text, [Code(text)]),
        Listing(text, [text], [text]),
    ]
    return Document(text, blocks, footer=text)


def numbered(name, total):
    return [f"{name} {number} {'é' * 50}" for number in range(total)]


@pytest.mark.parametrize("render", [as_html, as_github_shows_it])
@pytest.mark.parametrize(
    "text", ["<img src=x>", "[a](//127.0.0.1/b)", "a\n```\n<img src=x>", "</details><img src=x>", "a | b", "{} {0}"]
)
def test_outside_text_adds_no_element(render, text):
    def elements(document):
        return [each.tag for each in html.document_fromstring(render(document)).iter() if each.tag != "code"]

    assert elements(everywhere(text)) == elements(everywhere("plain"))


def test_a_backtick_in_one_value_does_not_pair_with_one_in_the_next():
    page = html.fromstring(as_github_shows_it(Document(None, [Phrase("{} between {}", "a`", "`b")])))

    assert page.text_content() == "a` between `b"
    assert not page.xpath("//code")


@pytest.mark.parametrize("render", [render_console, render_markdown, as_html])
def test_a_secret_is_masked_before_any_text_is_cut(render):
    secret = "document-s3cret-" + "z" * 3000
    add_secret(secret)

    report = render(everywhere(f"key {secret}"))

    assert "s3cret" not in report
    assert "key ***" in report


@pytest.mark.parametrize("most_bytes", [1_500, 5_000, 20_000])
def test_the_least_important_items_go_first_wherever_they_stand(most_bytes):
    minor = Items(numbered("minor", 3), rank=2)
    major = Items(numbered("major", 1000), style="paragraphs", rank=1)
    document = Document("Title", [minor, major], footer="The end")

    report = render_markdown(document, most_bytes)

    shown = report.count("major")
    assert 0.9 * most_bytes - 1_200 < len(report.encode()) <= most_bytes
    assert all(f"\n{each}\n" in report for each in numbered("major", shown))
    assert f"… {1000 - shown:,} more not shown; the results file has them all." in report
    assert "minor" not in report
    assert "… 3 not shown" in report
    assert report.endswith("<sub>The end</sub>\n")


def test_a_list_that_stops_at_its_own_limit_leaves_room_for_the_next():
    first, second = Items(["a", "b", "c"], rank=1, most=2), Grid(["Name"], [["d"]], rank=1)

    report = render_markdown(Document(None, [first, second]))

    assert report == "\n- a\n- b\n\n… 1 more not shown; the results file has it.\n\n| Name |\n|---|\n| d |\n"


@pytest.mark.parametrize(("most_bytes", "has_lines"), [(1_100, False), (4_000, True)])
def test_a_listing_collects_the_lines_of_the_items_that_fit(most_bytes, has_lines):
    items = Items([Item(text, listed=f"accept {text}") for text in numbered("case", 100)], rank=1)
    document = Document(None, [items, Listing("To copy", [], collects=True)])

    report = render_markdown(document, most_bytes)

    assert len(report.encode()) <= most_bytes
    assert report.count("\naccept case") == report.count("\n- case")
    assert ("To copy" in report) == has_lines


def test_only_the_items_that_are_shown_are_built():
    built = []

    def build(number):
        built.append(number)
        return f"item {number}"

    items = Items(range(100_000), build, rank=1, most=3)
    document = Document(None, [items])

    assert "99,997 more not shown" in render_markdown(document)
    assert render_console(abridged(document, 2, "look")) == "- item 0\n- item 1\n... and 99,998 more; look."
    assert built == [0, 1, 2, 0, 1]


def test_the_console_parts_blocks_by_a_blank_line_but_not_those_of_a_group():
    grid = Grid(["Tool", "Calls"], [(Code("erase"), "12")], numbers=(1,), total=("All", "12"))
    item = Item("FAIL a", ["why", Exchange([Line("user", "Hi"), Line("reply", "No", is_wrong=True)])])

    report = render_console(Document("Title", [Items([]), Group([grid, "A note."]), Items([item], style="paragraphs")]))

    assert report.split("\n") == [
        "Title",
        "",
        "Tool   Calls",
        "erase     12",
        "All       12",
        "A note.",
        "",
        "FAIL a",
        "    why",
        "      user:  Hi",
        "    > reply: No",
    ]
