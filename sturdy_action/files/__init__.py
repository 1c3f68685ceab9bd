"""Files on a disk or in a commit: finding them, reading JSON and YAML with their lines, and atomic writes."""

from .documents import (
    LFS_POINTER,
    Document,
    JsonDocument,
    decode,
    is_a_report,
    is_json_lines,
    json_lines,
    load_document,
    read_commented_json,
    read_document,
    read_text,
)
from .tree import NEVER_WALKED, DiskTree, Tree, check_size, find_files
from .writing import locked, make_folder, remove_file, write_file
