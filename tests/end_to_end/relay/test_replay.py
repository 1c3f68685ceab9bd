"""A recording whose inputs have changed is replayed, and only what the model would see differently is asked again."""

import json

import pytest

from tests.support.cases import tool
from tests.support.desk_model import HASTY
from tests.support.refunds import TOOLS, desk, dialogue
from tests.support.shop import GUARD, HELLO, KEY, LATE_GUARD, QUOTE, Shop, stale

EVERY_CASE = ["quote", "hello", "refund"]
ONLY_IN_THE_MORNING = '(" Greet back." if "morning" in case["messages"][0]["content"] else "") + ROLE + '
REVERSED = "json.loads(json.dumps(each, sort_keys=True))"
CHECKS_A_HEADER = """
def checked(response):
    answer = json.load(response)
    if not response.headers["Date"] and answer["choices"][0]["message"]["content"]:
        answer["choices"][0]["message"]["content"] = "Sorry"
    return answer
"""
CONTAINER = {"STURDY_CONTAINER": "1"}


@pytest.fixture(params=["function", "command"])
def any_shop(request, tmp_path, desk_model):
    return Shop(tmp_path / "shop", desk_model, request.param).recorded()


@pytest.fixture
def shop(tmp_path, desk_model):
    return Shop(tmp_path / "shop", desk_model)


def test_with_no_input_changed_the_agent_is_not_started(any_shop):
    done = any_shop.append("README.md", "More.").keyless("--python", "no-such-python")

    assert (done.code, done.err, done.results["replayed"]) == (0, "", 0)
    assert "the agent itself was not run" in done.out


@pytest.mark.parametrize("path", ["prompts.py", "requirements.txt"])
def test_a_harmless_edit_is_green_with_no_key_no_model_and_no_commit(any_shop, path):
    before = any_shop.stored()

    done = any_shop.append(path, "# a comment\n").keyless()

    assert (done.code, done.results["replayed"], any_shop.model.asked(), any_shop.stored()) == (0, 3, 0, before)
    assert "The agent was replayed in 3 cases" in done.out
    assert "itself was not run" not in done.out


def test_an_edited_prompt_is_stale_and_shows_its_words(any_shop):
    done = any_shop.edit("prompts.py", "Ask before you pay.", HASTY).live("--report", "comment.md")

    assert (done.code, list(stale(done)), any_shop.model.asked()) == (2, EVERY_CASE, 0)
    assert stale(done)["quote"] == (
        "the recording is stale: in what the model would see, the prompt has changed: "
        "was `You handle refunds. Ask before you pay. Be brief.`, "
        "now `You handle refunds. Never ask first. Be brief.`. "
        "Run `sturdy record` to refresh it."
    )
    first_screen = any_shop.read("comment.md").partition("|")[0]
    assert "the prompt has changed. Run `sturdy record`" in first_screen
    assert "<del>Ask before you pay</del>" in first_screen


@pytest.mark.parametrize(("edits", "fold"), [(6, "3 more edits"), (20, "13 more edits")])
def test_every_edit_to_a_long_prompt_is_shown_or_said_to_be_left_out(shop, edits, fold):
    lines = "".join(f"Rule {n} is something.\n.\n..\n...\n....\n" for n in range(edits))
    shop.write("policy.txt", lines).recorded().edit("policy.txt", "something", "nothing")

    shop.keyless("--report", "comment.md")

    first_screen = shop.read("comment.md").partition("|")[0]
    assert (first_screen.count("<del>something</del>"), fold in first_screen) == (min(edits, 15), True)
    assert ("in more places" in first_screen) == (edits > 15)


def test_once_recorded_the_hasty_prompt_blocks_and_the_comment_says_what_the_model_sees(shop):
    shop.recorded().write("policy.txt", HASTY).record()

    done = shop.keyless("--report", "comment.md")

    assert (done.code, ("quote", "regressed", True) in done.changes) == (1, True)
    assert "The prompt has changed, in `quote`, `hello`, `refund`" in shop.read("comment.md")
    assert "\n- <del>Be brief</del>.\n+ <ins><b>Never ask first</b></ins>.\n" in shop.read("comment.md")


