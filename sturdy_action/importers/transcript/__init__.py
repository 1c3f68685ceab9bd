"""A logged conversation as a draft case."""

from .importing import import_transcript

__all__ = ["import_transcript"]
