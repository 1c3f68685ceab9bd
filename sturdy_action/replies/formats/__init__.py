"""Providers' and frameworks' replies, as they come. A shape that no reader knows is an error, never silence."""

from .calls import hidden_calls, read_call
from .dispatch import error_in, is_provider_reply, read_any
from .usage import tokens_in

__all__ = ["error_in", "hidden_calls", "is_provider_reply", "read_any", "read_call", "tokens_in"]
