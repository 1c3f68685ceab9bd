"""The flags of `pytest --sturdy`. Every pytest run imports this file, so it imports nothing until one is given."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest


def pytest_addoption(parser: "pytest.Parser") -> None:
    folder = "The folder that holds sturdy.yml. Default: the nearest one."
    group = parser.getgroup("sturdy", "an AI agent's tool use (sturdy-action)")
    group.addoption("--sturdy", action="store_true", help="Run each case that sturdy.yml names as one test.")
    group.addoption("--sturdy-dir", metavar="FOLDER", help=f"{folder} Implies --sturdy.")
    parser.addini("sturdy_dir", folder)


def pytest_configure(config: "pytest.Config") -> None:
    if config.getoption("sturdy") or config.getoption("sturdy_dir") is not None:
        config.pluginmanager.import_plugin("sturdy_action.pytest_suite")
