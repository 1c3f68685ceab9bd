"""The `sturdy` and `sturdy-action` commands."""

import gc
import importlib


def launch(front: str = "cli") -> None:
    gc.disable()  # a run builds millions of objects and next to no cycles; collecting would triple its time
    module = importlib.import_module(f"sturdy_action.{front}.main")
    importlib.import_module("sturdy_action.api").run_as_script(module.main)


def launch_action() -> None:
    launch("action")


if __name__ == "__main__":
    launch()
