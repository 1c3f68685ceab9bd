"""A case in, a reply out: recorded, command, function, endpoint and naive agents, and the pool that runs them."""

from .choosing import agent_name, live_source, require_agent
from .contract import Agent, AgentStartError, ForeignCodeError, MissingKeyError, Source
from .naive import naive_replies
from .pool import Pool
from .recorded import Recorded
from .stamps import Stamps, watched_files
from .workplace import Workplace

__all__ = [
    "Agent",
    "AgentStartError",
    "ForeignCodeError",
    "MissingKeyError",
    "Pool",
    "Recorded",
    "Source",
    "Stamps",
    "Workplace",
    "agent_name",
    "live_source",
    "naive_replies",
    "require_agent",
    "watched_files",
]
