"""The event, the REST client, the sticky comment, artifacts and workflow commands."""

from .artifacts import ARTIFACT_PREFIX, results_of_commit, results_of_run
from .client import ApiError, Client, explain
from .comment import find_pull_requests, put_comment
from .runner import Annotation, Event, annotate, append_summary, read_event, set_outputs
