"""Notices an agent that is not set up. One that hides its error behind "Sorry" fails every case, yet never crashes."""

from sturdy_action.audit import naive_inquiries, naive_passes
from sturdy_action.model import PLACEHOLDER, Inquiry, Opinions, SideResult, majority


def passes_nothing(side: SideResult) -> bool:
    passes = (result.passed or majority(result.all_trials).verdict.passed for result in side.results)
    return bool(side.results) and not any(passes)


def is_from_an_agent(side: SideResult) -> bool:
    """Unlike replies that somebody wrote."""
    return side.live or any(each.stamp not in (None, PLACEHOLDER) for each in side.transcripts())


def _always_says_the_same(side: SideResult) -> bool:
    first = side.results[0].transcript if side.results else None
    if not first or first.calls:
        return False
    return all(each.transcript and each.transcript.same_as(first) for each in side.results)


def stuck_inquiries(side: SideResult) -> list[Inquiry]:
    """What must be answered for `is_stuck`."""
    if not _always_says_the_same(side):
        return []
    return [each for result in side.results if result.passed for each in naive_inquiries(result.case)]


def is_stuck(side: SideResult, opinions: Opinions) -> bool:
    """It says the same to everything, and passes only cases that a naive agent passes too."""
    if len(side.results) < 2 or not _always_says_the_same(side):
        return False
    passed = [result.case for result in side.results if result.passed]
    return len(passed) < len(side.results) and all(naive_passes(case, opinions) for case in passed)


def why_no_yardstick(base: SideResult, head: SideResult, opinions: Opinions) -> str | None:
    """Why the base shows nothing, if its agent is broken. Against it every loss would read as "still failing"."""
    if not base.live or not (passes_nothing(base) or (is_stuck(base, opinions) and not is_stuck(head, opinions))):
        return None
    what = "passed no case" if passes_nothing(base) else "gave the same reply to every case"
    return (
        f"The base's agent {what}, so it may lack something that is not in git, such as a `.env` file. "
        f"`setup` can provide that. Its first reply was `{base.results[0].transcript}`."
    )
