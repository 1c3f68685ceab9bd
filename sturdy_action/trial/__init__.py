"""One trial of a case: who answers the agent's calls, what is kept of it, and when it stops. Pure."""

from .backings import Backing, Kind, Rules, key_of
from .ledger import Ledger, misfit_in_words
from .playing import Agent, play
from .recorder import OutOfStepsError, Recorder
from .stand_ins import Faked, StandIns, Words
from .stopping import held_to, recorded, stop_rule, with_steps_marked, with_stubbed_results
from .stubs import Stubs
from .tape import Passing, Sending, Tape, Witness
