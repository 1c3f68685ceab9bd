"""Answers an agent's calls from a case's stubs, in place of its real tools. Pure."""

from .stubs import Answers
from .toolbox import OutOfStepsError, Toolbox
