"""Providers' and frameworks' replies, as they come. A shape that no reader knows is an error, never silence."""

from .calls import read_call
from .dispatch import error_in, is_provider_reply, read_any
from .hidden import hidden_calls
from .usage import tokens_in

__all__ = ["error_in", "hidden_calls", "is_provider_reply", "read_any", "read_call", "tokens_in"]