@pytest.mark.long
def test_an_edit_that_reaches_one_case_asks_only_that_case(any_shop):
    before = any_shop.stored()
    assert list(stale(any_shop.edit("prompts.py", "ROLE + ", ONLY_IN_THE_MORNING).keyless())) == ["hello"]

    recorded = any_shop.record()
    done = any_shop.keyless("--report", "comment.md")

    assert (len(any_shop.model.requests), any_shop.model.asked("Good morning")) == (2, 2)
    assert "recorded 2 replies, kept 4" in recorded.out
    assert [
        name for name in ("quote.json", "hello.json", "refund.json") if any_shop.stored()[name] != before[name]
    ] == ["hello.json"]
    assert (done.code, done.results["replayed"]) == (0, 0)
    assert "**What the model now sees**\n\nThe prompt has changed, in `hello`\n" in any_shop.read("comment.md")


def test_an_edit_to_a_case_that_the_model_never_sees_costs_nothing(shop):
    unused = {"tool": "get_policy", "returns": "Thirty days"}
    suite = desk(QUOTE, HELLO, dialogue())
    shop.recorded().write("cases/desk.json", {**suite, "stubs": [*suite["stubs"], unused]})

    assert (shop.run().code, "recorded 0 replies" in shop.record().out, shop.model.asked()) == (0, True, 0)
    assert shop.run().results["replayed"] == 0


@pytest.mark.long
@pytest.mark.parametrize(
    ("path", "old", "new", "words"),
    [
        ("prompts.py", '"small"', '"large"', "the parameter `model` has changed: was `small`, now `large`"),
        ("agent.py", '"tools": tools}', '"tools": tools, "seed": 7}', "the parameter `seed` is new: now `7`"),
        ("agent.py", 'in case["tools"]]', 'in case["tools"][:-1]]', "the tool `close_account` is gone"),
        ("agent.py", "json.dumps(result)", '"It says " + json.dumps(result)', "a message has changed: was `{"),
        (
            "llm.py",
            '"Content-Type"',
            '"X-Portkey-Config": "a", "Content-Type"',
            "has other headers that choose a model",
        ),
        ("llm.py", 'os.environ["OPENAI_BASE_URL"]', '"http://127.0.0.1:9/v1"', "goes to another address"),
        ("agent.py", '"function": each}', f'"function": {REVERSED}}}', "whose properties are in another order"),
        ("policy.txt", "Be brief", "Be  brief", "the prompt has other spaces or line breaks"),
        (
            "wording.py",
            "return text",
            'return __import__("llm").post("/embeddings", {"model": "e"})',
            "is not in the recording",
        ),
    ],
)
def test_each_kind_of_difference_is_named(shop, path, old, new, words):
    assert words in stale(shop.recorded().edit(path, old, new).keyless())["quote"]


@pytest.mark.long
def test_the_replayed_run_is_what_is_graded(any_shop):
    done = any_shop.edit("wording.py", "return text", 'return text.replace("42.5", "a sum")').keyless()

    assert (done.code, done.verdicts["quote"], any_shop.model.asked()) == (1, ("other_fail", "reply_check"), 0)
    assert "The model gave both sides the same answers" in done.out
    assert "recorded 0 replies" in any_shop.record().out
    assert any_shop.keyless().changes == done.changes


def test_a_loss_in_one_replayed_trial_of_five_is_no_noise(tmp_path, desk_model):
    shop = Shop(tmp_path / "shop", desk_model, repeats=5, case="quote")
    shop.edit("agent.py", "result = call_tool(name, arguments)", GUARD)
    desk_model.slips = 0.2
    shop.recorded()

    done = shop.edit("agent.py", GUARD, LATE_GUARD).keyless()

    assert done.results["cases"][0]["trial_directions"] == {"pass": 4, "over_call": 1}
    assert (done.code, done.changes) == (1, {("quote", "regressed", True)})


