"""Other people's formats as case files. Nothing here writes a file."""

from .bfcl import import_bfcl
from .imported import Imported
from .transcript import import_transcript

__all__ = ["Imported", "import_bfcl", "import_transcript"]
