"""A recording as a folder: what it holds, and how branches merge it."""

import json
import subprocess

import pytest

from tests.support.cases import case
from tests.support.project import ENVIRON
from tests.support.refunds import desk, outcome
from tests.support.shop import HELLO, QUOTE, Shop, stale

pytestmark = pytest.mark.long

NO_PYTHON = ("--python", "no-such-python")


@pytest.fixture
def shop(tmp_path, desk_model):
    return Shop(tmp_path / "shop", desk_model)


def tidy(path):
    return lambda shop: shop.append(path, "# tidied\n")


def add_case(name):
    return lambda shop: shop.write(f"cases/{name}.json", desk(case(name, outcome(text_any=["Hello"]), f"Hi, {name}")))


def rewrite(path, text):
    return lambda shop: shop.write(path, text)


def merged(shop, *edits, style="merge"):
    """Makes each edit on a branch of its own, records it there, and merges them. Gives the files that conflict."""
    for number, edit in enumerate(edits):
        shop.git("checkout", "--quiet", "-b", f"edit-{number}", "main")
        edit(shop).record()
        shop.commit()
    shop.model.asked()
    options = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", f"merge.conflictStyle={style}"]
    subprocess.run(["git", *options, "merge", "edit-0"], cwd=shop.folder, env=ENVIRON, capture_output=True)
    return shop.git("diff", "--name-only", "--diff-filter=U").split()


def test_each_case_has_a_file_and_a_prompt_or_a_tool_list_is_stored_once(shop):
    stored = shop.recorded().stored()

    names = [name.split("-")[0] for name in stored]
    assert names == ["_shared/inputs", "_shared/prompt", "_shared/tools", "hello.json", "quote.json", "refund.json"]
    assert ["".join(stored.values()).count(words) for words in ("Ask before you pay", "close_account")] == [1, 1]
    shop.record()
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.parametrize("kind", ["function", "command"])
def test_branches_that_add_cases_merge_to_a_fresh_recording(tmp_path, desk_model, kind):
    shop = Shop(tmp_path / "shop", desk_model, kind).recorded()

    assert merged(shop, add_case("ana"), add_case("bo")) == []
    done = shop.keyless()
    assert (done.code, done.results["total"], done.results["replayed"]) == (0, 5, 0)


@pytest.mark.parametrize("was_tidied", [False, True])
@pytest.mark.parametrize("other", [tidy("llm.py"), add_case("ana")])
def test_a_tidy_merges_cleanly_and_the_whole_is_proven_again(shop, other, was_tidied):
    shop.recorded()
    if was_tidied:
        tidy("wording.py")(shop).record()
        shop.branch_off()

    assert merged(shop, tidy("agent.py"), other) == []

    assert shop.keyless(*NO_PYTHON).code == 2  # nobody has run the two together
    assert (shop.keyless().code, "recorded 0 replies" in shop.record().out, shop.model.asked()) == (0, True, 0)
    assert shop.keyless(*NO_PYTHON).code == 0
    assert sum("inputs-" in name for name in shop.stored()) == 1


def test_a_case_from_one_branch_is_not_graded_under_the_other_branchs_prompt(shop):
    assert merged(shop.recorded(), rewrite("policy.txt", "Be kind."), add_case("ana")) == []

    assert list(stale(shop.keyless())) == ["ana"]


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize("responses", ["recordings/", "r.json", "r.jsonl"])
@pytest.mark.parametrize("winner", ["edit-0", "edit-1"])
def test_record_mends_conflict_markers_from_the_side_that_holds(tmp_path, desk_model, responses, winner, style):
    shop = Shop(tmp_path / "shop", desk_model, responses=responses, case="quote").recorded()
    conflicts = merged(shop, rewrite("policy.txt", "Be kind."), rewrite("policy.txt", "Be firm."), style=style)
    shop.git("checkout", winner, "--", "policy.txt")
    assert len(conflicts) > 1
    assert "has a merge conflict. Run `sturdy record`, which mends it." in shop.keyless().err

    shop.record()

    assert (shop.keyless(*NO_PYTHON).code, shop.model.asked()) == (0, 0)
    assert "<<<<<<<" not in "".join(shop.stored().values() if responses.endswith("/") else shop.read(responses))


def test_a_single_file_in_which_both_branches_added_a_case_keeps_both(tmp_path, desk_model):
    shop = Shop(tmp_path / "shop", desk_model, responses="r.json").recorded()
    assert merged(shop, add_case("yan"), add_case("zoe")) == ["r.json"]

    shop.record()

    assert (shop.keyless().results["passed"], shop.model.asked()) == (5, 0)


