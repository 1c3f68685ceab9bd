"""Live agents: a command, a function or an endpoint; and the pool that asks them."""

from .endpoint import check_for_endpoint
from .pool import Exchanges, Pool, agent_name, concurrency_of
from .stand_ins import Fakes
from .workers import ForeignCodeError, UntestableError