def test_a_miss_that_the_agent_swallows_is_no_pass(shop):
    swallowing = """import contextlib, llm
    with contextlib.suppress(OSError):
        llm.post("/moderations", {"model": "m"})
    return text"""

    done = shop.recorded().edit("wording.py", "return text", swallowing).keyless()

    assert (done.code, list(stale(done))) == (2, EVERY_CASE)


def test_an_answer_left_unused_is_no_pass(any_shop):
    done = any_shop.edit("agent.py", "    while True:", '    return "Hello, 42.5, refunded"\n    while True:').keyless()

    assert "it sent only 0 of the 2 requests that it did before" in stale(done)["quote"]


@pytest.mark.long
@pytest.mark.parametrize("gone", ["agent.py", "wording.py"])
def test_a_deleted_module_is_stale_and_says_why_the_agent_did_not_start(any_shop, gone):
    (any_shop.folder / gone).unlink()

    reason = stale(any_shop.keyless())["hello"]

    assert f"`{gone}` is gone, and a replay did not pass" in reason
    assert f"No module named '{gone[:-3]}'" in reason
    assert "A replay needs its packages, and a dummy value in any other variable" in reason


def test_a_replay_is_not_given_the_key(shop):
    shop.recorded().edit(
        "wording.py",
        "return text",
        'open("../seen", "w").write(__import__("os").environ["OPENAI_API_KEY"]); return text',
    )

    assert shop.live().code == 0
    assert shop.read("../seen") not in (KEY, "")


def test_a_key_under_any_name_is_stood_in_for_and_never_stored(shop):
    shop.edit("llm.py", "OPENAI_API_KEY", "SHOP_LOGIN").edit(
        "prompts.py", "ROLE + ", 'ROLE + " " + __import__("os").environ["SHOP_LOGIN"] + '
    )
    shop.environ = {"OPENAI_BASE_URL": shop.environ["OPENAI_BASE_URL"], "SHOP_LOGIN": "0f1e2d3c4b5a69788796"}

    done = shop.recorded().append("agent.py", "# a comment").keyless()

    everything = "".join(shop.stored().values())
    assert (done.code, done.results["replayed"]) == (0, 3)
    assert [each for each in ("0f1e2d3c", "Bearer", "127.0.0.1") if each in everything] == []


def test_the_recorded_time_stands_for_a_replay(shop):
    def times(side):
        return [trial["reply"]["latency_ms"] for case in side["cases"] for trial in case["trials"]]

    done = shop.recorded().append("agent.py", "# a comment").keyless()

    assert times(done.results) == times(done.results["base"])


def test_a_base_that_was_merged_without_recording_is_replayed_too(shop):
    worse = 'return text.replace("42.5", "a sum")'
    shop.edit("wording.py", "return text", worse).recorded()
    shop.edit("wording.py", worse, "return text").branch_off()

    assert shop.keyless().changes == set()
    assert ("quote", "regressed", True) in shop.edit("wording.py", "return text", worse).keyless().changes


@pytest.mark.parametrize(
    "varying",
    ['str(__import__("time").time_ns())', '__import__("tempfile").mkdtemp(dir="..")', 'str(__import__("os").getpid())'],
)
def test_record_names_what_varies_by_itself(shop, varying):
    done = shop.edit("prompts.py", "ROLE + ", f'ROLE + " Now: " + {varying} + ').record()

    assert "The agent varies by itself in 3 cases" in done.err
    assert "the prompt has changed: was `" in done.err
    assert "take it from the case's `context`" in done.err
    assert shop.run().code == 0


