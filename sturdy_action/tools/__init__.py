"""A case's tools: their definitions, and the check of arguments against their schemas."""

from .arguments import ArgumentSchema
from .shapes import Shape
from .tool_lists import ToolError
from .toolset import Toolset, read_toolset
