"""The values that the stages hand on: frozen, typed, and with no I/O."""

from .audit import Audit, Coverage, Finding, Level, NaiveAgent
from .case import REPLY_PHASES, Attempt, Case, Check, Phase, SimulatedUser, Step, numbered_file_stubs
from .comparison import (
    LOSS_KINDS,
    MEASURES,
    STOCK_REASON,
    Accept,
    AgentEdit,
    AgentPart,
    Budgets,
    Change,
    ChangeKind,
    Comparison,
    Cost,
    Edit,
    Measure,
    Move,
    Rules,
    Table,
)
from .exchange import EVENT_STREAM, JSON, USER_ROUTE, Exchange, Hashes, Held, ReplayNeeds, answers_id
from .injection import STANCES, Injection, Stance, outside_texts
from .keys import build, closed_object, of_type, schemas_of
from .matcher import Matcher
from .opinions import NO_OPINIONS, Inquiry, JudgeQuestion, LocalQuestion, Opinion, Opinions, Topic, key_of
from .run import Note, Results, Run, Shard
from .stubs import NO_FILE_STUBS, STUBS, TOOL_RESULTS, FileStubs, Stub, file_stubs, read_tool_results, written_stubs
from .transcript import (
    PLACEHOLDER,
    TOO_MUCH_OUTPUT,
    Failure,
    Request,
    Transcript,
    Usage,
    failed,
    kept_output,
    one_turn,
    too_slow,
)
from .trials import (
    CaseResult,
    SideResult,
    Trial,
    UnwantedAction,
    count_with_silent,
    majority,
    shows_something,
    without_errors,
)
from .verdict import (
    CRASH_CAUSES,
    DIRECTIONS,
    DIRECTIONS_AND_ERROR,
    ERROR_CAUSES,
    NO_ANSWER_CAUSES,
    PASS,
    Cause,
    Direction,
    Fault,
    Verdict,
)
