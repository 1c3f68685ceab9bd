"""Secrets that are in none of our variables: in files, in commands, and in the agent's own process."""

import json
import os
import subprocess
import sys
import uuid

import pytest

from tests.support.cases import ANSWER, case, must_answer, recorded, suite
from tests.support.project import ENVIRON, Project

pytestmark = pytest.mark.long

REPORTS = [word for ending in ("md", "html", "xml") for word in ("--report", f"out/a.{ending}")]


@pytest.fixture
def key(request):
    """It looks like any hash. Each test has its own, since a secret stays known to this process."""
    return uuid.uuid5(uuid.NAMESPACE_URL, request.node.nodeid).hex


@pytest.fixture
def shop(project, key, tmp_path):
    """A project in a repository's subfolder. `FETCH` gives its agent the key, as a vault would."""
    (tmp_path / "vault").write_text(key)
    inner = Project(project.folder / "shop").write("cases/a.json", suite(must_answer("a")))
    project.write(".gitignore", "").commit()
    return inner


def agent(shop, *lines):
    vault = str(shop.folder.parents[1] / "vault")
    body = "\n    ".join(line.replace("FETCH", f"open({vault!r}).read()") for line in lines)
    shop.write("agent.py", f"import os, sys, types\ndef answer(case):\n    {body}\n")
    return "--function", "agent:answer"


def assert_masked(shop, key, *flags, **environ):
    """In the log, every report, the results file and the recording, from processes that knew nothing before."""
    texts = []
    for command in (["run", "--verbose", *REPORTS, "--report", "out/a.json"], ["record", "--out", "out/r.json"]):
        line = [sys.executable, "-m", "sturdy_action", *command, "--repeats", "1", *flags]
        done = subprocess.run(line, cwd=shop.folder, env={**ENVIRON, **environ}, capture_output=True, text=True)
        texts.append(done.stdout + done.stderr)
    assert "***" in texts[0], texts[0]
    texts += [path.read_text() for path in (shop.folder / "out").iterdir()]
    assert len(texts) >= 6
    assert [text for text in texts if key in text] == []


RAISES = "raise ValueError('Refused: ' + FETCH)"
ENV_FILES = {
    "one folder up": ("../.env", "CRM_TOKEN={}"),
    "above the repository": ("../../.env", "CRM_TOKEN={}"),
    "local": (".env.local", "CRM_TOKEN={}"),
    "for a stage": (".env.production", "export CRM_TOKEN='{}' # live"),
    "for a region": ("config/.env.prod-eu", "CRM_TOKEN={}"),
    "named otherwise": ("dev.env", "CRM_TOKEN={}"),
    "beside the code": ("src/app/.env", "CRM_TOKEN={}"),
    "after an unclosed quote": (".env", 'NOTE="oops\nCRM_TOKEN={}\nOTHER="x"\n'),
    "in an unclosed quote": (".env", 'CRM_TOKEN="{}\n'),
    "as Node reads it": (".env", "CRM_TOKEN={}#live"),
    "made of another": (".env", "PART={}\nCRM_TOKEN=${{PART}}"),
    "among shell code": (".env", "if true; then\n  CRM_TOKEN={}\nfi"),
}


@pytest.mark.parametrize(("path", "text"), ENV_FILES.values(), ids=ENV_FILES)
def test_in_an_env_file(shop, key, path, text):
    assert_masked(shop.write(path, text.format(key)), key, *agent(shop, RAISES))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-8-sig", "latin-1"])
def test_in_an_env_file_as_windows_saves_it(shop, key, encoding):
    shop.write(".env", f"# Zoë's keys\r\nCRM_TOKEN={key} # née\r\n".encode(encoding))

    assert_masked(shop, key, *agent(shop, RAISES))


@pytest.mark.parametrize("in_a_file", [True, False])
def test_mask_names_a_variable_wherever_it_is_set(shop, key, in_a_file):
    shop.write(".env", f"CRM_LOGIN={key}" if in_a_file else "").write("sturdy.yml", "mask: [CRM_LOGIN]")

    assert_masked(shop, key, *agent(shop, "pass" if in_a_file else "os.environ['CRM_LOGIN'] = FETCH", RAISES))


