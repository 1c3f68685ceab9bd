"""The libraries that are too heavy for the base install."""

import importlib
import importlib.util
import os
import subprocess
import sys
from collections.abc import Mapping

from .errors import SturdyError
from .log import Log
from .text import one_line

_MODULES = {"meaning": ("onnxruntime", "numpy", "tokenizers", "huggingface_hub"), "mcp": ("mcp", "httpx2")}
_INSTALL_SECONDS = 900


def has_extra(name: str) -> bool:
    return all(map(importlib.util.find_spec, _MODULES[name]))


def require_extra(name: str, need: str, environ: Mapping[str, str], log: Log) -> None:
    """Raises unless the extra is there. The host action names a folder of pinned versions to install it from."""
    if has_extra(name):
        return
    if not (folder := environ.get("STURDY_PINNED_EXTRAS")):
        raise SturdyError(f"{need} the `{name}` extra. In your clone of sturdy-action, run `pip install '.[{name}]'`.")
    log.status(f"Installing the `{name}` extra.")
    pinned = os.path.join(folder, f"requirements-{name}.txt")
    command = [sys.executable, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", pinned]
    try:
        subprocess.run(command, capture_output=True, check=True, timeout=_INSTALL_SECONDS)
    except subprocess.SubprocessError as error:
        said = one_line((getattr(error, "stderr", None) or b"").decode(errors="replace")[-600:])
        raise SturdyError(f"The `{name}` extra cannot be installed: {said or 'pip did not finish'}") from None
    importlib.invalidate_caches()
