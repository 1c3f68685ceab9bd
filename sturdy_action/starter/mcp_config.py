"""How to reach an MCP server, as a client's `mcp.json` says it. Nothing here starts one."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from sturdy_action.core import Place, Problem, SturdyError, add_secret, clip, is_remark, limits, suggest
from sturdy_action.files import DiskTree, read_commented_json
from sturdy_action.settings import Job
from sturdy_action.settings.secrets import learn_arguments, learn_header, learn_variables, variables_in
from sturdy_action.tools.client_config import servers_in
from sturdy_action.tools.shapes import list_at, object_at

_A_VARIABLE = r"\$\{(?P<braced>[^${}]+)\}|\$(?P<bare>[A-Za-z_]\w*)"
_Scalar = str | int | float | bool | None


class Program(NamedTuple):
    name: str
    command: str
    args: list[str]
    env: dict[str, str]
    folder: Path


class Address(NamedTuple):
    name: str
    url: str
    headers: dict[str, str]
    is_sse: bool = False


class Choice(NamedTuple):
    """A server, and which of its tools the client offers."""

    server: Program | Address
    included: list[str] | None = None
    excluded: Sequence[str] = ()

    def offers(self, tool: str) -> bool:
        return tool not in self.excluded and (self.included is None or tool in self.included)


class _Written(msgspec.Struct, rename="camel"):
    type: str = ""
    command: str = ""
    args: list[str | int | float] = []
    env: dict[str, _Scalar] = {}
    env_file: str = ""
    cwd: str = ""
    url: str = ""
    http_url: str = ""  # Gemini CLI
    server_url: str = ""  # Windsurf
    headers: dict[str, _Scalar] = {}
    include_tools: list[str] | None = None
    exclude_tools: list[str] = []
    disabled_tools: list[str] = []


def read_config(job: Job, path: str, names: Sequence[str]) -> list[Choice]:
    """The servers with these names or, with none given, all that are switched on."""
    config = _Config(job, path)
    for name in names:
        if name not in config.servers:
            raise config.error((), f"has no server `{clip(name, 80)}`. {suggest(name, config.servers)}")
    picked = list(dict.fromkeys(names)) or list(filter(config.is_on, config.servers))
    if not picked:
        raise config.error((), "has no server that is switched on. Add one, or name a disabled one with `--server`.")
    if len(picked) > limits.MCP_SERVERS:
        raise config.error((), f"has more than the limit of {limits.MCP_SERVERS} servers. Pick some with `--server`.")
    return list(map(config.choice, picked))


class _Config:
    def __init__(self, job: Job, path: str) -> None:
        self._path = path
        self._environ = job.environ
        self._document = read_commented_json(DiskTree(job.folder), path)
        self._place, servers = servers_in(self._document.data)
        if not self._place:
            raise self.error((), "names no MCP servers. Give a client's file, with `mcpServers` or `servers`.")
        self.servers = {name: each for name, each in servers.items() if isinstance(each, dict) or not is_remark(name)}
        around = self._document.data if len(self._place) == 1 else self._document.data[self._place[0]]
        self._inputs = {str(each.get("id")): each for each in list_at(around, "inputs") if isinstance(each, dict)}
        home = Path(job.environ.get("HOME") or Path.home())
        self._workspace = _workspace(Path(os.path.normpath(job.folder / path)), job.folder, home)
        self._predefined = {
            **dict.fromkeys(("workspaceFolder", "workspaceRoot", "cwd"), str(self._workspace)),
            **dict.fromkeys(("pathSeparator", "/"), os.sep),
            "workspaceFolderBasename": self._workspace.name,
            "userHome": str(home),
        }

    def error(self, place: Place, message: str) -> SturdyError:
        subject = f"the server `{clip(str(place[0]), 80)}` " if place else ""
        return SturdyError(Problem(subject + message, self._path, self._document.line((*self._place, *place))))

    def is_on(self, name: str) -> bool:
        server = object_at(self.servers, name)
        lists = object_at(self._document.data, "mcp")  # Gemini CLI
        is_allowed = name in (list_at(lists, "allowed") or [name]) and name not in list_at(lists, "excluded")
        return is_allowed and not server.get("disabled") and server.get("enabled") is not False

    def choice(self, name: str) -> Choice:
        given = self.servers[name]
        if isinstance(given, dict):
            given = {key: value for key, value in given.items() if value is not None}
        try:
            written = msgspec.convert(given, _Written)
        except msgspec.ValidationError as error:
            why, _, where = str(error).partition(" - at `$.")
            keys = re.findall(r"^\w+", where)
            raise self.error([name, *keys], f"has a bad `{''.join(keys) or name}`. {why}. Correct it.") from None
        url = written.http_url or written.server_url or written.url
        if written.command and (not url or written.type == "stdio"):
            server: Program | Address = self._program(name, written)
        elif url:
            server = self._address(name, written, url)
        else:
            raise self.error([name], "has no `command` and no `url`. Add one.")
        return Choice(server, written.include_tools, [*written.exclude_tools, *written.disabled_tools])

    def _program(self, name: str, written: _Written) -> Program:
        env = self._values(written.env, (name, "env"))
        if written.env_file:
            file = self._workspace / self._expanded(written.env_file, (name, "envFile"))
            if not os.path.isfile(file):
                raise self.error([name, "envFile"], f"needs the file `{file}`. Add it, or correct `envFile`.")
            env = {**variables_in(file), **env}
        folder = self._workspace / self._expanded(written.cwd, (name, "cwd"))
        if not os.path.isdir(folder):
            raise self.error([name, "cwd"], f"needs the folder `{folder}`. Add it, or correct `cwd`.")
        args = [self._expanded(str(each), (name, "args", index)) for index, each in enumerate(written.args)]
        learn_variables(env, folder)
        learn_arguments(args, folder)
        return Program(name, self._expanded(written.command, (name, "command")), args, env, folder)

    def _address(self, name: str, written: _Written, url: str) -> Address:
        url = self._expanded(url, (name, "url"))
        if not url.lower().startswith(("http://", "https://")):
            raise self.error([name, "url"], "needs an address that starts with `http://` or `https://`.")
        headers = {key: value.strip() for key, value in self._values(written.headers, (name, "headers")).items()}
        if len(headers) > limits.HEADERS:
            raise self.error([name, "headers"], f"has more than the limit of {limits.HEADERS} headers. Remove some.")
        learn_arguments([url], self._workspace)
        for key, value in headers.items():
            learn_header(key, value)
            if not (key + value).isascii() or not (key + value).isprintable():
                raise self.error([name, "headers", key], f"needs one line of ASCII as its header `{clip(key, 80)}`.")
        return Address(name, url, headers, written.type.lower() == "sse")

    def _values(self, written: dict[str, _Scalar], place: Place) -> dict[str, str]:
        return {
            key: self._expanded(_as_text(value), (*place, key), bare_too=True)
            for key, value in written.items()
            if value is not None
        }

    def _expanded(self, text: str, place: Place, *, bare_too: bool = False) -> str:
        def value(found: re.Match[str]) -> str:
            if found["braced"]:
                return self._variable(found["braced"], place)
            # Gemini CLI's spelling. To other clients it is plain text, so it stays if there is no such variable.
            return self._environ.get(found["bare"], found[0]) if bare_too else found[0]

        return re.sub(_A_VARIABLE, value, text)

    def _variable(self, written: str, place: Place) -> str:
        if written in self._predefined:
            return self._predefined[written]
        if written.startswith("input:"):
            return self._input(written.removeprefix("input:"), place)
        name, has_default, default = written.removeprefix("env:").partition(":-")
        if not name.isidentifier():
            message = f"uses `${{{clip(written, 80)}}}`, which only its client can fill in. Use `${{env:NAME}}`."
            raise self.error(place, message)
        if has_default:
            return self._environ.get(name) or default
        if name not in self._environ:
            raise self.error(place, f"needs the variable `{name}`. Set it, or pick other servers with `--server`.")
        return self._environ[name]

    def _input(self, name: str, place: Place) -> str:
        """VS Code would ask the user. Here a variable answers."""
        variable = re.sub(r"\W", "_", name).upper()
        about = self._inputs.get(name, {})
        value = self._environ.get(variable, about.get("default"))
        if value is None:
            raise self.error(place, f"needs the input `{clip(name, 80)}`. Set the variable `{clip(variable, 80)}`.")
        if about.get("password"):
            add_secret(str(value))
        return str(value)


def _as_text(value: _Scalar) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _workspace(file: Path, current: Path, home: Path) -> Path:
    """A project's file lies at its top, or in a folder such as `.vscode`. A user's file serves the current project."""
    if file.name == ".mcp.json":
        return file.parent
    if file.parent.name.startswith(".") and file.parent.parent != home and file.parent != current:
        return file.parent.parent
    return current
