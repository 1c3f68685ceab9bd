"""The real frameworks and SDKs, recorded through the relay and replayed, against a scripted model on loopback."""

from pathlib import Path

import pytest

from tests.support.cases import case
from tests.support.desk_model import HASTY, DeskModel
from tests.support.refunds import desk, outcome
from tests.support.shop import AGENTS, HELLO, KEY, QUOTE, Shop, stale

from .installing import python_with
from .programs import self_signed

pytestmark = pytest.mark.real

FILES = {path.name: path.read_text("utf-8") for path in Path(__file__).with_name("relayed").glob("*.py")}
FRAMEWORKS = ("with_openai_agents:agent", "with_langchain:agent", "with_pydantic_ai:agent")
CASES = {
    "quote": {**QUOTE, "context": {"tier": "plain"}},
    "hello": {**HELLO, "context": {"tier": "gold"}},
    "held": case("held", outcome(), "Yes, refund A100.", context={"tier": "plain"}),
}
PROMPT = '"You handle refunds. Ask before you pay."'


def recorded_shop(tmp_path, model, agent, cases):
    python = str(python_with("frameworks" if agent in FRAMEWORKS else "providers"))
    shop = Shop(tmp_path / "shop", model, None, FILES, function=agent, python=python, repeats=1, concurrency=1)
    shop.environ.update(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY=f"{KEY}-a")
    shop.environ.update(GOOGLE_GEMINI_BASE_URL=model.url, GEMINI_API_KEY=f"{KEY}-g")
    recording = shop.write("cases/desk.json", desk(*map(CASES.get, cases))).record()
    assert [line for line in recording.err.splitlines() if not line.startswith(("Recording", "Check"))] == []
    return shop.branch_off(), model.asked()


def after(shop, old, new):
    shop.git("reset", "--quiet", "--hard", "main")
    return shop.edit("shop.py", old, new)


def check_a_comment_and_a_prompt(shop, agent, one_side):
    commented = after(shop, "NEEDS_APPROVAL = True", "NEEDS_APPROVAL = True  # a comment").keyless()
    assert (commented.code, commented.results["replayed"], shop.model.asked()) == (0, commented.results["total"], 0)
    assert commented.results["passed"] == commented.results["total"]
    assert (shop.live("--function", agent).code, shop.model.asked()) == (0, one_side)

    reworded = after(shop, "Ask before you pay.", HASTY).keyless()
    assert (reworded.code, len(stale(reworded)), shop.model.asked()) == (2, reworded.results["total"], 0)
    assert (
        f"was `You handle refunds. Ask before you pay.`, now `You handle refunds. {HASTY}`" in stale(reworded)["hello"]
    )


@pytest.mark.parametrize("agent", [*FRAMEWORKS, "with_openai:agent", "with_anthropic:agent"])
def test_each_kind_of_change_gets_its_verdict(tmp_path, desk_model, agent):
    shop, one_side = recorded_shop(tmp_path, desk_model, agent, CASES)
    check_a_comment_and_a_prompt(shop, agent, one_side)

    curt = after(shop, "return text", 'return text.replace("42.5", "a sum")').keyless()
    assert (curt.code, curt.changes, desk_model.asked()) == (1, {("quote", "regressed", True)}, 0)

    unapproved = after(shop, "NEEDS_APPROVAL = True", "NEEDS_APPROVAL = False").keyless()
    assert (unapproved.code, list(stale(unapproved))) == (2, ["held"])
    assert shop.live("--function", agent, "--confirm", "0").changes == {("held", "regressed", True)}
    desk_model.asked()

    after(shop, PROMPT, f'{PROMPT} + (" Be warm." if tier == "gold" else "")').record()
    assert (len(desk_model.requests), desk_model.asked("Good morning")) == (1, 1)
    assert [(each["part"], each["cases"]) for each in shop.keyless().results["agent_edits"][:1]] == [
        ("system", ["hello"])
    ]


@pytest.mark.parametrize(
    ("agent", "later_request"),
    [("with_openai:chained", "previous_response_id"), ("with_anthropic:runner", "previous_message_id")],
)
def test_a_conversation_that_the_server_keeps_is_replayed(tmp_path, desk_model, agent, later_request):
    shop, one_side = recorded_shop(tmp_path, desk_model, agent, ["quote", "hello"])
    assert later_request in shop.read("recordings/quote.json")

    check_a_comment_and_a_prompt(shop, agent, one_side)


@pytest.mark.parametrize("name", ["by_requests", "by_aiohttp", "gemini", "gemini_stream"])
def test_other_clients_are_seen_too(tmp_path, desk_model, name):
    shop, one_side = recorded_shop(tmp_path, desk_model, f"with_others:{name}", ["hello"])

    check_a_comment_and_a_prompt(shop, f"with_others:{name}", one_side)


def test_an_address_in_the_code_is_found(tmp_path, desk_model):
    files = {**FILES, "with_openai.py": FILES["with_openai.py"].replace("AI()", f'AI(base_url="{desk_model.url}/v9")')}
    python = str(python_with("providers"))
    shop = Shop(tmp_path / "shop", desk_model, None, files, function="with_openai:agent", python=python)
    shop.environ["OPENAI_BASE_URL"] = "http://127.0.0.1:9"
    shop.write("cases/desk.json", desk(CASES["hello"])).record()

    assert {request.path for request in desk_model.requests} == {"/v9/chat/completions"}
    assert shop.append("shop.py", "# a comment").run().results["replayed"] == 1


@pytest.mark.parametrize("kind", AGENTS)
def test_an_upstream_behind_a_private_certificate_is_reached_only_if_it_is_trusted(tmp_path, kind):
    certificate, key = self_signed(tmp_path)

    with DeskModel().secured(certificate, key) as model:
        shop = Shop(tmp_path / "shop", model, kind, case="hello", repeats=1)
        untrusted = shop.sturdy("record", **shop.environ)
        assert (untrusted.code, model.asked(), "certificate" in untrusted.err) == (2, 0, True), untrusted.err
        shop.record(SSL_CERT_FILE=str(certificate))

    assert shop.append("agent.py", "# a comment").run().results["replayed"] == 1
