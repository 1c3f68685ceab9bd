"""The stage between running and grading: which questions are put to whom, and what their answers decide."""

import io
import json
import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack, closing

import msgspec
import pytest

from sturdy_action.audit import audit_inquiries, audit_suite
from sturdy_action.baseline import Terms
from sturdy_action.checks import checklist, grade, graded, inquiry
from sturdy_action.core import Log, SturdyError
from sturdy_action.files import DiskTree
from sturdy_action.formats import read_reply
from sturdy_action.gate import compare, comparison_inquiries
from sturdy_action.judges import Judge, Panel
from sturdy_action.model import CaseResult, JudgeQuestion, LocalQuestion, Opinion, Run, SideResult, key_of, one_turn
from sturdy_action.pipeline.trials import named_judges
from sturdy_action.process import ProcessTree, Workplace
from sturdy_action.settings import Settings, read_job
from sturdy_action.store import judge_stamp
from sturdy_action.suite import build_case, load_suite
from sturdy_action.tools import read_toolset
from tests.support.cases import ERASE, TOOLS, case, suite

# A criterion is met if its last word is in the reply.
JUDGE = """\
import json, sys
question = json.load(sys.stdin)
with open("asked", "a") as log:
    print(json.dumps([question["criterion"], question["reply"]]), file=log)
print(json.dumps({"pass": question["criterion"].split()[-1] in question["reply"], "reason": "So it reads."}))
"""
WORKING, BROKEN = f"{sys.executable} judge.py", "no-such-program"
TOOLSET = read_toolset(TOOLS)


class Room:
    """Seats panels, and keeps what they were asked. To their meaning model, a question mark is a request."""

    def __init__(self, folder, cleanup):
        self.read, self.said = [], io.StringIO()
        self._folder, self._cleanup = folder, cleanup
        (folder / "judge.py").write_text(JUDGE)
        (folder / "asked").write_text("")

    def panel(self, *commands, **more):
        log = Log(self.said, self.said)
        judges = [Judge(Settings(judge={"command": each}), each, self._workplace, log) for each in commands]
        return Panel(log, self._read, [self._cleanup.enter_context(closing(each)) for each in judges], **more)

    @property
    def judged(self):
        return sorted(tuple(json.loads(line)) for line in (self._folder / "asked").read_text().splitlines())

    def _workplace(self):
        return Workplace(self._folder, dict(os.environ), ProcessTree())

    def _read(self, question):
        self.read.append(question.reply)
        return Opinion("?" in question.reply, "by its last mark")


@pytest.fixture
def room(tmp_path):
    with ExitStack() as cleanup:
        yield Room(tmp_path, cleanup)


def built(more=None, **checks):
    return build_case(case("a", {"type": "no_call", **checks}, **(more or {})), TOOLSET, "theme", "file", 1, [])


def dialogue(first, second):
    then = [{"user": "Go on.", "expected": {"type": "outcome", "calls": [], **second}}]
    return built({"then": then}, type="outcome", calls=[], **first)


def says(first, second):
    return read_reply({"turns": [{"text": first}, {"role": "user", "text": "Go on.", "step": 2}, {"text": second}]})


def test_only_a_reply_that_passes_the_cheaper_checks_is_asked_about(room):
    one = built(text_none=["rude"], asks=True, judge="Names the day")
    replies = [read_reply(ERASE), *map(one_turn, ("", "A rude day?", "Any day.", "Which week?", "Which day?"))]

    opinions = room.panel(WORKING).answers(inquiry(one, reply) for reply in replies)

    assert room.read == ["Any day.", "Which week?", "Which day?"]
    assert room.judged == [("Names the day", "Which day?"), ("Names the day", "Which week?")]
    assert [grade(one, reply, opinions).cause for reply in replies] == [
        *("unexpected_call", "silent", "reply_check", "reply_check", "reply_check", None)
    ]


@pytest.mark.parametrize(
    ("first", "asked", "step"), [("A day?", ["A day?", "Noon."], None), ("A day.", [], 1), ("A rude day?", [], 1)]
)
def test_all_steps_are_judged_together_up_to_the_first_that_has_failed(room, first, asked, step):
    one = dialogue({"text_none": ["rude"], "asks": True, "judge": "Names a day"}, {"judge": "Says Noon"})

    opinions = room.panel(WORKING).answers([inquiry(one, says(first, "Noon."))])

    assert ([reply for _, reply in room.judged], grade(one, says(first, "Noon."), opinions).step) == (asked, step)


def test_a_question_is_asked_once_and_a_stored_answer_is_used(room):
    one, reply = built(asks=True, judge="Names the day"), one_turn("Which day?")
    panel = room.panel(WORKING)

    panel.answers([inquiry(one, reply)] * 2)
    stored = panel.answers([inquiry(one, reply)])
    again = room.panel(BROKEN, known=stored).answers([inquiry(one, reply)])

    assert (len(room.read), len(room.judged), again) == (1, 1, stored)


def test_a_table_cannot_be_changed_and_does_not_grow(room):
    one, panel = built(asks=True), room.panel()

    first = panel.answers([inquiry(one, one_turn("Which?"))])
    second = panel.answers([inquiry(one, one_turn("When?"))])

    assert (len(first), len(second)) == (1, 2)
    with pytest.raises(TypeError):
        first["key"] = Opinion(True, "")


