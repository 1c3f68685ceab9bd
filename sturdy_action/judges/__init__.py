"""Who answers the questions that checks ask about a reply: the local meaning model, and a judge."""

from .judge import Judge
from .panel import Panel, Read, lazy_meaning_model, meaning_model, require_a_judge
