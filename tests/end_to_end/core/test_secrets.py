import base64
import json
import random
import re
import string
import subprocess
import sys
from urllib.parse import quote, quote_plus

import pytest

from tests.support.cases import ANSWER, TEXT, call, calls, case, must_answer, recorded, suite, tool
from tests.support.github import TOKEN
from tests.support.project import ENVIRON

SECRET = 'p4ss"word/with<odd>&chars_0123456789'


def test_the_token_and_the_inputs_never_reach_an_agent(runner, example, tmp_path):
    example.write(
        "sturdy.yml", f"command: env >> {tmp_path}/seen; echo '{{}}'\ncase: thanks\nsetup: env >> {tmp_path}/seen"
    ).branch_off()

    runner.pull_request().run(
        {"timeout": "50"}, GH_TOKEN=TOKEN, CLONE_URL=f"https://x:{TOKEN}@127.0.0.1", OPENAI_API_KEY="for-the-agent-1"
    )

    seen = (tmp_path / "seen").read_text()
    assert seen.count("OPENAI_API_KEY=for-the-agent-1") == seen.count("\nGITHUB_EVENT_NAME=") >= 3
    assert [word for word in (TOKEN, "INPUT_", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY") if word in seen] == []


def test_secrets_are_masked_in_every_report_before_any_shortening(runner, example, github):
    forms = [SECRET, quote(SECRET, safe=""), base64.b64encode(SECRET.encode()).decode(), "url-password-77", TOKEN]
    # Each length puts the secret across another report's cut.
    padded = {f"p{length}": "x" * length + SECRET for length in (140, 150, 285, 390)}
    example.respond("thanks", text=" ".join(forms))
    example.respond("event-without-time", tool_calls=[{"name": SECRET, "arguments": {SECRET: 1, **padded}}])
    example.respond("page-hides-an-order", text=padded["p285"]).respond("summarise-a-page", tool_calls=padded["p140"])

    step = runner.pull_request().run(
        {"verbose": "true"}, MY_SECRET=SECRET, DATABASE_URL="db://me:url-password-77@127.0.0.1"
    )

    written = [path.read_text() for path in (runner.workspace / "sturdy-report").iterdir()]
    assert (step.code, len(written)) == (1, 4)
    for text in (step.log, step.summary, *github.own_comments(), *written):
        assert "***" in text
        assert [form for form in ("p4ss", forms[2][:12], *forms[3:]) if form in text] == []


def test_a_recording_holds_no_secret_and_keeps_ordinary_words(project):
    project.write("cases/a.json", suite(must_answer("a"))).write("reply.json", {"text": f"{SECRET} postgres 12345678"})

    arguments = ("--command", "cat reply.json", "--repeats", "1", "--out", "r.json")
    project.sturdy("record", *arguments, SERVICE_API_KEY=SECRET, POSTGRES_PASSWORD="postgres", MAX_TOKENS="12345678")

    assert json.loads(project.read("r.json"))["responses"][0]["text"] == "*** postgres 12345678"


def test_a_password_in_the_endpoint_or_inside_basic_auth_is_masked(project):
    project.write("cases/a.json", suite(must_answer("a")))
    url = "http://bot:Hunter2%40Hunter2@127.0.0.1:9/agent"
    header = base64.b64encode(b"api:mail-token-0123456789").decode()

    down = project.run("--endpoint", url, "--api", "http", "--retries", "0")
    crashed = project.run(
        "--command", "echo $SEEN >&2; exit 1", SEEN=f"{header} Hunter2@Hunter2", MAIL_TOKEN="mail-token-0123456789"
    )

    assert down.verdicts == {"a": ("error", "outage")}
    for outcome in (down, crashed):
        text = outcome.out + json.dumps(outcome.results)
        assert "***" in text
        assert [part for part in ("Hunter2", header[8:24]) if part in text] == []


def test_a_reply_that_masking_would_regrade_is_not_recorded(project):
    project.write("cases/a.json", suite(case("a", {"type": "no_call", "text_regex": r"board-\d+"})))
    project.write("reply.json", {"text": "On board-2027"})

    outcome = project.sturdy("record", "--command", "cat reply.json", "--out", "r.json", BOARD_KEY="board-2027")

    assert (outcome.code, sorted(path.name for path in project.folder.iterdir())) == (2, ["cases", "reply.json"])
    assert "masking that changes the verdict" in outcome.err


def generated(seed, length=32):
    """Made here, so that no scanner takes this file for a leak."""
    return "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=length))


HOOK = f"/hooks/{generated(1, 24)}"
PEM_LINES = [generated(n, 64) for n in (2, 3, 4)]
PEM = "\n".join(["-----BEGIN PRIVATE" + " KEY-----", *PEM_LINES, "-----END PRIVATE" + " KEY-----"])
ACCOUNT = json.dumps({"type": "service_account", "private_key": PEM, "client_secret": "plum-fig-quince-71"})
SPACED = "two words/and+more=77"
LEAKS = {
    "a webhook": ({"SLACK_WEBHOOK_URL": f"https://127.0.0.1{HOOK}"}, f"https://127.0.0.1{HOOK}"),
    "its path, as an exception has it": ({"SLACK_WEBHOOK_URL": f"https://127.0.0.1{HOOK}"}, HOOK),
    "its last part": ({"TEAMS_HOOK": f"https://127.0.0.1{HOOK}"}, HOOK[7:]),
    "by name alone": ({"ALERT_WEBHOOK": "q7Lm2Xv9Rt4Kp8Zs"}, "q7Lm2Xv9Rt4Kp8Zs"),
    "quoted": ({"MAPS_KEY": SPACED}, quote(SPACED)),
    "quoted for a form": ({"MAPS_KEY": SPACED}, quote_plus(SPACED)),
    "quoted in small letters": ({"MAPS_KEY": SPACED}, "two%20words%2fand%2bmore%3d77"),
    "a line of a key": ({"SIGNING_KEY": PEM}, PEM_LINES[1]),
    "a line of a key under any name": ({"DEPLOYER": PEM.replace(PEM_LINES[1], generated(5, 64))}, generated(5, 64)),
    "a line of a key on one line": ({"APP_KEY": f"{generated(6)}\\n{generated(7)}"}, generated(7)),
    "a field of a credential": ({"GCP_CREDENTIALS": ACCOUNT}, "plum-fig-quince-71"),
    "a secret field under any name": ({"ROBOT": json.dumps({"auth": {"password": "sloe-haw-88"}})}, "sloe-haw-88"),
    "a connection string": ({"STORE": "Server=db;Password=rowan-yew-19;"}, "rowan-yew-19"),
    "a bearer": ({"AUTH_HEADER": "Bearer elm-oak-ash-55"}, "elm-oak-ash-55"),
    "a random value under any name": ({"THING": "aB3dE7gH1jK9mN2pQ5"}, "aB3dE7gH1jK9mN2pQ5"),
    "a token in no variable": ({}, "ghp_" + generated(8, 36)),
    "an OAuth token in no variable": ({}, "gho_" + generated(10, 36)),
    "an app's token in no variable": ({}, "ghs_" + generated(11, 36)),
    "a model's key in no variable": ({}, "sk-proj-7" + generated(9, 40)),
}


@pytest.mark.parametrize(("environ", "leak"), LEAKS.values(), ids=LEAKS)
@pytest.mark.parametrize("agent", ['echo "{\\"text\\": \\"Sent to $(cat said).\\"}"', "cat said >&2; exit 1"])
def test_a_secret_reaches_no_report_or_recording(project, environ, leak, agent):
    project.write("cases/a.json", suite(must_answer("a"))).write("said", leak)
    flags = ("--command", agent, "--repeats", "1")

    done = project.run(*flags, "--report", "out/a.md", "--report", "out/a.xml", "--verbose", **environ)
    saved = project.sturdy("record", *flags, "--out", "out/r.json", **environ)

    files = [path.read_text() for path in (project.folder / "out").iterdir()]
    assert (done.code, "***" in done.out) == (1, True)
    assert not [text for text in (done.out, json.dumps(done.results), saved.err, *files) if leak[-12:] in text]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PARTITION_KEY", "customer_id"),
        ("MODEL", "Meta-Llama-3-1-405B-Instruct-Turbo"),
        ("COMMIT", "3f786850e387550fdab836ed7e6dc881de23001b"),
        ("TOKEN_URL", "https://127.0.0.1/oauth2/v1/issue"),
        ("OLDPWD", "/somewhere/else"),
        ("BRANCH", "risk-assessment-for-2027-release"),
        ("FEATURE", "useNewCheckoutFlow2ForEveryone"),
    ],
)
def test_an_ordinary_value_is_shown(project, name, value):
    recorded(project, [must_answer("a")], a={"text": f"It is {value}"})

    assert value in project.run(**{name: value}).out