HELD = {
    "a variable that it sets": ["os.environ['CRM_TOKEN'] = FETCH", "return 'It is ' + FETCH"],
    "and deletes": ["os.environ['CRM_TOKEN'] = FETCH", "del os.environ['CRM_TOKEN']", RAISES],
    "before it dies": ["os.environ['CRM_TOKEN'] = FETCH", "print(FETCH, flush=True)", "os._exit(3)"],
    "a local variable": ["api_key = FETCH", RAISES],
    "a client's field": ["client = types.SimpleNamespace(token=FETCH)", RAISES],
    "a dict of headers": ["headers = {'X-Api-Key': FETCH}", RAISES],
    "a bearer": ["return 'Sent Authorization: Bearer ' + FETCH"],
    "basic authentication": ["return repr({'Authorization': 'Basic ' + FETCH})"],
    "a header": ["return repr({'x-api-key': FETCH, 'Authorization': 'Token ' + FETCH})"],
    "an address": ["return 'postgres://app:' + FETCH + '@127.0.0.1/shop'"],
    "a query": ["return 'http://127.0.0.1/a?b=c&api_key=' + FETCH"],
}


@pytest.mark.parametrize("lines", HELD.values(), ids=HELD)
def test_in_the_agents_process(shop, key, lines):
    assert_masked(shop, key, *agent(shop, *lines))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("crm_token.txt", "{}\n"),
        ("secrets/crm", "{}"),
        ("credentials.json", '{{"crm": {{"api_key": "{}"}}}}'),
        ("secrets.toml", '[crm]\ntoken = "{}"\n'),
        ("config.yaml", "crm:\n  api_key: {}\n"),
        ("settings.json", '{{"crm": {{"token": "{}"}}}}'),
        ("a/b/c/.env", "CRM_TOKEN={}"),
    ],
)
def test_in_a_file_that_the_agent_opens(shop, key, path, text):
    shop.write(f"../../{path}", text.format(key))

    assert_masked(shop, key, *agent(shop, f"open('../../{path}').close()", "return FETCH"))


def test_in_a_file_that_a_variable_names(shop, key):
    assert_masked(shop, key, "--command", "cat $CRM_TOKEN_FILE >&2; exit 1", CRM_TOKEN_FILE="../../vault")


@pytest.mark.parametrize(
    "command",
    [
        "CRM_TOKEN={key} sh -c 'echo $CRM_TOKEN; exit 1' >&2",
        "export CRM_TOKEN='{key}';cat ../../vault >&2; exit 1",
        "true --api-key {key}; cat ../../vault >&2; exit 1",
        "true --api-key 12345678#{key}; echo 12345678#$(cat ../../vault) >&2; exit 1",
        "sh -c 'CRM_TOKEN={key} true'; cat ../../vault >&2; exit 1",
        "true -H 'X-Api-Key: {key}'; cat ../../vault >&2; exit 1",
        "CRM_TOKEN=$(cat ../../vault) sh -c 'sleep 0.5; echo $CRM_TOKEN; exit 1' >&2",
        ". ../../secrets.sh; echo $CRM_TOKEN >&2; exit 1",
    ],
)
def test_in_a_command(shop, key, command):
    shop.write("../../secrets.sh", f"CRM_TOKEN={key}")

    assert_masked(shop, key, "--command", command.format(key=key))


@pytest.mark.parametrize("setup", ["", "setup: mv keys .env"])
def test_in_the_bases_own_env_file(project, key, setup):
    project.write("cases/a.json", suite(must_answer("a"))).write("keys" if setup else ".env", f"CRM_TOKEN={key}")
    project.write("sturdy.yml", f"command: sh agent.sh\n{setup}").write("agent.sh", "cut -d= -f2 .env >&2; exit 1")
    project.branch_off().git("rm", "--quiet", "keys" if setup else ".env")

    text = json.dumps(project.against_main().results)

    assert ("***" in text, key in text) == (True, False)


