"""Errors, limits, JSON values and safe text: what every other package stands on."""

from sturdy_action import __version__ as VERSION  # noqa: N812

from . import lazy, limits
from .errors import Mismatch, Place, Problem, SturdyError, did_you_mean, dotted, suggest
from .log import Log
from .patterns import PatternTimeoutError, pattern_error, search_pattern
from .redaction import (
    add_listed_secrets,
    add_secret,
    add_secrets_from,
    holds_a_secret,
    json_text,
    masked,
    redact,
    redacted_json,
)
from .strict_json import JsonError, parse_json, parse_within_limits
from .text import clip, count, describe, json_type, last_part, one_line, printable, show
from .values import REMARK_KEYS, Json, compact_json, equal_json, fingerprint, is_remark, listed, same_json, too_deep
from .word_diff import word_differences
