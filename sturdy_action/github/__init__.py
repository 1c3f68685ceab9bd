"""The event, the REST client, the sticky comment, artifacts and workflow commands."""

from .artifacts import ARTIFACT_PREFIX, results_of_commit, results_of_run
from .client import ApiError, Client
from .commands import Annotation, annotate, append_summary, set_outputs
from .comment import find_pull_requests, put_comment
from .event import Event, read_event
from .refusals import explain
