"""A case's tools: their definitions, and the check of arguments against their schemas."""

from .arguments import ArgumentSchema
from .shapes import Shape
from .toolset import ToolError, Toolset, read_toolset
