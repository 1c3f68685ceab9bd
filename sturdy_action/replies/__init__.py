"""The one `Reply` type, a reader for each wire format, and responses files."""

from .entries import read_reply, reply_entry
from .model import CRASH_CAUSES, ERROR_CAUSES, NO_ANSWER_CAUSES, PLACEHOLDER, Call, Failure, Reply, Tokens, failed
from .responses_file import (
    Recording,
    format_entries,
    looks_like_responses,
    numbered_entries,
    parse_responses,
    read_responses,
)

__all__ = [
    "CRASH_CAUSES",
    "ERROR_CAUSES",
    "NO_ANSWER_CAUSES",
    "PLACEHOLDER",
    "Call",
    "Failure",
    "Recording",
    "Reply",
    "Tokens",
    "failed",
    "format_entries",
    "looks_like_responses",
    "numbered_entries",
    "parse_responses",
    "read_reply",
    "read_responses",
    "reply_entry",
]
