"""Other people's formats as case files. Nothing here writes a file."""

from .bfcl.importing import import_bfcl
from .transcript.importing import import_transcript
