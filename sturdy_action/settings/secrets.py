"""Finds the secrets that an agent may hold: in variables, in `.env` files, in files of keys and in commands.

Every command starts here, and an agent's process reports here what else it comes to hold.
"""

import contextlib
import functools
import io
import math
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sturdy_action.core import Problem, SturdyError, add_secret, add_secrets_from, holds_a_secret, limits
from sturdy_action.core.lazy import dotenv
from sturdy_action.files import DiskTree, decode
from sturdy_action.git import repository_root

# Searched in a path, in Python and in JavaScript, whatever its case.
HOLDS_SECRETS = (
    r"(^|[/._-])(env|envrc|vars|config|settings|secrets?|credentials?|creds|token|(api_?)?keys?|passw(or)?d|pem)"
    r"(\.[\w.-]+)?$|/secrets?/[^/]+$"
)
ENV_FILES = (".env", ".env.local")

_ENV_PATTERNS = (".env*", "?*.env")
_CODE_OR_A_SAMPLE = (
    r"(?i)\.(py[ci]?|[cm]?[jt]s|md|rst|example|sample|template|dist)$|/(site-packages|dist-packages|node_modules)/"
)
_NAMES_A_FILE_OF_ONE = r"(?i)(TOKEN|SECRET|PASSW(OR)?D|CREDENTIALS?|(^|_|API)(PASS|KEY))(_FILE|_PATH)?$"
_A_PLAIN_HEADER = r"(?i)accept|content-|user-agent|mcp-protocol|x-mcp-(tool|exclude|readonly)"
_A_LINE = r"""(?m)^[ \t]*(?:export |set |\$env:)?([\w.-]+)[ \t]*[=:](.*)"""
_A_FIELD = r'"([\w.-]{1,100})"\s*:\s*"([^"\\]*)"'


def learn_project(folder: Path, environ: Mapping[str, str]) -> list[Problem]:
    """Learns what any agent in this folder may load. Gives a problem for each `.env` there that cannot be read."""
    learn_variables(environ, folder)
    problems: list[Problem] = []
    folders = _folders_in_reach(folder)
    for path in (each / name for each in folders for name in ENV_FILES):
        try:
            _learn_env_file(path, folder)
        except SturdyError as error:
            problems += error.problems
    others = [path for each in folders for pattern in _ENV_PATTERNS for path in each.glob(pattern)]
    # Listing every folder two levels down would take long in a large repository.
    below = [*(f"*/{pattern}" for pattern in _ENV_PATTERNS), *(f"*/*/{name}" for name in ENV_FILES)]
    for path in (*others, *(path for pattern in below for path in folder.glob(pattern))):
        learn_file(path, folder)
    return problems


def learn_variables(variables: Mapping[str, str], folder: Path) -> None:
    """With the files that they name, as `CRM_TOKEN_FILE` does."""
    add_secrets_from(variables)
    for name, value in variables.items():
        if re.search(_NAMES_A_FILE_OF_ONE, name):
            with contextlib.suppress(SturdyError):
                text = _text_of(folder / os.path.expanduser(value), folder)
                add_secrets_from({"SECRET": text.strip()})
                add_secrets_from(dict(_by_line(text)))


def learn_file(path: Path, folder: Path) -> None:
    """A file that the agent reads, or may read, if it is named like one that holds secrets."""
    if re.search(HOLDS_SECRETS, path.as_posix(), re.IGNORECASE) and not re.search(_CODE_OR_A_SAMPLE, path.as_posix()):
        with contextlib.suppress(SturdyError, OSError, ValueError):  # it may be absent, a test's, or encrypted
            _learn_once(path, folder, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=1024)  # an agent may open the file in every trial
def _learn_once(path: Path, folder: Path, _modified: int) -> None:
    if any(map(path.match, _ENV_PATTERNS)):
        _learn_env_file(path, folder)
        return
    text = _text_of(path, folder).strip()
    variables = [*_readings(text), *re.findall(_A_FIELD, text)]
    if re.search(r"config|settings|vars", path.name):  # most of what is named `key` or `token` there is no secret
        variables = [(name, value) for name, value in variables if re.search(r"\d.{8}|.{8}\d", value)]
    else:
        # Anything but a bare key shows by its own names what in it is secret.
        add_secrets_from({"SECRET" if re.fullmatch(r"[\w+/.~!@#$%^&*-]+=*", text) else "": text})
    for name, value in variables:
        if " " not in value:  # it may be a help page, with a line such as "Password: see Settings"
            learn_variables({name: value}, folder)


