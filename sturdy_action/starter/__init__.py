"""`sturdy init`: from nothing to a green first run."""

from .writing import write_starter
