"""Providers' and frameworks' messages, read and written. A shape that no reader knows is an error, never silence."""

from .case_messages import MESSAGE_SCHEMA, read_messages
from .dispatch import APIS, MODEL_APIS, is_provider_reply, read_provider
from .entries import read_answer, read_reply, reply_entry, tidied
from .errors import ErrorBody, error_body, result_in
from .format import Api, ModelApi
from .history import HOSTED_CALL, read_history, read_request
from .offers import BuiltIn, Offer, answered_calls_in, may_bring_calls, offer_in, turn_in
from .reading.calls import hidden_calls, read_call
from .reading.message import is_known_part, is_result
from .reading.results import as_text
from .reading.shapes import UnknownShapeError
from .reading.spellings import OUTPUT_TOOL
from .views import View, asks_for_a_turn, changes_the_servers_state, events_in, views_of