def learn_command(command: str, folder: Path | None = None) -> None:
    """Such as `CRM_TOKEN=... run --api-key ...`. With the `folder` that it runs in, the files that it names too."""
    add_secrets_from({"": command})
    with contextlib.suppress(ValueError):  # the shell will say that a quote is not closed
        words = shlex.shlex(command, posix=True, punctuation_chars=True)
        words.whitespace_split, words.commenters = True, ""
        learn_arguments(words, folder, len(command))


def learn_arguments(words: Iterable[str], folder: Path | None, length: float = math.inf) -> None:
    """Those of a command. One that is shorter than the command's `length` may be a command in turn."""
    flag = ""
    for word in words:
        named = re.fullmatch(r"(?s)-{0,2}([\w-]+)(?:=|: )(.*)", word)
        name, value = named.groups() if named else (flag, word)
        variable = {name.replace("-", "_"): value}
        add_secrets_from(variable)
        if folder:
            learn_variables(variable, folder)
            learn_file(folder / value, folder)
        if " " in word and len(word) < length:  # as after `sh -c`
            learn_command(word, folder)
        flag = word[2:] if word.startswith("--") and not named else ""


def learn_header(name: str, value: str) -> None:
    """Any header may hold a key, but for those that are known to hold words which tools use too."""
    add_secrets_from({name: value})
    if not re.match(_A_PLAIN_HEADER, name):
        add_secret(value)
        add_secret(value.partition(" ")[2])


def variables_in(path: Path) -> dict[str, str]:
    """Those that a `.env` file gives a value, as a program that loads it has them."""
    with contextlib.suppress(SturdyError):  # `learn_project` has said so, if it matters
        return _parsed(_text_of(path, path.parent), interpolate=True)
    return {}


def _folders_in_reach(folder: Path) -> list[Path]:
    """Up to the repository's root. Libraries search on from there, until they find a `.env`."""
    root = repository_root(folder) or folder
    inside = [each for each in (folder, *folder.parents) if each.is_relative_to(root)]
    if any(os.path.isfile(each / ".env") for each in inside):
        return inside
    return inside + [each for each in root.parents if os.path.isfile(each / ".env")][:1]


def _learn_env_file(path: Path, folder: Path) -> None:
    text = _text_of(path, folder)
    for name, value in _readings(text) if text else ():
        learn_variables({name: value}, folder)
        if "\ufffd" in value and "#" not in value and holds_a_secret(value):  # after `#` it is in a comment
            message = f"has a byte that is not UTF-8 in `{name}`, which so cannot be masked. Save the file as UTF-8."
            raise SturdyError(Problem(message, os.path.relpath(path, folder)))


def _readings(text: str) -> Iterator[tuple[str, str]]:
    """An agent may load the file with a library, or split its lines, which an unclosed quote does not disturb."""
    yield from _parsed(text, interpolate=False).items()
    yield from _parsed(text, interpolate=True).items() if "${" in text else ()
    yield from _by_line(text)


def _by_line(text: str) -> Iterator[tuple[str, str]]:
    for name, value in re.findall(_A_LINE, text):
        # Node takes any `#` for the start of a comment.
        yield from ((name, each.strip().strip("\"'")) for each in {value, value.partition("#")[0]})


def _parsed(text: str, *, interpolate: bool) -> dict[str, str]:
    # The library would log each line that it cannot parse.
    sound = "".join(each.original.string for each in dotenv.parser.parse_stream(io.StringIO(text)) if not each.error)
    values = dotenv.dotenv_values(stream=io.StringIO(sound), interpolate=interpolate)
    return {name: value for name, value in values.items() if value}


def _text_of(path: Path, folder: Path) -> str:
    """Empty for anything but a file, such as a virtual environment named `.env`, or a pipe that reading would drain."""
    if not os.path.isfile(path):
        return ""
    name = os.path.relpath(path, folder)
    if os.path.getsize(path) > limits.SECRETS_BYTES:
        message = f"is over the limit of {limits.SECRETS_BYTES // limits.MEGABYTE} MB a file of secrets. Shorten it."
        raise SturdyError(Problem(message, name))
    try:
        return decode(DiskTree(folder).read(name), name, errors="replace")
    except SturdyError:
        raise SturdyError(Problem("cannot be read, so its secrets cannot be masked. Check its rights.", name)) from None
