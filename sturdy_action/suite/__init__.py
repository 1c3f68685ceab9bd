"""The loading and checking of case files."""

from .building import build_case, case_mismatches
from .file_schema import case_file_schema, schema_mismatches
from .loading import Suite, load_files, load_suite, read_tools_file
from .selection import BLANKS_FILE, DRAFTS_WAIT, case_files, looks_like_cases, select
from .variants import variants_of
