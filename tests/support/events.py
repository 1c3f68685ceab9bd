"""Event payloads, cut down to the fields that matter here. Every name and type is GitHub's own."""

REPOSITORY = "acme/agent"
REPOSITORY_ID = 4242
FORK = "visitor/agent"
FORK_ID = 9001
PULL_NUMBER = 7
NO_COMMIT = "0" * 40


def repository(full_name=REPOSITORY, repository_id=REPOSITORY_ID):
    owner, name = full_name.split("/")
    return {"id": repository_id, "name": name, "full_name": full_name, "owner": {"login": owner}}


def fork():
    return repository(FORK, FORK_ID)


def pull(base_sha, head_sha, *, base="main", head="change", head_repository=None, number=PULL_NUMBER):
    """A pull request, as both events and the REST API give it."""

    def side(ref, sha, repo):
        return {"label": f"{repo['owner']['login']}:{ref}", "ref": ref, "sha": sha, "repo": repo}

    return {
        "number": number,
        "state": "open",
        "base": side(base, base_sha, repository()),
        "head": side(head, head_sha, head_repository or repository()),
    }


def _event(sender="acme", **fields):
    return {**fields, "repository": {**repository(), "default_branch": "main"}, "sender": {"login": sender}}


def pull_request(pull, sender="acme"):
    """Also the payload of `pull_request_target`."""
    return _event(sender, action="synchronize", number=pull["number"], pull_request=pull)


def push(ref, before, after, *, forced=False):
    created, deleted = (not sha.strip("0") for sha in (before, after))
    return _event(ref=ref, before=before, after=after, created=created, deleted=deleted, forced=forced)


def merge_group(base_sha, head_sha):
    group = {
        "base_ref": "refs/heads/main",
        "base_sha": base_sha,
        "head_ref": f"refs/heads/gh-readonly-queue/main/pr-{PULL_NUMBER}-{base_sha}",
        "head_sha": head_sha,
    }
    return _event(action="checks_requested", merge_group=group)


def workflow_dispatch(ref):
    return _event(ref=ref, inputs=None, workflow=".github/workflows/sturdy.yml")


def schedule():
    """No webhook has this payload, and nothing promises more of it than this."""
    return {"schedule": "0 3 * * *"}


def workflow_run(run_id, pull, *, conclusion="success", event="pull_request"):
    """The first run is over, unless `conclusion` is None. `pull_requests` is empty, as it is for every fork."""
    run = {
        "id": run_id,
        "event": event,
        "status": "completed" if conclusion else "queued",
        "conclusion": conclusion,
        "head_branch": pull["head"]["ref"],
        "head_sha": pull["head"]["sha"],
        "head_repository": pull["head"]["repo"],
        "repository": repository(),
        "pull_requests": [],
    }
    return _event(action="completed" if conclusion else "requested", workflow_run=run)
