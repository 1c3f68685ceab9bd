"""Who answers the questions that checks ask about a reply: the local meaning model, and a judge."""

from .judge import Judge
from .loading import meaning_model
