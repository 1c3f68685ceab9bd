"""From a team's own tools to a first suite: `sturdy tools pull`, `sturdy draft` and `sturdy init`."""

from .drafting import write_drafts
from .pulling import ToolSource, pull_tools
from .writing import write_starter
