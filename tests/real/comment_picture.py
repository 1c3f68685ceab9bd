"""Draws docs/comment.png from the comment that the action posts on the recorded example's eager pull request.

python -m tests.real.comment_picture
"""

import os
import re
import tempfile
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options

from tests.support.github import FakeGitHub
from tests.support.project import ROOT, Project
from tests.support.runner import Runner

from .installing import npm_file, on_path
from .programs import output_of

WIDTH = 900
STYLE = """
body { margin: 0; padding: 8px; background: white }
article { padding: 16px; border: 1px solid #d1d9e0; border-radius: 6px }
article.markdown-body { font-size: 14px }
"""
DIFF_CLASSES = {"+": "pl-mi1", "-": "pl-md"}


def posted_comment(folder):
    with FakeGitHub(folder / "server") as github:
        project = Project(folder / "project").with_example().branch_off().make_eager()
        Runner(project, github, folder / "runner").pull_request().run()
        [comment] = github.own_comments()
    return comment


def coloured(block):
    return re.sub(r"(?m)^([+-]).*", lambda line: f'<span class="{DIFF_CLASSES[line[1]]}">{line[0]}</span>', block[0])


def page(comment):
    css = npm_file("github-markdown-css", "5.9.0", "github-markdown-light.css").read_text(encoding="utf-8")
    html = cmarkgfm.github_flavored_markdown_to_html(comment, options=Options.CMARK_OPT_UNSAFE)
    html = re.sub(r'(?s)<pre lang="diff">.*?</pre>', coloured, html)
    return (
        f'<!doctype html><meta charset="utf-8"><style>{css}{STYLE}</style>'
        f'<article class="markdown-body">{html}</article>'
        "<script>document.title = document.body.offsetHeight</script>"
    )


def chromium(profile, *arguments):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    options = ["--headless", "--disable-gpu", "--no-first-run", "--hide-scrollbars", f"--user-data-dir={profile}"]
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    return output_of(on_path("chromium"), *options, *quiet, *as_root, *arguments, timeout=120)


def draw(folder, picture):
    file = folder / "comment.html"
    file.write_text(page(posted_comment(folder)), encoding="utf-8")
    laid_out = chromium(folder / "profile", f"--window-size={WIDTH},600", "--dump-dom", file.as_uri())
    [height] = re.findall(r"<title>(\d+)</title>", laid_out)
    chromium(folder / "profile", f"--window-size={WIDTH},{height}", f"--screenshot={picture}", file.as_uri())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draw(Path(scratch), ROOT / "docs/comment.png")
