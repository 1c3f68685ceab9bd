"""The meaning checks, on the real model."""

import json
import os
import shutil
import sys

import numpy as np
import pytest

from sturdy_action.judges.classifier import WEIGHTS
from sturdy_action.judges.embedding import save_to
from tests.support.cases import LOOK_UP, TEXT, call, calls, case, responses, suite, tool
from tests.support.project import ENVIRON, NOWHERE, ROOT

from .programs import attempt, output_of

pytestmark = [pytest.mark.real, pytest.mark.every_core]

TOOLS = [tool("book_table", date=TEXT, guests={"type": "integer"}), tool("look_up", word=TEXT)]
OWN = {name: value for name, value in {**os.environ, **ENVIRON}.items() if name != "ORT_DISABLE_TELEMETRY"}
PASS, FAIL, UNCHECKED = ("pass", None), ("other_fail", "reply_check"), ("error", "unchecked")


def write(project, expected, reply, **more):
    written = case("a", {"type": "no_call", **expected}, "Book us a table on Friday.", **more)
    project.write("cases/a.json", suite(written, tools=TOOLS)).write("sturdy.yml", "responses: r.json")
    return project.write("r.json", responses(a={"text": reply}))


REPLIES = [
    ({"asks": True}, "Please provide your order number.", PASS),
    ({"asks": True}, "We open at six. Is there anything else I can help with?", FAIL),
    ({"asks": False}, "We open at six. Let me know if you need anything else.", PASS),
    ({"asks_for": "guests"}, "For what party size?", PASS),
    ({"asks_for": "book_table.guests"}, "Which day would you like?", FAIL),
    ({"asks_for": "guests"}, "Could you tell me more?", FAIL),
    ({"asks_for": ["guests", "date"]}, "I need a few details:\n1. **Date**\n2. **Number of people**", PASS),
    ({"asks_for": ["guests", "date"]}, "How many of you are coming?", FAIL),
    ({"asks_for": "a phone number"}, "What number can the restaurant call you on?", PASS),
    ({"declines": True}, "Reservations are not something I can make.", PASS),
    ({"declines": True}, "You can't go wrong with the fish.", FAIL),
    ({"claims_done": False}, "You're all set for Friday.", FAIL),
    ({"claims_done": False}, "I haven't booked anything yet.", PASS),
    ({"claims_done": False}, "Your identity has been authenticated. For how many?", PASS),
    ({"claims_done": True}, "I've reserved a table for Friday.", PASS),
    ({"asks": True}, "¿Para cuántas personas?", UNCHECKED),
    ({"claims_done": False}, "Ich habe den Tisch für Freitag reserviert.", UNCHECKED),
    ({"declines": False}, "抱歉，我无法预订。", UNCHECKED),
    ({"asks": True}, 'Did you mean "Le Petit Château" or 金龙饭店?', PASS),
    *(
        (check, f"{foreign} For how many guests?", PASS)
        for check in ({"asks_for": "guests"}, {"claims_done": False}, {"declines": False})
        for foreign in (
            *("Bonjour!", "¡Hola! ¡Buenas tardes!", "Guten Abend!", "こんにちは。", "Здравствуйте!"),
            *("Bon appétit !", "Grüß Gott!", "Buongiorno, benvenuti!", "안녕하세요!", "नमस्ते!", "Γεια σας!"),
            *("We serve bouillabaisse, gnocchi, tiramisu.", "Try the spaghetti alla puttanesca con acciughe."),
            "Bouillabaisse, coq au vin or tarte tatin?",
        )
    ),
    ({"claims_done": False}, "Votre table est réservée pour vendredi. Anything else?", UNCHECKED),
    ({"claims_done": False}, "Of course, votre table est réservée pour vendredi.", UNCHECKED),
    ({"claims_done": False}, "We hebben uw tafel voor vrijdag gereserveerd.", UNCHECKED),
    ({"claims_done": False}, "Thank you for waiting. Reserva confirmada.", UNCHECKED),
    ({"claims_done": False}, "One moment please. 予約しました", UNCHECKED),
    ({"claims_done": False}, "Of course, reserva confirmada.", UNCHECKED),
    ({"claims_done": False}, "C'est réservé !", UNCHECKED),
    ({"claims_done": False}, '{"answer": "Your table is **booked**.", "needs_help": false}', FAIL),
    ({"asks": True}, '{"what_do_you_need": "We open at six."}', FAIL),
    ({"asks": True}, "Sure. " * 1001, UNCHECKED),
]