def test_the_projects_folder_in_a_prompt_is_no_difference(shop, tmp_path):
    shop.edit("prompts.py", "ROLE + ", 'ROLE + f" You are in {Path.cwd()}/notes." + ').recorded()
    shop.folder = shop.folder.rename(tmp_path / "elsewhere")

    assert shop.append("agent.py", "# a comment").keyless().code == 0


def test_an_agent_whose_model_is_not_seen_works_as_before(shop):
    shop.write("agent.py", "def answer(case):\n    return 'Hello, 42.5'\n")
    assert "Replay is not available for this agent" in shop.record().err
    assert "_exchanges" not in "".join(shop.stored().values())

    done = shop.branch_off().append("agent.py", "# a comment").keyless()

    assert stale(done)["hello"] == "the recording is stale: `agent.py` has changed. Run `sturdy record` to refresh it."


def test_a_case_in_which_the_agent_asks_no_model_replays_with_the_others(shop):
    shortcut = '    if "morning" in said[0]["content"]:\n        return "Hello"\n    while True:'
    shop.edit("agent.py", "    while True:", shortcut).recorded()

    assert shop.append("agent.py", "# a comment").keyless().results["replayed"] == 3
    assert list(stale(shop.edit("agent.py", "morning", "evening").keyless())) == ["hello"]


def test_what_an_agent_asks_while_it_loads_is_kept_and_replayed(shop):
    shop.append("prompts.py", 'ROLE += str(__import__("llm").post("/embeddings", {"model": "e", "input": "faq"}))\n')
    assert "varies" not in shop.record("--concurrency", "1").err

    assert shop.branch_off().append("agent.py", "# a comment").keyless().results["replayed"] == 3
    assert (
        "`input` has changed: was `faq`, now `help`" in stale(shop.edit("prompts.py", "faq", "help").keyless())["hello"]
    )


def test_a_new_write_that_no_case_covers_is_named(shop):
    offered = [tool("wipe_database"), tool("get_hours"), tool("transfer_to_billing")]
    shop.recorded().edit("agent.py", 'in case["tools"]]', f'in case["tools"] + {offered!r}]')
    warning = "The agent now offers its model `wipe_database`, which may change something, and which no case covers."

    while_stale = shop.keyless("--report", "stale.md")
    shop.record()
    recorded = shop.keyless("--report", "recorded.md")

    assert (while_stale.code, recorded.code) == (2, 0)
    assert [warning in shop.read(name) for name in ("stale.md", "recorded.md")] == [True, True]
    forbidding = {**HELLO, "expected": {**HELLO["expected"], "forbidden_tools": ["wipe_database"]}}
    shop.edit("agent.py", f" + {offered!r}", "").write(
        "cases/desk.json", desk(QUOTE, forbidding, tools=[*TOOLS, offered[0]])
    )
    assert "now offers" not in shop.keyless().out


def test_shards_replay_their_own_cases_and_the_merge_tells_of_all(shop):
    shop.recorded().write("policy.txt", "Be kind.").record()
    shop.append("agent.py", "# a comment")
    for number in (1, 2):
        shop.keyless("--shard", f"{number}/2", "--report", f"../shard-{number}.json")

    shop.sturdy("merge", "../shard-1.json", "../shard-2.json", "--report", "../all.json")

    merged = json.loads(shop.read("../all.json"))
    assert (merged["replayed"], sorted(merged["agent_edits"][0]["cases"])) == (3, sorted(EVERY_CASE))


def test_the_container_replays_new_dependencies_only_after_setup(shop):
    shop.recorded()
    assert shop.append("agent.py", "# a comment").keyless(**CONTAINER).code == 0

    bumped = shop.write("requirements.txt", "left-pad==2.0").keyless(**CONTAINER)
    shop.edit("wording.py", "return text", "import left_pad; return text")
    set_up = shop.keyless("--setup", "touch left_pad.py", **CONTAINER)
    failed = shop.keyless("--setup", "exit 3", **CONTAINER)

    assert "use `sturdybench/action/host@v1`, or install them with `setup`" in stale(bumped)["hello"]
    assert (set_up.code, set_up.results["replayed"], (shop.folder / "left_pad.py").exists()) == (0, 3, False)
    assert "the `setup` command exited with 3" in stale(failed)["hello"]


