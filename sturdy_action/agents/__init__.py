"""Live agents: a command, a function or an endpoint; the one loop that drives them; and the pool."""

from .contract import ForeignCodeError, MissingKeyError
from .family import Family, end_all_families
from .mirror import Mirror
from .plan import SidePlan
from .pool import Pool
from .processes import run_shell, tail
from .progress import Progress
from .sources import agent_name, check_for_endpoint, concurrency_of, live_source
from .workplace import Workplace
