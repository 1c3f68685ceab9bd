"""A case's tools: their definitions, and the check of arguments against their schemas."""

from .arguments import ArgumentSchema
from .dialects import rewritten
from .shapes import Shape
from .tool_lists import ToolError
from .toolset import Toolset, is_named_like_a_read, read_toolset
