import copy
import json

import pytest

from sturdy_action.audit import audit_suite, best_naive_try
from sturdy_action.checks import grade
from sturdy_action.conversation import ToolCall
from sturdy_action.core import SturdyError, add_secret
from sturdy_action.files import DiskTree
from sturdy_action.importers import import_bfcl
from sturdy_action.model import one_turn
from sturdy_action.suite import load_files
from tests.support.cases import written

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
SAMPLES = ("simple_python", "multiple", "parallel", "parallel_multiple", "irrelevance")


@pytest.fixture(autouse=True)
def _loopback(monkeypatch):
    for name in ("GITHUB_API_URL", "GITHUB_SERVER_URL"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")


def function(properties, required=(), name="ferry.book"):
    parameters = {"type": "dict", "required": list(required), "properties": properties}
    return {"name": name, "description": "Books a ferry.", "parameters": parameters}


def question(case_id, *functions):
    return {"id": case_id, "question": [[{"role": "user", "content": "Book the ferry."}]], "function": list(functions)}


def answer(case_id, accepted, name="ferry.book"):
    return {"id": case_id, "ground_truth": [{name: accepted}]}


def write(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(each if isinstance(each, str) else json.dumps(each) for each in records))


def run(folder, questions, answers=None):
    write(folder / "q.json", questions)
    if answers is not None:
        write(folder / "a.json", answers)
    return import_bfcl(DiskTree(folder), "q.json", None if answers is None else "a.json")


def problems(folder, questions, answers=None):
    with pytest.raises(SturdyError) as caught:
        run(folder, questions, answers)
    return [str(problem) for problem in caught.value.problems]


def load(folder, imported):
    (folder / imported.file_name).write_text(imported.text, encoding="utf-8")
    suite = load_files(DiskTree(folder), [imported.file_name])
    assert suite.problems == ()
    assert len(suite.cases) == imported.cases
    return suite.cases


def one_case(folder, properties, accepted, required=()):
    case_id = "live_simple_0-0-0"
    imported = run(folder, [question(case_id, function(properties, required))], [answer(case_id, accepted)])
    return load(folder, imported)[0], [note.removeprefix(f"{case_id}: ") for note in imported.notes]


def passes(case, **arguments):
    return grade(case, one_turn("", ToolCall("ferry.book", arguments))).passed


def test_a_live_question_keeps_its_id_names_and_system_message(tmp_path):
    asked = question("live_multiple_12-4-1", function({"_from": TEXT}), function({}, name="ferry.list"))
    asked["question"][0].insert(0, {"role": "system", "content": "Sei höflich."})
    imported = run(tmp_path, [asked], [answer(asked["id"], {"_from": ["Kiel", "KEL"]})])
    (case,) = load(tmp_path, imported)
    assert (imported.file_name, imported.notes) == ("live_multiple.json", [])
    assert (case.id, case.theme) == ("live_multiple_12-4-1", "live_multiple")
    assert written(case)["messages"] == asked["question"][0]
    assert list(case.tools.by_name) == ["ferry.book", "ferry.list"]
    assert passes(case, _from="KEL")
    assert not passes(case, _from="Oslo")


def test_types_are_mapped_at_every_depth_but_not_in_data(tmp_path):
    leg = {"type": "dict", "properties": {"type": {"type": "tuple", "items": {"type": "float"}}, "x": {"type": "any"}}}
    case, _ = one_case(tmp_path, {"legs": {"type": "array", "items": leg, "default": [{"type": "dict"}]}}, {})
    assert case.tools.definitions[0]["parameters"]["properties"]["legs"] == {
        "type": "array",
        "items": {"type": "object", "properties": {"type": {"type": "array", "items": {"type": "number"}}, "x": {}}},
        "default": [{"type": "dict"}],
    }


def test_each_kind_of_accepted_list_has_its_spelling(tmp_path):
    properties = {"port": TEXT, "day": TEXT, "seats": WHOLE, "pet": TEXT, "cabin": TEXT}
    case, _ = one_case(
        tmp_path, properties, {"port": ["Kiel"], "day": ["Mon", "Monday"], "seats": ["", 1], "pet": [""]}
    )
    assert written(case)["expected"]["calls"] == [
        {
            "name": "ferry.book",
            "arguments": {"port": "Kiel"},
            "arguments_match": {"day": {"one_of": ["Mon", "Monday"]}, "seats": {"one_of": [1], "optional": True}},
            "forbidden_arguments": ["pet", "cabin"],
        }
    ]


@pytest.mark.parametrize(("sent", "passed"), [("1.5 M", True), ("15 M", False), ("1.5 m", False), ("1.5M", False)])
def test_strings_match_exactly(tmp_path, sent, passed):
    case, _ = one_case(tmp_path, {"length": TEXT}, {"length": ["1.5 M"]})
    assert passes(case, length=sent) is passed


def test_an_empty_string_is_a_value_only_where_it_is_the_default(tmp_path):
    case, _ = one_case(tmp_path, {"note": {**TEXT, "default": ""}, "pet": TEXT}, {"note": [""], "pet": [""]})
    assert passes(case)
    assert passes(case, note="")
    assert not passes(case, pet="")


def test_fields_of_an_object_have_accepted_values_too(tmp_path):
    car = {"type": "dict", "properties": {"plate": TEXT, "tall": {"type": "boolean"}, "trailer": TEXT}}
    accepted = {"cars": [[{"plate": ["A1", "A-1"], "tall": ["", False], "trailer": [""]}, {"plate": ["B2"]}]]}
    case, _ = one_case(tmp_path, {"cars": {"type": "array", "items": car}}, accepted)
    second = {"plate": "B2"}
    assert passes(case, cars=[{"plate": "A1"}, second])
    assert passes(case, cars=[{"plate": "A1", "trailer": None}, second])
    assert passes(case, cars=[{"plate": "A-1", "tall": False}, second])
    for first in ({}, {"plate": "A1", "tall": True}, {"plate": "A1", "trailer": "x"}):
        assert not passes(case, cars=[first, second])
    assert not passes(case, cars=[second, {"plate": "A1"}])


def test_an_object_without_properties_takes_no_extra_keys(tmp_path):
    case, _ = one_case(tmp_path, {"party": {"type": "dict"}}, {"party": [{"adults": [2], "dogs": ["", 0]}]})
    assert written(case)["expected"]["calls"][0]["arguments_match"] == {
        "party": {"one_of": [{"adults": 2, "dogs": 0}, {"adults": 2}]}
    }


def test_an_open_object_with_very_many_forms_is_matched_by_field_and_noted(tmp_path):
    case, notes = one_case(tmp_path, {"o": {"type": "dict"}}, {"o": [{f"k{n}": ["", n] for n in range(40)}]})
    assert notes == ["`ferry.book.o` has too many accepted forms to list, so extra keys in it pass"]
    assert passes(case, o={"k39": 39})
    assert not passes(case, o={"k39": 38})


def test_an_inner_object_may_hold_plain_values(tmp_path):
    case, _ = one_case(tmp_path, {"ship": {"type": "dict"}}, {"ship": [{"at": [{"lat": 54.3, "lon": 10}]}]})
    assert written(case)["expected"]["calls"][0]["arguments"] == {"ship": {"at": {"lat": 54.3, "lon": 10}}}


def test_what_the_schema_rejects_is_dropped_and_listed(tmp_path):
    car = {"type": "dict", "required": ["axles"], "properties": {"axles": WHOLE}}
    properties = {"deck": {**TEXT, "enum": ["upper"]}, "day": {**TEXT, "default": None}, "car": car}
    accepted = {"deck": ["", "upper", "top"], "day": ["", None], "car": [{"axles": ["", 2, 2.0]}], "tip": ["", 5]}
    case, notes = one_case(tmp_path, properties, accepted, required=["deck"])
    assert written(case)["expected"]["calls"] == [
        {"name": "ferry.book", "arguments": {"deck": "upper", "car": {"axles": 2}}, "forbidden_arguments": ["day"]}
    ]
    assert notes == [
        "dropped the omission of `ferry.book.deck`: the tool's schema requires it",
        'dropped "top": `ferry.book.deck` expected one of ["upper"], got string "top"',
        "dropped null: `ferry.book.day` expected string, got null",
        "dropped the omission of `ferry.book.car.axles`: the tool's schema requires it",
        "dropped 2.0: `ferry.book.car.axles` expected integer, got number 2.0",
        "dropped 5: `ferry.book.tip` is not in the tool's schema",
    ]


def test_a_case_that_nothing_could_pass_is_skipped_with_its_reason(tmp_path):
    tool = function({"seats": WHOLE}, ["seats"])
    questions = [question(f"parallel_{n}", tool) for n in (0, 1, 2, 3, 4, 5, 6, 0)]
    answers = [answer(f"parallel_{n}", each) for n, each in enumerate([{"seats": s} for s in ([1], ["1"], [""], [])])]
    answers += [answer("parallel_4", {}), answer("parallel_5", {}, name="ferry.sink")]
    imported = run(tmp_path, questions, answers)
    assert [case.id for case in load(tmp_path, imported)] == ["parallel_0"]
    assert [note for note in imported.notes if "skipped" in note] == [
        "parallel_1: skipped: no accepted value remains for `ferry.book.seats`",
        "parallel_2: skipped: no accepted value remains for `ferry.book.seats`",
        "parallel_3: skipped: no accepted value is listed for `ferry.book.seats`",
        "parallel_4: skipped: `ferry.book.seats` is required, but the answer has no value for it",
        "parallel_5: skipped: the answer calls `ferry.sink`, which is not one of its tools",
        "parallel_6: skipped: the answers hold no call for this id",
        "parallel_0: skipped: an earlier question has the same id",
    ]


def test_skipping_every_case_is_an_error(tmp_path):
    found = problems(tmp_path, [question("irrelevance_0", function({"port": {"type": "HashMap"}}))])
    assert found[0].startswith("q.json:1: case `irrelevance_0`: skipped: the schema of the tool `ferry.book` is not")
    assert found[1] == "q.json: no case could be imported. Correct those above."


def test_irrelevance_needs_no_answers_and_no_tools(tmp_path):
    imported = run(tmp_path, [question("live_irrelevance_0-0-0", function({})), question("live_irrelevance_1-1-0")])
    assert [written(case)["expected"] for case in load(tmp_path, imported)] == [{"type": "no_call"}] * 2
    assert "`no-reply-check`" in imported.notes[0]


def test_relevance_expects_a_call(tmp_path):
    tool, other = function({"port": TEXT}), function({}, name="ferry.list")
    imported = run(tmp_path, [question("live_relevance_0-0-0", tool), question("live_relevance_1-1-0", tool, other)])
    (case,) = load(tmp_path, imported)
    assert passes(case, port="anywhere")
    assert grade(case, one_turn("No.")).direction == "missed_call"
    assert imported.notes[0].startswith("live_relevance_1-1-0: skipped: BFCL accepts a call to any of its 2 tools")


def test_a_call_category_needs_its_answers(tmp_path):
    questions = [question("simple_python_0", function({}))]
    assert problems(tmp_path, questions) == [
        "q.json:1: `simple_python` needs its answers, and there is no `possible_answer/q.json`. Give `--answers FILE`."
    ]
    assert "answers none of the questions" in problems(tmp_path, questions, [answer("parallel_0", {})])[0]
    write(tmp_path / "possible_answer" / "q.json", [answer("simple_python_0", {})])
    assert run(tmp_path, questions).notes == ["Read the answers from possible_answer/q.json."]


@pytest.mark.parametrize("category", ["multi_turn_base", "simple_java", "java", "simple_javascript", "exec_simple"])
def test_other_categories_are_refused_once(tmp_path, category):
    records = [{"id": f"{category}_{n}", "question": [[], []], "ground_truth": [["cd()"]]} for n in range(3)]
    (found,) = problems(tmp_path, records, records)
    assert found.startswith(f"q.json:1: the category `{category}` cannot be imported")


def test_every_problem_in_both_files_is_reported_at_once(tmp_path):
    good = question("multiple_0", function({}))
    questions = [good, "{broken", "[1]", {**good, "question": "Hi"}, {**good, "question": good["question"] * 2}]
    found = problems(tmp_path, questions, [answer("multiple_0", {"port": "Kiel"}), "{'id': 1}"])
    assert [each.split(": ")[0] for each in found] == [*(f"q.json:{n}" for n in (2, 3, 4, 5)), "a.json:1", "a.json:2"]
    assert "multi-turn" in found[3]


def test_the_wrong_kind_of_file_gets_one_message(tmp_path):
    asked, answered = [question("multiple_0")] * 2, [answer("multiple_0", {})] * 2
    assert [each.split(".")[1] for each in problems(tmp_path, answered, asked)] == [
        "json:1: holds answers, not questions",
        "json:1: holds questions, not answers",
    ]
    assert [each[:27] for each in problems(tmp_path, [json.dumps(asked, indent=2)])] == ["q.json:1: is not JSON Lines"]
    assert problems(tmp_path, []) == ["q.json:1: is empty. Give one of BFCL's JSON Lines files."]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_are_read(tmp_path, encoding):
    text = "".join(json.dumps(question(f"irrelevance_{n}")) + "\r\n" for n in range(2))
    (tmp_path / "q.json").write_bytes(text.encode(encoding))
    assert import_bfcl(DiskTree(tmp_path), "q.json", None).cases == 2


def test_secrets_are_masked(tmp_path):
    add_secret("bfcl-s3cret-value")
    case, notes = one_case(
        tmp_path, {"a": TEXT, "b": WHOLE}, {"a": ["bfcl-s3cret-value"], "b": [1, "bfcl-s3cret-value"]}
    )
    assert written(case)["expected"]["calls"][0]["arguments"] == {"a": "***", "b": 1}
    assert notes == ['dropped "***": `ferry.book.b` expected integer, got string "***"']


@pytest.fixture(scope="module")
def samples(reference, tmp_path_factory):
    """The imported cases, and BFCL's own answers by id."""
    source, folder = reference / "bfcl", tmp_path_factory.mktemp("bfcl")
    imports = [import_bfcl(DiskTree(source), f"BFCL_v4_{category}.json", None) for category in SAMPLES]
    lines = [line for path in source.glob("possible_answer/*") for line in path.read_text("utf-8").splitlines()]
    answers = {record["id"]: record["ground_truth"] for record in map(json.loads, lines)}
    return [case for imported in imports for case in load(folder, imported)], answers


def forms(option):
    """Every value that one accepted option stands for, worked out apart from the importer."""
    if isinstance(option, dict):
        found = [{}]
        for key, options in option.items():
            more = [{} if each == "" else {key: form} for each in options for form in forms(each)]
            found = [{**before, **added} for before in found for added in more]
        return found
    if isinstance(option, list):
        found = [[]]
        for item in option:
            found = [[*before, form] for before in found for form in forms(item)]
        return found
    return [option]


def accepted_calls(case, ground_truth):
    """For each call of the answer, all its forms that the tool's schema allows."""
    return [
        [ToolCall(name, each) for each in forms(accepted) if not case.tools.by_name[name].mismatches(each)]
        for call in ground_truth
        for name, accepted in call.items()
    ]


def spoiled(value):
    """Another value of the same type."""
    if isinstance(value, (dict, list)) and value:
        changed, key = copy.copy(value), next(iter(value)) if isinstance(value, dict) else 0
        changed[key] = spoiled(value[key])
        return changed
    if isinstance(value, (int, float)):
        return not value if isinstance(value, bool) else value + 7919
    return ["spoiled"] if value == [] else f"{value} spoiled"


def test_all_but_two_samples_import(samples):
    cases, answers = samples
    assert len(cases) == 1238
    assert answers.keys() - {case.id for case in cases} == {"parallel_multiple_21", "parallel_multiple_94"}


def test_samples_pass_with_every_accepted_answer_and_fail_otherwise(samples):
    cases, answers = samples
    for case in (case for case in cases if case.id in answers):
        options = accepted_calls(case, answers[case.id])
        calls = [each[0] for each in options]
        for index, call in enumerate(calls):
            others = (*calls[:index], *calls[index + 1 :])
            assert all(grade(case, one_turn("", *others, form)).passed for form in options[index]), case.id
            assert grade(case, one_turn("Done.", *others)).direction == ("wrong_call" if others else "missed_call"), (
                case.id
            )
            for key, value in call.arguments.items():
                wrong = ToolCall(call.name, {**call.arguments, key: spoiled(value)})
                if wrong not in options[index]:
                    assert grade(case, one_turn("", *others, wrong)).direction == "wrong_call", (case.id, key)
        assert grade(case, one_turn("Done.")).direction == "missed_call", case.id


def test_irrelevance_samples_are_flagged_and_silence_passes_nothing(samples):
    cases, _ = samples
    irrelevant = [case for case in cases if case.theme == "irrelevance"]
    assert len(irrelevant) == 240
    assert [(each.rule, each.case) for each in audit_suite(cases).errors] == [("no-reply-check", c) for c in irrelevant]
    assert not any(grade(case, best_naive_try("silent", case)).passed for case in cases)
    for case in irrelevant:
        assert grade(case, one_turn("None of my tools does that.")).passed
        assert grade(case, one_turn("", ToolCall(next(iter(case.tools.by_name)), {}))).direction == "over_call"
