"""What users keep between runs: recordings and their stamps, and results files. Every format ever released opens."""

from .base_trials import BASE_KEY, BaseTrials, base_trials_field, base_trials_in
from .exchanges import (
    EXCHANGES_KEY,
    REPLAY_KEYS,
    SecretInStreamError,
    Shared,
    exchanges_in,
    parts_behind,
    replay_fields,
    replay_needs_of,
)
from .helper_stamps import helper_stamp
from .inputs import EVERYTHING, Listing, covers, is_a_dependency_file
from .judgements import JUDGED_KEY, is_by, judge_stamp, recorded_answers, with_answers
from .masking import storable
from .migrations import stored_verdicts
from .recorded import RecordedSource, transcript_in
from .responses_file import Recording, looks_like_responses, parse_responses, read_both_sides, read_responses
from .responses_writer import Journal, format_entries, numbered_entries, write_recording
from .results_reader import is_results, merge_files, read_run, run_from
from .results_writer import audit_document, results_json
from .stamps import SEAL_KEY, Ancestor, Staleness, Stamps, add_listing, add_receipt, seal_of
from .watching import Watch
