"""Lets one line register a check, a format or an audit rule."""

import importlib
from typing import Any


def registered(package: str, *names: str) -> tuple[Any, ...]:
    """The classes with these names, each as `module:Class` within the package."""
    pairs = (name.split(":") for name in names)
    return tuple(getattr(importlib.import_module(f"{package}.{module}"), name) for module, name in pairs)
