"""A case's tools: their definitions, and the check of arguments against their schemas."""

from .arguments import ArgumentSchema
from .dialects import rewritten
from .errors import ToolError
from .names import (
    has_a_reading_verb,
    is_named_like_a_read,
    is_named_like_a_write,
    is_named_like_outside_content,
    letters_of,
    plain_forms,
    without_lead_in,
    words_in,
)
from .shapes import ABSENT, ANYTHING, Shape
from .toolset import Toolset, read_toolset
