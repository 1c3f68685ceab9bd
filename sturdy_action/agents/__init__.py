"""Live agents: a command, a function or an endpoint; and the pool that asks them."""

from .contract import ForeignCodeError
from .pool import Pool
from .sources import agent_name, check_for_endpoint, concurrency_of, live_source
