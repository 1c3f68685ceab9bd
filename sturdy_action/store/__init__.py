"""What users keep between runs: recordings and their stamps, and results files. Every format ever released opens."""

from .judgements import is_by, judge_stamp, recorded_answers, with_answers
from .masking import storable
from .migrations import stored_verdicts
from .replay import RecordedSource, transcript_in
from .responses_file import Recording, looks_like_responses, parse_responses, read_responses
from .responses_writer import Journal, format_entries, numbered_entries, write_recording
from .results_reader import is_results, merge_files, read_run, run_from
from .results_writer import audit_document, results_json
from .stamps import Stamps
from .watching import Watch