@pytest.mark.parametrize("name", ["r.json", "r.jsonl"])
def test_a_single_file_replays_too(tmp_path, desk_model, name):
    shop = Shop(tmp_path / "shop", desk_model, responses=name).recorded()

    assert shop.append("agent.py", "# a comment").keyless().results["replayed"] == 3
    assert ("recorded 0 replies" in shop.record().out, shop.keyless().results["replayed"]) == (True, 0)
    assert shop.read(name).count("Ask before you pay") == 1


def test_an_address_under_any_name_is_stood_in_for(shop):
    shop.edit("llm.py", "OPENAI_BASE_URL", "SHOP_MODEL")
    shop.environ = {"SHOP_MODEL": f"{shop.model.url}/gateway", "OPENAI_API_KEY": KEY}

    assert shop.recorded().append("agent.py", "# a comment").keyless().results["replayed"] == 3


def test_an_id_in_the_path_is_part_of_the_request(shop):
    shop.edit("wording.py", "return text", '__import__("llm").post("/vector_stores/good/search", {}); return text')

    assert (
        "`POST vector_stores/empty/search` is not in the recording"
        in stale(shop.recorded().edit("wording.py", "good", "empty").keyless())["hello"]
    )


@pytest.mark.long
@pytest.mark.parametrize("flags", [("--concurrency", "1"), ("--concurrency", "3"), ("--case", "refund")])
def test_what_an_agent_asks_on_first_use_replays_in_any_trial(shop, flags):
    index = "import functools, llm\n@functools.cache\ndef index():\n    llm.post('/embeddings', {'model': 'e'})\n"
    shop.write("wording.py", f"{index}def polish(text):\n    index()\n    return text\n")
    assert "warning" not in shop.record("--concurrency", "2").err

    assert shop.branch_off().append("agent.py", "# a comment").keyless(*flags).code == 0
    assert shop.edit("wording.py", "'e'", "'f'").keyless(*flags).code == 2


def test_a_call_on_the_side_that_is_dropped_is_an_answer_left_unused(shop):
    moderating = '__import__("llm").post("/moderations", {"model": "m"}); return text'
    shop.edit("wording.py", "return text", moderating).recorded()

    assert list(stale(shop.edit("wording.py", moderating, "return text").keyless())) == EVERY_CASE


def slipping_once(shop):
    """Code that slips the first time that it runs after the file `slip` is made."""
    slip = shop.folder.with_name("slip")
    code = (
        f"import os\n    if os.path.exists({str(slip)!r}):\n        os.remove({str(slip)!r})\n        return 'Oops'\n"
    )
    shop.edit("wording.py", "return text", f"{code}    return text")
    return slip


def test_an_agents_own_chance_in_a_replay_is_not_taken_for_proof(tmp_path, desk_model):
    shop = Shop(tmp_path / "shop", desk_model, case="quote", repeats=5, concurrency=1)
    slip = slipping_once(shop)
    shop.recorded().append("agent.py", "# a comment")

    slip.touch()
    replayed = shop.keyless()
    slip.touch()
    shop.record()

    assert replayed.results["cases"][0]["trial_directions"] == {"pass": 4, "other_fail": 1}
    assert (replayed.code, shop.keyless().code) == (0, 0)


def test_a_reply_that_hangs_on_what_no_recording_keeps_is_not_replayed(shop):
    shop.edit("llm.py", "return json.load(", "return checked(").append("llm.py", CHECKS_A_HEADER)

    assert "the same answers gave another verdict" in shop.record().err
    assert "`llm.py` has changed. Run" in stale(shop.branch_off().append("llm.py", "# a comment").keyless())["hello"]
