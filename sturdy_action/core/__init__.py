"""Errors, limits, JSON values and safe text: what every other package stands on."""

from sturdy_action import __version__ as VERSION  # noqa: N812

from . import limits
from .differences import text_differences, word_differences
from .errors import Mismatch, Place, Problem, SturdyError
from .json_values import (
    REMARK_KEYS,
    Json,
    JsonError,
    compact_json,
    decoded,
    equal_json,
    fingerprint,
    fingerprint_of_text,
    is_remark,
    listed,
    merged,
    parse_json,
    parse_within_limits,
    same_json,
    stable_json,
    too_deep,
)
from .log import Log
from .pairing import can_pair_in_order, maximum_matching
from .patterns import PatternTimeoutError, pattern_error, search_pattern
from .redaction import (
    add_secret,
    add_secrets_from,
    holds_a_secret,
    json_text,
    list_as_secret,
    masked,
    masked_under,
    redact,
    redacted_json,
)
from .text import (
    clip,
    count,
    describe,
    did_you_mean,
    dotted,
    json_type,
    last_part,
    one_line,
    printable,
    show,
    shown_all,
    suggest,
)
from .words import fold, fold_words, has_word, plain_characters
