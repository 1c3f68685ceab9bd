"""Says which kind of refusal an API error is, and its cure."""

import re

from .client import ApiError, Client, NotSentError


def explain(error: ApiError, client: Client, permission: str) -> str:
    """`permission` is what the request needs."""
    if isinstance(error, NotSentError):
        return str(error)
    if error.rate_limited:
        return f"GitHub's rate limit is used up ({error}). Run again later."
    if error.may_have_worked:
        return f"GitHub did not answer ({error}). Run again later."
    if error.status not in (401, 403, 404):
        return f"GitHub refused the request ({error})."
    if not client.token:
        return f"`github-token` is empty ({error}), as a secret is for a fork or Dependabot. Leave the input out."
    if error.status == 401:
        return f"GitHub does not accept the token ({error}). Check the `github-token` input."
    for words, cause, cure in (
        (r"\blocked", "The conversation is locked", "Unlock it, or read the job summary."),
        ("archived", "The repository is archived", "Read the job summary."),
        ("SAML", "The token is not authorised for single sign-on", "Authorise it for the organisation."),
        ("personal access token", "The token lacks a permission", f"Grant it `{permission}` on this repository."),
    ):
        if re.search(words, str(error)):
            return f"{cause} ({error}). {cure}"
    if client.event.from_fork and permission.endswith("write"):
        return (
            f"A fork's pull request has a read-only token ({error}). The job summary has the report; "
            "to comment too, add the `workflow_run` workflow from docs/guides/forks.md."
        )
    if error.status == 403 and "not accessible" not in str(error):
        return f"GitHub, or a proxy in front of it, forbids the request ({error})."
    block = "\n".join(f"  {line}" for line in dict.fromkeys(("contents: read", "pull-requests: write", permission)))
    return (
        f"The token lacks a permission ({error}). Grant it to the App if the token is an App's, or else add to the "
        f"job:\npermissions:\n{block}"
    )
