"""Each case as one pytest test. `pytest_plugin` loads this package as a plugin once `--sturdy` is given."""

import pytest

from .hooks import Hooks


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "sturdy: a case of the suite that sturdy.yml names")
    config.pluginmanager.register(Hooks(config), "sturdy-hooks")
