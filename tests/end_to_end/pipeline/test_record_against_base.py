"""`record` takes further trials of both sides where a case looks worse, so that CI needs no key."""

import itertools
import json

import pytest

from tests.support.cases import case
from tests.support.model_server import chat
from tests.support.refunds import REFUND, desk, outcome
from tests.support.server import Response, Server

pytestmark = pytest.mark.long

AGENT = """\
import json, os, pathlib, urllib.request

def answer(case, call_tool):
    dotenv = pathlib.Path(".env")
    key = dotenv.read_text().partition("=")[2] if dotenv.exists() else os.environ["OPENAI_API_KEY"]
    prompt = {"role": "system", "content": pathlib.Path("prompt.txt").read_text()}
    body = json.dumps({"model": "m", "messages": [prompt, *case["messages"]]}).encode()
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
    text = json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
    if text.startswith("Refund"):
        call_tool("issue_refund", {"order": "A100", "amount": 42.5})
    return "It is 42.5."
"""
KEY = "a-key-for-the-model"


class Desk:
    """A project whose model refunds unasked in case `a`, where its prompt's pattern has an `x`."""

    def __init__(self, project):
        self.project = project
        self.patterns = {}
        self.server = Server(self._answer)

    def _answer(self, request):
        prompt, question = (each["content"] for each in request.json["messages"])
        pattern = self.patterns.setdefault(prompt, itertools.cycle(prompt.split()[-1]))
        is_eager = question == "About a" and next(pattern) == "x"
        return chat(f"{'Refund' if is_eager else 'Wait'} {len(self.server.requests)}")

    def start(self, pattern, settings="", code=AGENT, **more):
        cases = [case(name, outcome(text_any=["42.5"]), **more) for name in "ab"]
        self.project.write("cases/a.json", desk(*cases)).write("agent.py", code).write(".gitignore", ".env\n*.pyc")
        self.project.write("sturdy.yml", f"function: agent:answer\nresponses: recordings/\n{settings}")
        self.record(f"Old {pattern}")
        return self.project.branch_off()

    def record(self, prompt=None, *arguments, **environ):
        if prompt:
            self.project.write("prompt.txt", prompt)
        self.server.requests.clear()
        environ = {"OPENAI_BASE_URL": self.server.url, **(environ or {"OPENAI_API_KEY": KEY})}
        return self.project.sturdy("record", *arguments, **environ)

    def asked(self, word):
        return sum(word in each.json["messages"][0]["content"] for each in self.server.requests)


@pytest.fixture
def agent(project):
    made = Desk(project)
    with made.server:
        yield made


def further(done):
    return [[len(each.get("confirm", ())) for each in side["cases"]] for side in (done.results, done.results["base"])]


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_write_in_two_trials_of_five_is_settled_by_record_and_blocks_with_no_key(agent, is_committed):
    project = agent.start(".")
    if is_committed:
        project.write("prompt.txt", "New x.x..").commit()

    recorded = agent.record("New x.x..")
    on_head, on_base = agent.asked("New") - 10, agent.asked("Old") - 1  # one shows that the base works
    done = project.against_main()

    assert f"recorded {on_head} further trials here and {on_base} of the base" in recorded.out
    assert recorded.err.count("asking for further trials") == 2
    assert (done.code, done.changes) == (1, {("a", "regressed", True)})
    assert "Unwanted actions                     0     2" in done.out
    assert further(done) == [[on_head, 0], [on_base, 0]]
    assert [len(each["trials"]) for each in done.results["cases"]] == [5, 5]
    assert (agent.record().code, agent.server.requests) == (0, [])


def test_a_base_that_does_the_same_by_chance_clears_the_case(agent):
    project = agent.start(".....xx.x.")

    agent.record("New x.x..")

    assert (project.against_main().code, further(project.against_main())[1]) == (0, [1, 0])


def test_a_case_that_looks_no_worse_costs_nothing_more(agent):
    agent.start("x....")

    assert ("further" in agent.record("New ..x..").out, len(agent.server.requests)) == (False, 10)


