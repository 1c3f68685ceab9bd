"""Providers' and frameworks' messages, read and written. A shape that no reader knows is an error, never silence."""

from .dispatch import is_provider_reply, read_provider
from .entries import read_reply, reply_entry, tidied
from .format import Api
from .history import MESSAGE_SCHEMA, read_history, read_messages
from .reading import UnknownShapeError, read_call
from .registry import APIS
