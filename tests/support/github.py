"""A GitHub on loopback: real git over HTTP, and the REST routes that the action uses, with their limits."""

import base64
import re
import subprocess
from urllib.parse import urlencode

from .project import ENVIRON, git
from .server import Response, Server

REPOSITORY = "acme/agent"
REPOSITORY_ID = 4242
TOKEN = "ghs_theJobsOwnToken0123456789"
BOT = "github-actions[bot]"
COMMENT_LIMIT = 65536


class FakeGitHub(Server):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.bare = folder / REPOSITORY
        self.bare.mkdir(parents=True)
        git(self.bare, "init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        with (self.bare / "config").open("a") as config:
            config.write("[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n")
        self.api_url = f"{self.url}/api/v3"
        self.comments = []
        self.pulls = {}

    def add_comment(self, login, body):
        self.comments.append({"id": 1000 + len(self.comments), "user": {"login": login}, "body": body})
        return self.comments[-1]

    def own_comments(self):
        return [each["body"] for each in self.comments if each["user"]["login"] == BOT]

    def handle(self, request):
        if request.path.startswith(f"/{REPOSITORY}"):
            return self._git(request)
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return Response(401, {"message": "Bad credentials"})
        if request.path == "/api/graphql":
            return Response(200, {"data": {"viewer": {"login": BOT}}})
        route = f"{request.method} {request.path.removeprefix('/api/v3').removeprefix(f'/repos/{REPOSITORY}')}"
        if route == "GET /user":
            return Response(403, {"message": "Resource not accessible by integration"})
        if re.fullmatch(r"GET /issues/\d+/comments", route):
            return self._page(request, self.comments)
        if route.startswith(("POST /issues/", "PATCH /issues/comments/")):
            return self._write_comment(request)
        if (number := re.fullmatch(r"GET /pulls/(\d+)", route)) and int(number[1]) in self.pulls:
            return Response(200, self.pulls[int(number[1])])
        return Response(404, {"message": "Not Found"})

    def _page(self, request, items):
        size, page = min(100, int(request.query.get("per_page", 30))), int(request.query.get("page", 1))
        link = f'<{self.url}{request.path}?{urlencode({**request.query, "page": page + 1})}>; rel="next"'
        return Response(200, items[(page - 1) * size : page * size], {"Link": link} if items[page * size :] else None)

    def _write_comment(self, request):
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
            return Response(201, self.add_comment(BOT, body))
        for comment in self.comments:
            if request.path.endswith(f"/{comment['id']}"):
                comment["body"] = body
                return Response(200, comment)
        return Response(404, {"message": "Not Found"})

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