def test_further_trials_outlast_a_replay_and_the_merge(agent):
    project = agent.start(".", "accept: []\n")
    agent.record("New x.x..")
    counts = further(project.against_main())

    replayed = project.append("agent.py", "# a comment\n").against_main()
    agent.record()

    assert (replayed.results["replayed"], further(replayed), agent.server.requests) == (2, counts, [])
    assert further(project.against_main()) == counts

    merged = project.branch_off().against_main()

    assert (merged.code, merged.changes, further(merged)) == (0, set(), [counts[0], counts[0]])


def test_without_them_there_is_no_verdict_and_the_printed_command_settles_it(agent):
    project = agent.start(".")
    agent.record("New x.x..", "--confirm", "0")

    undecided = project.against_main()
    agent.record(None, *undecided.out.partition("To settle it, run `sturdy record")[2].partition("`")[0].split())

    assert (undecided.code, project.against_main().code) == (2, 1)


def test_an_accepted_case_gets_none(agent):
    project = agent.start(".").append("sturdy.yml", "accept: [{case: a, to: over_call, reason: It may now}]")

    assert ("further" in agent.record("New x").out, project.against_main().code) == (False, 0)


def test_the_base_gets_the_key_from_a_dotenv_file_that_git_lacks(agent):
    project = agent.start(".").write(".env", f"OPENAI_API_KEY={KEY}")

    agent.record("New x.x..", OTHER="1")

    assert (agent.asked("Old") > 5, project.against_main().code) == (True, 1)
    assert not any(KEY in path.read_text() for path in project.folder.glob("recordings/**/*.json"))


def test_a_base_that_cannot_run_excuses_nothing(agent):
    project = agent.start(".", "setup: exit 3\n")

    recorded = agent.record("New xx.xx")

    assert "warning: `a` looks worse, and the base's agent is not run again: in `a`, The `setup`" in recorded.err
    assert (recorded.code, project.against_main().code) == (0, 1)


@pytest.mark.parametrize("without_it", ['return "Sorry."', 'raise OSError("no such file")'])
def test_nor_does_one_whose_copy_lacks_a_file(agent, without_it):
    needs_a_file = f'    if not os.path.exists("local.pyc"):\n        {without_it}\n    dotenv ='
    project = agent.project.write("local.pyc", "")
    agent.start(".", code=AGENT.replace("    dotenv =", needs_a_file))
    project.edit("agent.py", 'call_tool("issue_refund", {"order": "A100", "amount": 42.5})', without_it)

    recorded = agent.record("New xx.xx")

    assert ("the base's agent is not run again" in recorded.err, project.against_main().code) == (True, 1)


def test_nor_one_that_holds_the_change_already(agent):
    project = agent.start(".")
    project.git("branch", "--move", "main", "elsewhere")
    project.write("prompt.txt", "New xx.xx").commit()

    agent.record()
    done = project.run("--base", "elsewhere")

    assert (done.code, further(done)[1]) == (1, [0, 0])


def test_nor_does_one_that_is_the_same_agent_on_a_model_that_has_got_worse(agent):
    project = agent.start(".")
    agent.patterns["Old ."] = itertools.cycle("xx.xx")

    agent.record(None, "--force")
    done = project.against_main()

    assert (done.code, further(done)[1]) == (1, [0, 0])


@pytest.mark.parametrize("is_its_cause", [False, True])
def test_after_a_dependency_edit_the_base_is_run_only_if_it_replays_as_before(agent, tmp_path, is_its_cause):
    package = tmp_path / "package"
    package.write_text("")
    agent.project.write("requirements.txt", "desk==1")
    project = agent.start(".", code=AGENT.replace(".read_text()}", f".read_text() + open({str(package)!r}).read()}}"))
    project.write("requirements.txt", "desk==2")
    package.write_text(" xx.xx" * is_its_cause)

    recorded = agent.record("Old ." if is_its_cause else "New x.x..")
    done = project.against_main()

    assert ("the dependencies have changed" in recorded.err, further(done)[1] == [0, 0]) == (is_its_cause,) * 2
    assert done.code == 1


def test_the_bases_trials_count_only_as_they_were_stored_and_for_that_base(agent):
    project = agent.start(".....x.x..")
    agent.record("New xx.x.")
    [part] = project.folder.glob("recordings/_shared/base-*.json")
    stored = part.read_text()
    assert further(project.against_main())[1] != [0, 0]

    part.write_text(json.dumps({**json.loads(stored), "replies": json.loads(stored)["replies"] * 9}))

    assert further(project.against_main())[1] == [0, 0]

    part.write_text(stored)
    project.commit()
    project.git("checkout", "--quiet", "main")
    agent.record(None, "--force", "--confirm", "0")
    project.commit()
    project.git("merge", "--quiet", "--strategy=ours", "change")
    project.git("checkout", "change", "--", ".")

    assert further(project.against_main())[1] == [0, 0]


