"""Live agents: a command, a function or an endpoint; and the pool that asks them."""

from .endpoint import check_for_endpoint
from .pool import Pool, agent_name, concurrency_of, live_source
from .workers import ForeignCodeError
