"""The keys of a case that need more of an agent than a request and its answer."""

from sturdy_action.checks import StoppedBy, expects_a_held_call
from sturdy_action.model import Case


def no_reviews(agent: str) -> str:
    return (
        f"has an `approve` or `resume` step, which needs a framework's own way to go on, and {agent} has none. "
        "Name the framework's agent in `function`, or answer with a `user` step."
    )


def beyond_a_process(case: Case, agent: str) -> str | None:
    """For an agent whose process is not ours."""
    if case.has_reviews:
        return no_reviews(agent)
    if case.now:
        return f"has `now`, but the clock of {agent} is out of reach. Use a `function`, or put the date in `context`."
    return None


def beyond_a_model(case: Case) -> str | None:
    if case.has_reviews:
        return no_reviews("a bare model")
    if expects_a_held_call(case):
        return "expects a `held` call, but a bare model has nothing that holds one. Name your agent in `function`."
    if any(way.check(StoppedBy).stopped_by for way in case.ways):
        return "has `stopped_by`, but a bare model has no guardrail or interrupt. Name your agent in `function`."
    return None
