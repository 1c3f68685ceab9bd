"""What the formats share: messages, their blocks and calls, in every spelling."""

from .calls import hosted_call, read_call
from .draft import Draft
from .hidden import ECHOED, hidden_calls, only_streamed_choice, refuse_unread
from .message import read_message, role_of, stop_reason, unwrapped
from .parts import is_call_part, is_known_part, read_parts
from .reader import Reader, read_after, read_one, read_turns
from .reasoning import without_reasoning
from .results import LoggedResult, results_in
from .shapes import UnknownShapeError, a_text, an_object, first, objects, only, steps_of
from .spellings import listed_messages, plain_messages
from .usage import usage_in