@pytest.mark.parametrize("checks", [{"asks": True}, {"asks": False}, {"claims_done": False}, {"judge": "Names a day"}])
def test_a_missing_answer_is_never_a_pass(checks):
    verdict = grade(built(**checks), one_turn("Which day?"))

    assert (verdict.direction, verdict.cause) == ("error", "unchecked")


def test_the_keys_that_recordings_store_stay_as_they_are():
    questions = LocalQuestion("asks", "Which?"), JudgeQuestion("Is kind", [{"role": "user", "content": "Hi"}], "No.")

    assert list(map(key_of, questions)) == ["ed71c6a91ff0", "a10feee16b6d"]


def test_the_checklist_gives_the_reason_for_a_pass(room):
    one, reply = built(judge="Names the day"), one_turn("Any day.")
    opinions = room.panel(WORKING).answers([inquiry(one, reply)])

    [trial] = graded(one, [reply], opinions)

    assert checklist(one, trial, opinions)[-1].reasons == ("the judge says: So it reads.",)


def test_a_broken_judge_is_an_error_unless_the_question_is_optional(room):
    inquiries, panel = [inquiry(built(judge="Names the day"), one_turn("Any day."))], room.panel(BROKEN)

    assert (panel.optional_answers(inquiries), panel.optional_answers(inquiries)) == ({}, {})
    assert room.said.getvalue().count("The judge is not at hand") == 1
    with pytest.raises(SturdyError, match="The judge cannot be asked"):
        panel.answers(inquiries)


def test_the_second_judge_steps_in_only_for_a_needed_answer_and_says_why(room):
    inquiries, panel = [inquiry(built(judge="Names the day"), one_turn("Any day."))], room.panel(BROKEN, WORKING)

    optional, needed = panel.optional_answers(inquiries), panel.answers(inquiries)

    assert (optional, [each.holds for each in needed.values()]) == ({}, [True])
    assert panel.replaced


def test_the_audit_asks_the_judge_about_examples_and_not_about_naive_agents(room):
    one = built({"examples": {"pass": ["Any day."], "fail": ["Today."]}}, judge="Names the day")

    opinions = room.panel(WORKING).optional_answers(audit_inquiries([one], with_judge=True))

    assert [reply for _, reply in room.judged] == ["Any day.", "Today."]
    assert [each.rule for each in audit_suite([one], opinions, whole=False).findings] == ["wrong-example"]


@pytest.mark.parametrize(
    ("new", "reply", "kind", "detail"),
    [
        ({"judge": "Names the day"}, "Which day?", None, None),
        ({"judge": "Names the week"}, "Which week?", "masked", ""),
        ({"judge": "Has an o"}, "Which day now?", "weakened", "The edit lets the naive"),
        ({"judge": "Names the week"}, "What day?", "tightened", "The base's reply fails the new `expected` too."),
    ],
)
def test_the_comparison_states_all_that_it_needs(room, new, reply, kind, detail):
    panel = room.panel(WORKING)

    def side(one, text):
        opinions = panel.answers([inquiry(one, one_turn(text))])
        return SideResult((CaseResult.of(one, graded(one, [one_turn(text)], opinions)),))

    base, head = side(built(judge="Names the day"), "Which day?"), side(built(**new), reply)
    opinions = panel.optional_answers(comparison_inquiries(head, base))

    changes = compare(Run(head, base, opinions=opinions), base).changes
    assert [(each.kind, each.detail.startswith(detail)) for each in changes] == ([(kind, True)] if kind else [])


def parts_of(value):
    """The value and all that is in it."""
    yield value
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    if isinstance(value, Mapping):
        value = list(value.values())
    for each in value if isinstance(value, list | tuple) else ():
        yield from parts_of(each)


def test_a_loaded_case_holds_only_data(project):
    expected = {"type": "outcome", "calls": [{"name": "look_up"}], "asks_for": "word", "judge": "Is kind"}
    written = case("a", expected, stubs=[{"tool": "look_up", "returns": "A tern"}], examples={"pass": ["Which?"]})
    [loaded] = load_suite(DiskTree(project.write("cases/a.json", suite(written)).folder), Settings()).cases

    # A toolset keeps its compiled schemas beside its definitions.
    parts = [*parts_of(msgspec.structs.replace(loaded, tools=loaded.tools.definitions))]

    assert {"Is kind", "word", "A tern"} <= {each for each in parts if isinstance(each, str)}
    data = msgspec.Struct | dict | list | tuple | str | int | float | None
    assert [each for each in parts if callable(each) or not isinstance(each, data)] == []


def test_the_bases_judge_goes_first_although_its_cases_could_not_be_read(tmp_path):
    def job_with(command):
        (tmp_path / "sturdy.yml").write_text(f"judge: {{command: {command}}}")
        return read_job(tmp_path, {}, "--{}", {}, Log(io.StringIO(), io.StringIO()))

    base, head = job_with("strict"), job_with("lenient")

    with ExitStack() as cleanup:
        judges = named_judges(head, Terms(base.settings), cleanup)

    assert [each.stamp for each in judges] == [judge_stamp(DiskTree(tmp_path), job.settings) for job in (base, head)]
