"""A case's `examples` as transcripts."""

from typing import Any

from sturdy_action.formats import read_reply
from sturdy_action.model import Case, Transcript
from sturdy_action.trial import with_steps_marked, with_stubbed_results


def examples_of(case: Case, listed_as: str) -> list[Transcript]:
    """Those under `pass`, or those under `fail`."""
    return [read_example(case, example) for example in case.examples[listed_as]] if case.examples else []


def read_example(case: Case, example: Any) -> Transcript:
    """In a whole run, the example's calls get their results from the stubs."""
    return with_stubbed_results(case, with_steps_marked(case, read_reply(example, case.opening.conversation)))