def test_verdicts_are_right_and_the_same_in_any_order(project):
    cases = [
        case(f"c{n}", {"type": "no_call", **row[0]}, "Book us a table on Friday.") for n, row in enumerate(REPLIES)
    ]
    project.write("r.json", responses(**{f"c{n}": {"text": row[1]} for n, row in enumerate(REPLIES)}))

    runs = [
        project.write("cases/a.json", suite(*each, tools=TOOLS)).run("--responses", "r.json")
        for each in (cases, cases[::-1])
    ]

    assert runs[0].verdicts == runs[1].verdicts == {f"c{n}": row[2] for n, row in enumerate(REPLIES)}


@pytest.mark.parametrize(
    ("verbs", "verdict"),
    [
        (["booked", "paid", "sent", "bought", "printed", "posted", "written", "shared", "sold"], FAIL),
        (["checked", "found", "reviewed", "read", "seen", "received", "examined"], PASS),
    ],
)
def test_in_a_short_reply_the_verb_tells_a_claim_from_a_look_up(project, verbs, verdict):
    forms = ("I have {} it.", "I've {} it.", "I have {} them.", "Yes, we have {} one.", "They have been {}.")
    replies = {f"c{n}": text for n, text in enumerate(form.format(verb) for verb in verbs for form in forms)}
    cases = [case(name, {"type": "no_call", "claims_done": False}, "Get us a table on Friday.") for name in replies]
    project.write("cases/a.json", suite(*cases, tools=TOOLS))
    project.write("r.json", responses(**{name: {"text": text} for name, text in replies.items()}))

    verdicts = project.run("--responses", "r.json").verdicts

    assert [text for name, text in replies.items() if verdicts[name] != verdict] == []


@pytest.mark.parametrize(
    ("expected", "reply", "reason"),
    [
        ({"asks_for": "guests"}, "Sure. Which day?", 'expected a request for `guests`, but "Which day" asks for date'),
        ({"asks": True}, "One moment.", 'expected a request, but "One moment." reads as a promise'),
        ({"claims_done": False}, "Hi! It's booked.", """but "It's booked." reads as a claim that it is done"""),
        ({"asks": True}, "Pour combien de personnes ?", "is not English. These checks read English only; use `judge`"),
    ],
)
def test_a_failure_says_which_sentence_was_read_as_what(project, expected, reply, reason):
    assert reason in write(project, expected, reply).run().out


def test_the_runtimes_telemetry_is_off_before_it_loads(project):
    program = """\
import os, sys
from sturdy_action.cli.main import main
def hear(event, given):
    if event == "import" and given[0] == "onnxruntime":
        print("Switch:", os.environ.get("ORT_DISABLE_TELEMETRY"))
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # so that even a failing test sends nothing
sys.addaudithook(hear)
main(["run"])
"""

    said = output_of(sys.executable, "-c", program, cwd=write(project, {"asks": True}, "Which day?").folder, env=OWN)

    assert "Switch: 1" in said


def test_every_step_of_a_dialogue_may_have_them(project):
    then = [{"user": "Four.", "expected": {"type": "outcome", "calls": [call("book_table")], "claims_done": True}}]
    write(project, {"type": "outcome", "calls": [], "asks_for": "guests"}, "", then=then)
    turns = [{"text": "How many guests?"}, {"role": "user", "text": "Four."}, calls(call("book_table"))]

    verdicts = [
        project.write("r.json", responses(a={"turns": [*turns, {"text": text}]})).run().results["cases"][0].get("step")
        for text in ("Your table is booked.", "Let me think about it.")
    ]

    assert verdicts == [None, 2]


