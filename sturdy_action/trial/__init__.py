"""One trial of a case: who answers the agent's calls, what is kept of it, and when it stops. Pure."""

from .ledger import Backing, Kind, Ledger, Rules
from .recorder import Agent, OutOfStepsError, Recorder, play
from .stopping import recorded, stop_rule, with_steps_marked
from .stubs import Stubs, with_stubbed_results
from .tape import Passing, Sending, Tape, Witness
