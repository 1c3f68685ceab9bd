"""Errors, limits, strict loaders, files and safe text: what every other package stands on."""

from . import limits
from .checkout import ignored_by_git, repository_root
from .documents import LFS_POINTER, Document, Place, decode, load_document, read_document
from .errors import Problem, SturdyError, suggest
from .files import make_folder, write_file
from .log import Log
from .redaction import add_secret, add_secrets_from, redact, redacted_json
from .strict_json import JsonDocument, JsonError, parse_json, parse_json_lines
from .text import clip, count, describe, json_type, one_line, printable, show
from .tree import DiskTree, Tree, check_size, find_files
from .values import compact_json, fingerprint, same_json, too_deep

__all__ = [
    "LFS_POINTER",
    "DiskTree",
    "Document",
    "JsonDocument",
    "JsonError",
    "Log",
    "Place",
    "Problem",
    "SturdyError",
    "Tree",
    "add_secret",
    "add_secrets_from",
    "check_size",
    "clip",
    "compact_json",
    "count",
    "decode",
    "describe",
    "find_files",
    "fingerprint",
    "ignored_by_git",
    "json_type",
    "limits",
    "load_document",
    "make_folder",
    "one_line",
    "parse_json",
    "parse_json_lines",
    "printable",
    "read_document",
    "redact",
    "redacted_json",
    "repository_root",
    "same_json",
    "show",
    "suggest",
    "too_deep",
    "write_file",
]
