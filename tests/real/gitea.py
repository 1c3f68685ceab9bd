"""A Gitea on loopback, with one user."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import requests

from tests.support.project import ENVIRON

from .installing import conda_tool
from .programs import free_port, output_of, serving

_NOBODY = 65534
_CONFIGURATION = """\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
"""


class Gitea(NamedTuple):
    url: str
    token: str

    @property
    def api_url(self):
        return f"{self.url}/api/v1"

    def ask(self, method, path, **body):
        headers = {"Authorization": f"Bearer {self.token}"}
        response = requests.request(method, self.api_url + path, json=body or None, headers=headers, timeout=60)
        assert response.ok, response.text
        return response.json()

    def git_url(self, repository):
        return f"{self.url.replace('//', f'//token:{self.token}@')}/{repository}"


@contextlib.contextmanager
def running_gitea(user):
    installed, port = conda_tool("gitea"), free_port()
    # Gitea refuses to run as root, and another user can reach neither root's cache nor pytest's folders.
    with tempfile.TemporaryDirectory(prefix="sturdy-gitea-") as name:
        home = Path(name)
        gitea = shutil.copy(installed, home)
        (home / "custom/conf").mkdir(parents=True)
        (home / "custom/conf/app.ini").write_text(_CONFIGURATION.format(port=port))
        options = {"cwd": home, "env": {"PATH": ENVIRON["PATH"], "HOME": name, "GITEA_WORK_DIR": name}}
        if os.geteuid() == 0:
            output_of("chown", "--recursive", f"{_NOBODY}:{_NOBODY}", home)
            options.update(user=_NOBODY, group=_NOBODY, extra_groups=[])

        output_of(gitea, "migrate", **options)
        account = [f"--username={user}", f"--email={user}@example.com", "--must-change-password=false"]
        output_of(gitea, "admin", "user", "create", "--random-password", *account, **options)
        token = output_of(
            gitea, "admin", "user", "generate-access-token", f"--username={user}", "--scopes=all", "--raw", **options
        )
        server = Gitea(f"http://127.0.0.1:{port}", token)
        with serving([gitea, "web"], f"{server.url}/api/healthz", home / "log.txt", patience=120, **options):
            yield server
