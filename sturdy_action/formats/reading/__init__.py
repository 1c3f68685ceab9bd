"""What the formats share: messages, their blocks and calls, in every spelling."""

from .calls import ECHOED, hidden_calls, hosted_call, only_streamed_choice, parsed_arguments, read_call, refuse_unread
from .draft import Draft
from .message import is_call_part, is_known_part, read_message, read_parts, role_of, stop_reason, unwrapped
from .reader import Reader, read_after, read_one, read_turns
from .results import LoggedResult, results_in
from .shapes import UnknownShapeError, a_text, an_object, first, merged, objects, only, steps_of, without
from .spellings import listed_messages, plain_messages, without_reasoning
from .usage import model_in, usage_in
