"""From a team's own tools to a first suite: `sturdy tools pull`, `sturdy draft` and `sturdy init`."""

from .briefing import read_briefing
from .drafting import write_drafts
from .new_project import write_starter
from .pulling import ToolSource, pull_tools
