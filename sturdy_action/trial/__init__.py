"""One trial of a case: who answers the agent's calls, what is kept of it, and when it stops. Pure."""

from .backings import Backing, Kind, Rules
from .ledger import Ledger, misfit_in_words
from .recorder import Agent, OutOfStepsError, Recorder, play
from .stopping import held_to, recorded, stop_rule, with_steps_marked
from .stubs import Stubs, with_stubbed_results
from .tape import Passing, Sending, Tape, Witness
