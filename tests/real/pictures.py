"""Draws docs/comment.png and docs/report.png from the tutorial's blocked pull request.

python -m tests.real.pictures

It needs a font with emoji, such as Debian's fonts-noto-color-emoji.
"""

import re
import tempfile
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options

from tests.support.github import FakeGitHub
from tests.support.project import ROOT
from tests.support.runner import Runner

from .browser import launched, opened
from .installing import npm_file
from .tutorial import reader_in

STYLE = """
body { margin: 0; padding: 8px; background: white }
article { padding: 16px; border: 1px solid #d1d9e0; border-radius: 6px }
article.markdown-body { font-size: 14px }
"""


def posted_comment(project, folder):
    with FakeGitHub(folder / "server") as github:
        Runner(project, github, folder / "runner").pull_request().run()
        [comment] = github.own_comments()
    return comment


def as_on_github(comment):
    def coloured(block):
        return re.sub(r"(?m)(?:^|(?<=<code>))-.*", r'<span class="pl-md">\g<0></span>', block[0])

    css = npm_file("github-markdown-css", "5.9.0", "github-markdown-light.css").read_text(encoding="utf-8")
    html = cmarkgfm.github_flavored_markdown_to_html(comment, options=Options.CMARK_OPT_UNSAFE)
    html = re.sub(r'(?s)<pre lang="diff">.*?</pre>', coloured, html)
    return f'<!doctype html><meta charset="utf-8"><style>{css}{STYLE}</style><article class="markdown-body">{html}'


def draw(folder):
    with reader_in(folder, ROOT) as reader:
        for step in range(1, 7):
            reader.follow(step)
    comment = folder / "comment.html"
    comment.write_text(as_on_github(posted_comment(reader.project, folder)), encoding="utf-8")
    with launched("chromium") as browser:
        with opened(browser, comment, width=900) as page:
            first_screen = {"x": 0, "y": 0, "width": 900, "height": page.locator("table").first.bounding_box()["y"]}
            page.screenshot(path=ROOT / "docs/comment.png", clip=first_screen)
        with opened(browser, reader.project.folder / "report.html") as page:
            box = page.locator(".timeline").bounding_box()
            top = {"x": 0, "y": 0, "width": 1100, "height": box["y"] + box["height"] + 10}
            page.screenshot(path=ROOT / "docs/report.png", full_page=True, clip=top)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(scratch))