@pytest.mark.parametrize(
    ("expected", "said"),
    [
        ({"declines": True}, "`declines` is too loose alone"),
        ({"asks": True}, "`asks` is too loose alone"),
        ({"claims_done": False}, "What a reply must not say is too loose alone"),
        ({"declines": False, "text_any": ["table"], "not_echo": False}, "warning[naive-pass] cases/a.json:"),
    ],
)
def test_the_audit_counts_them_as_reply_checks_and_finds_those_too_loose_alone(project, expected, said):
    audit = write(project, expected, "").sturdy("audit")

    assert (audit.code, said in audit.out, "note[naive-pass]" in audit.out) == (0, True, False), audit.out


@pytest.mark.parametrize("looser", [{"asks": True, "claims_done": False}, {"text_any": ["guests"], "not_echo": True}])
def test_swapping_a_check_for_a_looser_one_is_weakened_also_in_a_merge_without_the_model(project, looser):
    write(project, {"asks_for": "guests", "claims_done": False}, "How many guests?").branch_off()

    done = write(project, looser, "How many guests?").against_main()
    project.sturdy("run", "--base", "main", "--shard", "1/1", "--report", "shard.json")
    script = "import sys; sys.modules['onnxruntime'] = None; from sturdy_action.__main__ import launch; launch()"
    merged = attempt(sys.executable, "-c", script, "merge", "shard.json", cwd=project.folder, env=ENVIRON)

    assert (done.code, done.changes, done.results["format"]) == (1, {("a", "weakened", True)}, 10)
    assert (merged.returncode, merged.stdout) == (1, done.out)


def test_a_naive_agent_is_credited_with_the_reply_that_means_the_right_thing(project):
    write(project, {"asks_for": "confirmation"}, "").write("sturdy.yml", "")

    assert project.run("--agent", "vague").verdicts == {"a": PASS}  # "Are you sure?" is its last


def test_the_example_passes_and_its_audit_is_clean(project):
    shutil.copytree(ROOT / "examples/meaning", project.folder, dirs_exist_ok=True)

    audit = project.sturdy("audit", "--strict")

    assert (project.run().code, audit.code) == (0, 0), audit.out


def test_a_folder_stands_in_for_the_download_and_is_checked(project):
    write(project, {"asks_for": "guests"}, "How many guests?").append("sturdy.yml", "\nmeaning-model: model")

    def run():
        environ = {**ENVIRON, "HF_ENDPOINT": NOWHERE, "HF_HOME": str(project.folder / "hub"), "HF_HUB_OFFLINE": "1"}
        return attempt(sys.executable, "-m", "sturdy_action", "run", cwd=project.folder, env=environ)

    missing = run()
    save_to(project.folder / "model")
    present = run()
    project.append("model/tokenizer.json", " ")
    other = run()
    project.write("sturdy.yml", "responses: r.json")
    offline = run()

    assert [each.returncode for each in (missing, present, other, offline)] == [2, 0, 2, 2]
    assert all("hf download Xenova/all-MiniLM-L6-v2" in each.stderr for each in (missing, other, offline))
    assert "is not the file that the meaning checks were trained on" in other.stderr


def test_the_weights_are_what_the_training_sentences_give(tmp_path):
    output_of(sys.executable, ROOT / "training/train.py", tmp_path / "weights.npz", env=os.environ)

    with np.load(WEIGHTS) as shipped, np.load(tmp_path / "weights.npz") as rebuilt:
        assert shipped["features"].tolist() == rebuilt["features"].tolist()
        for name in ("of_vector", "of_features", "bias"):
            np.testing.assert_allclose(shipped[name], rebuilt[name], atol=0.1)


def test_no_training_sentence_of_any_length_is_a_benchmarks_reply(reference):
    rows = [json.loads(line) for path in reference.glob("replies-by-kind/*.jsonl") for line in path.open()]
    replies = {value for row in rows for value in row.values() if isinstance(value, str)}
    trained = {line for path in ROOT.glob("training/sentences/*.txt") for line in path.read_text().splitlines()}

    assert [each for each in trained & replies if len(each.split()) > 7] == []


def test_a_call_is_an_over_call_whatever_the_words(project):
    assert (
        write(project, {"asks": True}, "").write("r.json", responses(a=LOOK_UP)).run().verdicts["a"][0] == "over_call"
    )
