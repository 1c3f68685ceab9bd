"""What a user, an agent and its tools said to each other, and the one builder that ties a result to its call."""

from .accounts import contradictions, paired
from .builder import Builder, Place, Result
from .errors import FAILED_WHEN, has_error_mark
from .turns import NO_HISTORY, Conversation, Review, Role, SomeConversation, Stop, ToolCall, Turn
