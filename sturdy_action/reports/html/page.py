"""The frame of every page: its style, its script, and a policy that lets nothing else run or load."""

import base64
from collections.abc import Iterable, Iterator
from pathlib import Path

from sturdy_action.core import VERSION
from sturdy_action.core.lazy import hashlib

from .elements import tag

_POLICY = "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"


def asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def page(title: str, body: Iterable[str], script: str = "") -> Iterator[str]:
    """In pieces, so that a large page is never held whole. Those of `body` are HTML already."""
    style = asset("report.css")
    policy = f"{_POLICY}; style-src {_hash(style)}" + (f"; script-src {_hash(script)}" if script else "")
    yield (
        f'<!doctype html>\n<html lang="en" data-sturdy-action="{VERSION}">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta name="referrer" content="no-referrer">\n<link rel="icon" href="data:,">\n'
        f"{tag('title', title)}\n<style>{style}</style>\n</head>\n<body>\n<main>\n"
    )
    yield from body
    yield "\n</main>\n" + (f"<script>{script}</script>\n" if script else "") + "</body>\n</html>\n"


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
