"""A GitHub on loopback: real git over HTTP, and the REST routes that the action uses, with their limits."""

import base64
import io
import itertools
import re
import subprocess
import zipfile
from urllib.parse import urlencode

from .events import REPOSITORY, REPOSITORY_ID
from .project import ENVIRON, git
from .server import Response, Server

TOKEN = "ghs_theJobsOwnToken0123456789"
PERSONAL_TOKEN = "github_pat_aPersonalToken0123456789"
APP_TOKEN = "ghs_anAppsToken0123456789"
BOT = "github-actions[bot]"
LOGINS = {TOKEN: BOT, PERSONAL_TOKEN: "acme-ci", APP_TOKEN: "acme-checks[bot]"}
COMMENT_LIMIT = 65536

NOT_FOUND = Response(404, {"message": "Not Found"})
NOT_ACCESSIBLE = Response(403, {"message": "Resource not accessible by integration"})


def zipped(files, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method, compresslevel=1) as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


class FakeGitHub(Server):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.bare = folder / REPOSITORY
        self.create_repository()
        self.api_url = f"{self.url}/api/v3"
        self.comments = []
        self.pulls = {}
        self.artifacts = []
        # What the job's own token may do.
        self.permissions = {"contents": "read", "pull-requests": "write", "actions": "read"}
        self._downloads = {}
        self._faults = []
        self._ids = itertools.count(1000)

    def create_repository(self, *options):
        self.bare.mkdir(parents=True)
        git(self.bare, "init", "--quiet", "--bare", "--template=", "--initial-branch=main", *options)
        with (self.bare / "config").open("a") as config:
            config.write("[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n[receive]\nautoGc = false\n")

    def add_comment(self, login, body):
        self.comments.append({"id": next(self._ids), "user": {"login": login}, "body": body})
        return self.comments[-1]

    def own_comments(self, login=BOT):
        return [each["body"] for each in self.comments if each["user"] and each["user"]["login"] == login]

    def add_artifact(self, name, content, run_id, head_sha, *, head_branch="main", head_repository_id=REPOSITORY_ID):
        run = {
            "id": run_id,
            "repository_id": REPOSITORY_ID,
            "head_repository_id": head_repository_id,
            "head_branch": head_branch,
            "head_sha": head_sha,
        }
        number = next(self._ids)
        artifact = {"id": number, "name": name, "size_in_bytes": len(content), "expired": False, "workflow_run": run}
        self.artifacts.insert(0, artifact)
        self._downloads[number] = content
        return artifact

    def fail(self, route, response, *, times=1, takes_effect=False):
        """Answer the next requests that match `route`, such as `POST /issues`, with `response` or a call of it."""
        self._faults += [(route, response, takes_effect)] * times

    def routes(self):
        return [_route(request) for request in self.requests]

    def handle(self, request):
        for fault in self._faults:
            route, response, takes_effect = fault
            if re.match(route, _route(request)):
                self._faults.remove(fault)
                if takes_effect:
                    self._answer(request)
                return response() if callable(response) else response
        return self._answer(request)

    def _answer(self, request):
        if request.path.startswith(f"/{REPOSITORY}"):
            return self._git(request)
        if request.path.startswith("/storage/"):  # a signed link, which takes no token
            content = self._downloads[int(request.path.rpartition("/")[2])]
            return Response(400) if "Authorization" in request.headers else Response(200, content)
        token, route = request.headers.get("Authorization", "").removeprefix("Bearer "), _route(request)
        if token not in LOGINS:
            return Response(401, {"message": "Bad credentials"})
        if request.path == f"{self.api_url.removeprefix(self.url).removesuffix('/v3')}/graphql":
            return Response(200, {"data": {"viewer": {"login": LOGINS[token]}}})
        if route == "GET /user":
            return Response(200, {"login": LOGINS[token]}) if token == PERSONAL_TOKEN else NOT_ACCESSIBLE
        scope = "actions" if route.startswith("GET /actions/") else "pull-requests"
        enough = ("read", "write") if request.method == "GET" else ("write",)
        if token == TOKEN and self.permissions.get(scope) not in enough:
            return NOT_ACCESSIBLE
        return self._actions(request, route) if scope == "actions" else self._pulls(request, route, LOGINS[token])

    def _pulls(self, request, route, login):
        if re.fullmatch(r"GET /issues/\d+/comments", route):
            return self._page(request, self.comments)
        if route.startswith(("POST /issues/", "PATCH /issues/comments/")):
            return self._write_comment(request, login)
        if (number := re.fullmatch(r"GET /pulls/(\d+)", route)) and int(number[1]) in self.pulls:
            return Response(200, self.pulls[int(number[1])])
        if route == "GET /pulls":
            state, head = request.query.get("state", "open"), request.query.get("head")
            pulls = [pull for pull in self.pulls.values() if state in ("all", pull["state"])]
            return self._page(request, [pull for pull in pulls if head in (None, pull["head"]["label"])])
        return NOT_FOUND

    def _actions(self, request, route):
        if listing := re.fullmatch(r"GET /actions(?:/runs/(\d+))?/artifacts", route):
            named = [each for each in self.artifacts if request.query.get("name") in (None, each["name"])]
            found = [each for each in named if listing[1] in (None, str(each["workflow_run"]["id"]))]
            page = self._page(request, found)
            return page._replace(body={"total_count": len(found), "artifacts": page.body})
        for artifact in self.artifacts:
            if route == f"GET /actions/artifacts/{artifact['id']}/zip":
                if artifact["expired"]:
                    return Response(410, {"message": "Artifact has expired"})
                other_host = self.url.replace("127.0.0.1", "localhost")
                return Response(302, b"", {"Location": f"{other_host}/storage/{artifact['id']}"})
        return NOT_FOUND

    def _page(self, request, items):
        size, page = min(100, int(request.query.get("per_page", 30))), int(request.query.get("page", 1))
        link = f'<{self.url}{request.path}?{urlencode({**request.query, "page": page + 1})}>; rel="next"'
        return Response(200, items[(page - 1) * size : page * size], {"Link": link} if items[page * size :] else None)

    def _write_comment(self, request, login):
        body = request.json["body"]
        if len(body) > COMMENT_LIMIT:
            error = {
                "resource": "IssueComment",
                "code": "unprocessable",
                "field": "data",
                "message": "Body is too long",
            }
            return Response(422, {"message": "Validation Failed", "errors": [error]})
        if request.method == "POST":
            return Response(201, self.add_comment(login, body))
        for comment in self.comments:
            if request.path.endswith(f"/{comment['id']}"):
                comment["body"] = body
                return Response(200, comment)
        return NOT_FOUND

    def _git(self, request):
        """The repository is private, and takes exactly one header with the token."""
        login = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        if [value.split()[-1] for value in request.headers.get_all("Authorization", [])] != [login]:
            return Response(401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        variables = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": urlencode(request.query),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.body, env={**ENVIRON, **variables}, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Response(int(headers.pop("Status", "200").split()[0]), body, headers)


def _route(request):
    return f"{request.method} {request.path.removeprefix('/api/v3').removeprefix(f'/repos/{REPOSITORY}')}"
