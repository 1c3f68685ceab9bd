"""Looks through a project for its tools file or its agent. It runs none of the project's code."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from sturdy_action.core import SturdyError
from sturdy_action.files import DiskTree, decode, find_files
from sturdy_action.git import CheckoutTree
from sturdy_action.suite import read_tools_file

_PLACES = ("", "*/", "*/*/")
_MOST_FILES = 500
_NOT_THE_PRODUCT = r"(^|/)(tests?|examples?|docs|venv|env|site-packages|build|dist|cases)/|(^|/)test_"
_A_FRAMEWORK = r"(?m)^\s*(from|import) (agents|pydantic_ai|langgraph|langchain)\b"
_AN_AGENT = (
    r"(?m)^(\w+)(?::[^=\n]+)? = (?:(?:\w+\.)?(?:Agent|create_agent|create_react_agent)[\[(]|(?!re\.)\w+\.compile\()"
)
_A_SERVER = r"(?m)^\w+ = (?:FastMCP|MCPServer)\("


def likely_tools_file(folder: Path) -> str | None:
    for path in _files(folder, "*tools*"):
        with contextlib.suppress(SturdyError):
            if path.endswith((".json", ".yaml", ".yml")) and read_tools_file(DiskTree(folder), path).own_definitions:
                return path
    return None


def likely_agent(folder: Path) -> str | None:
    """Its `function` setting. Of several in one file it is the last, which most often hands over to the others."""
    for path, code in _sources(folder):
        if re.search(_A_FRAMEWORK, code) and (names := re.findall(_AN_AGENT, code)):
            module = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            return f"{module if all(map(str.isidentifier, module.split('.'))) else path}:{names[-1]}"
    return None


def likely_server(folder: Path) -> str | None:
    return next((path for path, code in _sources(folder) if re.search(_A_SERVER, code)), None)


def _sources(folder: Path) -> Iterator[tuple[str, str]]:
    for path in _files(folder, "*.py"):
        with contextlib.suppress(SturdyError):
            yield path, decode(DiskTree(folder).read(path), path, errors="replace")


def _files(folder: Path, name: str) -> list[str]:
    """The nearest first."""
    tree, found = CheckoutTree(folder), []
    for place in _PLACES:
        with contextlib.suppress(SturdyError):  # a folder that cannot be listed
            found += [path for path in find_files(tree, place + name) if not re.search(_NOT_THE_PRODUCT, path)]
    return found[:_MOST_FILES]