@pytest.mark.parametrize("password", ["bluewhale", "12345678-quince"])
def test_a_weak_password(shop, password):
    assert_masked(shop, password, "--command", "echo $DB_PASSWORD >&2; exit 1", DB_PASSWORD=password)


def test_every_command_knows_them(shop, key):
    said = [{"role": "user", "content": f"Use {key}"}, {"role": "assistant", "content": "I will."}]
    shop.write(".env", f"CRM_TOKEN={key}").write("log.json", said).write(
        "broken.py", "import os\nos.stat(os.popen('cat ../../vault').read())"
    )
    recorded(shop, [case("b", {"type": "no_call", "judge": "Is kind"})], b=ANSWER, a=ANSWER)
    commands = (
        ["run", "--judge", json.dumps({"command": "cat ../../vault >&2; exit 1"})],
        ["tools", "pull", "--function", "broken:agent", "--out", "t.json"],
        ["import", "transcript", "log.json"],
    )

    for command in commands:
        line = [sys.executable, "-m", "sturdy_action", *command]
        done = subprocess.run(line, cwd=shop.folder, env=ENVIRON, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert (b"***" in done.stdout, key.encode() in done.stdout) == (True, False), done.stdout


def test_in_the_callers_own_process(shop, key):
    agent(shop, "os.environ['CRM_TOKEN'] = FETCH", "return FETCH")
    program = "import agent, sturdy_action\nsturdy_action.run(function=agent.answer, report='a.json')"

    subprocess.run([sys.executable, "-c", program], cwd=shop.folder, env=ENVIRON, check=True, capture_output=True)

    assert ("***" in shop.read("a.json"), key in shop.read("a.json")) == (True, False)


@pytest.mark.parametrize(
    "lines",
    [
        ["key = 'customer_number'", "return {}[key]"],
        ["open('keys.txt').close()", "return 'customer_number'"],
        ["key = 'customer_number-20270301'", "return {}[key]"],
        ["return open('reset-password.txt').read()"],
        ["return open(os.environ['BYPASS_FILE']).read()"],
        ["return 'Authorization: Basic customer_number, or Bearer customer_number_123'"],
        ["return open('config.json').read()"],
        ["return open('.env.example').read()"],
        ["return open(os.environ['AUTH_PROMPT_FILE']).read()"],
    ],
)
def test_what_is_no_secret_is_shown(shop, lines):
    shop.write("keys.txt", "customer_number\norder_number").write(".env.example", "API_KEY=customer_number")
    shop.write("prompt.txt", "customer_number").write("reset-password.txt", "Password: give your customer_number")
    shop.write("config.json", {"key": "customer_number", "pad_token": "customer_number"})
    named = dict.fromkeys(("AUTH_PROMPT_FILE", "BYPASS_FILE"), "prompt.txt")

    assert "customer_number" in shop.run(*agent(shop, *lines), **named).out


@pytest.mark.parametrize("command", [["run"], ["validate"], ["import", "transcript", "log.json"]])
@pytest.mark.parametrize(
    ("content", "said"),
    [("PASSWORD=sésame-77".encode("latin-1"), "not UTF-8 in `PASSWORD`"), (b"#" * 1_048_577, "over the limit of 1 MB")],
    ids=["latin-1", "large"],
)
def test_an_env_file_that_cannot_be_read_is_an_error(shop, command, content, said):
    done = recorded(shop, [], a=ANSWER).write("../.env", content).sturdy(*command)

    assert (done.code, "../.env" in done.err, said in done.err) == (2, True, True)


def test_so_is_one_that_the_system_refuses(shop):
    # Root may read any file, but this one fails for everybody.
    os.symlink("/proc/self/mem", shop.folder / ".env")

    assert ".env: cannot be read" in shop.sturdy("validate").err


def test_but_not_one_whose_odd_byte_is_in_no_secret(shop):
    assert shop.write(".env", "NAME=José da Silva".encode("latin-1")).sturdy("validate").code == 0


def test_a_folder_or_a_pipe_of_that_name_is_passed_over(shop):
    os.mkfifo(shop.folder / ".env.local")

    assert shop.write(".env/pyvenv.cfg", "").sturdy("validate").code == 0
