"""What a user, an agent and its tools said to each other, and the one builder that ties a result to its call."""

from .builder import Builder, Place, Result, paired
from .turns import NO_HISTORY, Conversation, Role, SomeConversation, ToolCall, Turn