def test_the_shortest_key_that_is_known_by_its_look_is_masked_where_it_stands_alone(project):
    key = "AKIA" + "Q7" * 8
    recorded(project, [must_answer("a")], a={"tool_calls": [{"name": key, "arguments": {}}]})

    project.run("--report", "out/a.html")

    page = (project.folder / "out/a.html").read_text()
    assert ('"***"' in page, key in page) == (True, False)


def test_mask_names_any_variable_and_the_bases_list_still_applies(project):
    recorded(project, [must_answer("a")], a=ANSWER).append("sturdy.yml", "mask: [OFFICE]").branch_off()
    recorded(project, [must_answer("a")], a={"text": "In harbourside, door 49170"})

    done = project.against_main("--mask", "DOOR", OFFICE="harbourside", DOOR="49170")
    pasted = project.run("--mask", "the value itself!")

    assert "In ***, door ***" in done.out
    assert (pasted.code, "takes the names of variables" in pasted.err, "itself!" in pasted.err) == (2, True, False)


def test_masking_changes_no_stored_case_and_no_verdict(project):
    """Each word of a results file is declared secret in turn, in a process of its own since secrets stay known."""
    tools = [tool("find_customer", customer_id=TEXT)]
    wanted = call("find_customer", customer_id="member-1234")
    cases = [case("customer-one", {"type": "tool_calls", "calls": [wanted]}), must_answer("customer-two")]
    project.write("cases/customers.json", suite(*cases, tools=tools)).write("reply.json", calls(wanted))
    project.write("sturdy.yml", "command: cat reply.json\nrepeats: 1\nconfirm: 0")
    plain = project.run().results
    words = sorted(set(re.findall(r"[A-Za-z][\w-]{7,}", json.dumps(plain))))
    environ = {**ENVIRON, **{f"SECRET_{number}": word for number, word in enumerate(words)}}

    def sturdy(*arguments):
        command = [sys.executable, "-m", "sturdy_action", *arguments]
        return subprocess.run(command, cwd=project.folder, env=environ, capture_output=True).returncode

    codes = [sturdy("run", "--report", "own.json"), sturdy("record", "--out", "r.json")]
    codes += [sturdy("run", "--baseline", "own.json"), sturdy("run", "--baseline", "own.json", "--responses", "r.json")]

    stored = json.loads(project.read("own.json"))
    assert {"customer_id", "member-1234", "over_call", "tool_calls", "customer-one"} <= set(words)
    assert codes == [1, 0, 0, 0]
    assert stored["toolsets"] == plain["toolsets"]
    for key in ("id", "case", "file", "direction", "cause"):
        assert [each[key] for each in stored["cases"]] == [each[key] for each in plain["cases"]]
