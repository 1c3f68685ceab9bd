"""Runs a command or a worker: its environment, its limits, and every child that it starts."""

from .base_paths import BasePaths
from .environment import Workplace
from .running import run_shell, tail
from .tree import ProcessTree, end_all_process_trees
