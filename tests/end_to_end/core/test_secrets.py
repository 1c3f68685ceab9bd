import base64
import json
from urllib.parse import quote

from tests.support.cases import must_answer, suite
from tests.support.github import TOKEN

SECRET = 'p4ss"word/with<odd>&chars_0123456789'


def test_the_token_and_the_inputs_never_reach_an_agent(runner, example, tmp_path):
    example.write(
        "sturdy.yml", f"command: env >> {tmp_path}/seen; echo '{{}}'\ncase: thanks\nsetup: env >> {tmp_path}/seen"
    ).branch_off()

    runner.pull_request().run(
        {"timeout": "50"}, GH_TOKEN=TOKEN, CLONE_URL=f"https://x:{TOKEN}@127.0.0.1", OPENAI_API_KEY="for-the-agent-1"
    )

    seen = (tmp_path / "seen").read_text()
    assert seen.count("OPENAI_API_KEY=for-the-agent-1") == 3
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
    assert (step.code, len(written)) == (1, 3)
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


def test_record_says_when_masking_would_change_a_verdict(project):
    project.write(
        "cases/a.json", suite({**must_answer("a"), "expected": {"type": "no_call", "text_any": ["board-2027"]}})
    )
    project.write("reply.json", {"text": "On board-2027"})

    outcome = project.sturdy(
        "record", "--command", "cat reply.json", "--repeats", "1", "--out", "r.json", BOARD_KEY="board-2027"
    )

    assert outcome.code == 2
    assert "masking that changes the verdict" in outcome.err