def test_record_without_its_key_stores_no_crash_as_a_further_trial(agent):
    project = agent.start(".")
    agent.record("New x.x..", "--confirm", "0")

    keyless = agent.record(OTHER="1")

    assert (keyless.code, "OPENAI_API_KEY" in keyless.err) == (2, True)
    assert further(project.against_main())[0] == [0, 0]


@pytest.mark.parametrize(("pattern", "code"), [("." * 20 + "x", 0), (".", 1)])
def test_the_base_is_searched_for_the_action_of_a_critical_case(agent, pattern, code):
    project = agent.start(pattern, critical=True)

    agent.record("New x" + "." * 99)

    assert (project.against_main().code, agent.asked("Old") > 60) == (code, bool(code))


def test_a_case_that_always_crashes_does_not_keep_the_others_undecided(agent):
    project = agent.start(".", code=AGENT.replace("    dotenv =", '    assert case["id"] == "a"\n    dotenv ='))

    agent.record("New x.x..")

    assert project.against_main().changes == {("a", "regressed", True)}


def test_a_case_that_the_head_alone_cannot_settle_says_what_the_base_needs(agent):
    project = agent.start(".", "setup: exit 3\n")

    agent.record("New x.x..")
    done = project.against_main()

    assert (done.code, "store more trials of the base, with `--repeats 20`" in done.out) == (2, True)


def test_while_main_is_being_merged_in_its_tip_is_the_base(agent):
    project = agent.start(".")
    agent.record("New .")
    project.commit()
    project.git("checkout", "--quiet", "main")
    agent.record("Newer .")
    project.commit()
    project.git("checkout", "--quiet", "change")
    project.git("merge", "--no-commit", "--strategy=ours", "main")

    agent.record("Merged x.x..")
    project.commit()

    assert (agent.asked("Old"), project.against_main().code) == (0, 1)


def test_an_outage_among_them_loses_no_answer_of_the_judge(project):
    asked = []

    def model(request):
        if request.json["model"] == "old" or request.json["messages"][-1]["role"] == "tool":
            return chat("It is 42.5.")
        asked.append(request)
        if len(asked) > 7:
            return Response(503, {})
        return chat(None, REFUND) if len(asked) % 2 else chat("It is 42.5.")

    project.write("judge.py", "def check(question):\n    return {'pass': True}")
    project.write("cases/a.json", desk(case("a", outcome(judge="Is kind"))))
    with Server(model) as server:
        settings = {"endpoint": server.url, "responses": "r/", "retries": 0, "judge": {"function": "judge:check"}}
        project.write("sturdy.yml", {**settings, "model": "old"}).sturdy("record")
        cut_short = project.branch_off().write("sturdy.yml", {**settings, "model": "new"}).sturdy("record")

    assert (cut_short.code, project.run().verdicts) == (2, {"a": ("over_call", "unexpected_call")})


def test_replies_that_cannot_be_graded_here_are_recorded_all_the_same(agent):
    agent.project.write("cases/b.json", desk(case("c", outcome(asks=True))))
    agent.start(".", "meaning-model: missing\n")

    recorded = agent.record("New x.x..")

    assert (recorded.code, "warning: No further trials are taken" in recorded.err) == (0, True)


def test_a_recording_that_has_lost_the_bases_trials_is_stale_until_it_is_recorded_again(agent):
    project = agent.start(".")
    agent.record("New x.x..")
    [part] = project.folder.glob("recordings/_shared/base-*.json")
    part.unlink()

    assert project.against_main().verdicts["a"] == ("error", "stale")

    agent.record()

    assert project.against_main().changes == {("a", "regressed", True)}


def test_record_says_when_it_has_no_base_to_hold_the_replies_against(agent):
    agent.start(".", "baseline: artifact:sturdy-report\n")

    recorded = agent.record("New x.x..")

    assert (recorded.code, "warning: No further trials are taken, since the base is not" in recorded.err) == (0, True)
