"""Where an agent's process runs, and what it may see."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from .base_paths import BasePaths
from .tree import ProcessTree

# The job's credentials, and the files through which a process could forge this step's results.
_TOKENS = ("INPUT_GITHUB-TOKEN", "GITHUB_TOKEN", "GH_TOKEN")
_WITHHELD = (
    *_TOKENS,
    *("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_URL"),
    *("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE"),
    *("GITHUB_ARTIFACTS", "GITHUB_ARTIFACTS_LIST", "STURDY_PINNED_EXTRAS"),
)
_HOST_ADVICE = (
    " The action's container has none of your job's runtimes or packages: "
    "use `sturdybench/action/host@v1`, which runs the agent in the job's own environment."
)


class Workplace(NamedTuple):
    folder: Path
    environ: Mapping[str, str]
    processes: ProcessTree
    # On the base's side.
    base_paths: BasePaths | None = None
    # Under `--debug`, the agent writes to the user's terminal, and a function reads from it too.
    has_terminal: bool = False

    @property
    def host_advice(self) -> str:
        return _HOST_ADVICE if self.environ.get("STURDY_CONTAINER") else ""

    def environment(self) -> dict[str, str]:
        tokens = [value for name in _TOKENS if len(value := self.environ.get(name, "")) >= 8]
        tokens.append("_runner_file_commands")  # the folder of every file command, also of one that is new
        kept = {
            name: self.with_base_paths(value, is_code=name in ("PYTHONPATH", "NODE_PATH"))
            for name, value in self.environ.items()
            if not name.startswith("INPUT_") and name not in _WITHHELD and not any(each in value for each in tokens)
        }
        if self.base_paths:
            # Ahead of an editable install, which points at the checkout.
            roots = [*self.import_roots(), *filter(None, [kept.get("PYTHONPATH")])]
            kept["PYTHONPATH"] = os.pathsep.join(roots)
        return {**kept, **self.processes.mark(), "PWD": str(self.folder)}

    def past_proxies(self) -> "Workplace":
        """Many HTTP clients would send even a request for loopback to the job's proxy."""
        if not any(name.lower() in ("http_proxy", "all_proxy") for name in self.environ):
            return self
        direct = ",".join(filter(None, (self.environ.get("no_proxy") or self.environ.get("NO_PROXY"), "127.0.0.1")))
        return self.having({"no_proxy": direct, "NO_PROXY": direct})

    def having(self, variables: Mapping[str, str]) -> "Workplace":
        return self._replace(environ={**self.environ, **variables})

    def without_folder(self, printed: str) -> str:
        """Paths in a traceback are then the same on every machine, and on both sides."""
        return re.sub(rf"(?<![\w./-]){re.escape(str(self.folder))}/", "", printed)

    def import_roots(self) -> list[str]:
        return [str(path) for path in (self.folder, self.folder / "src") if path.is_dir()]

    def with_base_paths(self, text: str, *, is_code: bool = True) -> str:
        return self.base_paths.turned(text, self.environ, always=is_code) if self.base_paths else text