def test_any_id_gets_a_file_of_its_own(shop):
    ids = ["Hello", "hello", "../up", "a/b", "con", "é", "ü", "x" * 150, "_shared", ".hidden"]
    shop.write("cases/desk.json", desk(*({**HELLO, "id": each} for each in ids))).record("--repeats", "1")

    assert len({name.lower() for name in shop.stored() if "/" not in name}) == len(ids)
    assert shop.run().results["passed"] == len(ids)


def test_prune_removes_a_cases_file_and_what_only_it_needed(shop):
    shop.edit("prompts.py", "ROLE + ", 'case["id"] + ROLE + ').recorded()
    shop.write("recordings/_shared/my-conversation.json", "[]").write("recordings/later.json", "[]")
    shop.write("recordings/NOTES.md", "Ours").write("cases/desk.json", desk(QUOTE)).record("--prune")

    assert [name.split("-")[0] for name in shop.stored()] == [
        "NOTES.md",
        "_shared/inputs",
        "_shared/my",
        "_shared/prompt",
        "_shared/tools",
        "later.json",
        "quote.json",
    ]


def test_a_file_that_is_moved_into_a_folder_stays_fresh_and_gives_up_each_case_that_is_recorded(tmp_path, desk_model):
    shop = Shop(tmp_path / "shop", desk_model, responses="r.json").recorded()
    (shop.folder / "recordings").mkdir()
    shop.git("mv", "r.json", "recordings")
    assert shop.edit("sturdy.yml", "r.json", "recordings/").keyless(*NO_PYTHON).code == 0

    shop.record("--force", "--case", "hello")
    assert (shop.keyless(*NO_PYTHON).code, [name for name in shop.stored() if "/" not in name]) == (
        0,
        ["hello.json", "r.json"],
    )
    assert shop.append("agent.py", "# tidied").keyless().results["replayed"] == 3
    shop.record("--force")
    assert [name for name in shop.stored() if "/" not in name] == ["hello.json", "quote.json", "refund.json"]


def test_a_case_in_two_files_is_an_error(shop):
    shop.recorded().write("recordings/copy.json", shop.read("recordings/hello.json"))

    assert "is answered in `copy.json` too. Keep one." in shop.run().err


def test_a_folder_can_be_the_baseline_and_the_trend(shop):
    shop.recorded().edit("wording.py", "return text", 'return "Hello"').record("--out", "../new/")
    shop.commit()

    assert shop.run("--responses", "../new/", "--baseline", "recordings").code == 1
    assert shop.sturdy("compare", "--commits", "2").code == 0


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + json.dumps(json.loads(text), indent=4, sort_keys=True),
    ],
)
def test_files_that_an_editor_has_saved_again_still_hold(shop, save):
    for name, text in shop.recorded().stored().items():
        shop.write(f"recordings/{name}", save(text))

    assert shop.keyless(*NO_PYTHON).code == 0
    assert shop.append("agent.py", "# tidied").keyless().results["replayed"] == 3


def test_a_search_and_replace_that_reaches_the_stored_prompt_proves_nothing(shop):
    [name] = (name for name in shop.recorded().stored() if "prompt-" in name)

    done = shop.edit("prompts.py", "Ask", "Never ask").edit(f"recordings/{name}", "Ask", "Never ask").keyless()

    assert "its stored answers are damaged" in stale(done)["quote"]
    assert "recorded 6 replies" in shop.record().out


@pytest.mark.parametrize("kind", ["inputs", "prompt", "tools"])
@pytest.mark.parametrize("damage", [None, b"\xff\xfe{", b"7", "a line"])
def test_a_damaged_shared_file_is_never_a_false_pass_and_record_mends_it(shop, kind, damage):
    good = shop.recorded().stored()
    [path] = shop.folder.glob(f"recordings/_shared/{kind}-*")
    if damage is None:
        path.unlink()
    else:
        path.write_bytes(json.dumps(json.loads(path.read_bytes())[1:]).encode() if damage == "a line" else damage)

    assert shop.append("agent.py", "# tidied").keyless().code == (0 if kind == "inputs" else 2)
    shop.git("checkout", "agent.py")
    shop.record()
    assert shop.stored()[f"_shared/{path.name}"] == good[f"_shared/{path.name}"]


@pytest.mark.parametrize("theirs", ['{"case_id": "hello", "text": "Hi"}', '{"case_id": "hello", "text'])
def test_a_conflict_in_what_a_person_wrote_is_left_to_them(shop, theirs):
    ours = theirs.replace("Hi", "Hello")
    conflict = f'{{"responses": [\n<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> other\n]}}\n'

    done = shop.recorded().write("recordings/hello.json", conflict).sturdy("record", "--case", "quote")

    assert (done.code, "by hand" in done.err, shop.read("recordings/hello.json")) == (2, True, conflict)
