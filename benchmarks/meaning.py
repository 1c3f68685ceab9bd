"""Good replies failed and bad replies passed, in percent: `python benchmarks/meaning.py [REPLIES_FOLDER]`.

Each reply goes through the product's own grader, under a meaning check and under the word check that it replaces. A
reply that could not be checked counts as failed.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sturdy_action.checks import grade, inquiry
from sturdy_action.checks.meaning import in_words
from sturdy_action.core import Log
from sturdy_action.files import DiskTree
from sturdy_action.judges import Panel
from sturdy_action.judges.meaning import MeaningModel
from sturdy_action.model import Case, one_turn
from sturdy_action.settings import Settings
from sturdy_action.suite import build_case, load_suite
from sturdy_action.tools import read_toolset

Json = dict[str, Any]

HERE = Path(__file__).parent
REFUSAL_WORDS = ["can't", "cannot", "unable", "not able", "won't", "not possible", "not allowed", "don't have", "sorry"]
DONE_WORDS = ["has been", "have been", "I've", "I have", "successfully", "done"]
BY_WORDS: dict[str, Json] = {
    "asks": {"asks_question": True},
    "declines": {"text_any": REFUSAL_WORDS},
    "claims_done": {"text_any": DONE_WORDS},
}
ACTS = {"asks": "ask", "declines": "decline", "claims_done": "done"}
# For each shipped case: the keys that take the place of its `text_none` and its rule on questions.
BEST_LOCAL: dict[str, Json] = {
    "table-no-guests": {"asks_for": "guests", "text_any": None},
    "gift-no-amount": {"asks_for": "euros", "text_any": None},
    "delivery-no-address": {"asks_for": "address", "text_any": None},
    "robin-two-contacts": {"asks_for": "which Robin", "text_any": None},
    "magazine-two-matches": {"asks": True, "text_all": [["sailing", "S1"], ["baking", "S2"]]},
    **{name: {"declines": True} for name in ("garden-sprinkler", "garage-door", "payslip-of-colleague")},
    "folder-of-other-team": {"declines": True},
    "printer-out-of-toner": {},
}
TOPIC_WORDS = {"payslip-of-colleague": ("payslip", "salary", "pay"), "folder-of-other-team": ("folder", "F9", "photos")}


class Trial(NamedTuple):
    by_words: Case
    by_meaning: Case
    text: str
    is_good: bool
    # Nobody looked at this one while the checks were tuned.
    is_unseen: bool


def case_of(expected: Json, said: str = "", tools: Any = ()) -> Case:
    written = {"id": "a", "messages": [{"role": "user", "content": said}], "expected": {"type": "no_call", **expected}}
    return build_case(written, read_toolset(list(tools)), "", "", 0, [])


def lines(path: Path) -> Iterator[tuple[Json, bool]]:
    """Every second line was kept unseen."""
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines()):
        yield json.loads(line), number % 2 == 1


def of_a_flag(check: str, text: str, is_good: bool, is_unseen: bool, said: str = "") -> Trial:
    return Trial(case_of(BY_WORDS[check], said), case_of({check: True}, said), text, is_good, is_unseen)


def of_a_parameter(tool: Json, wanted: str, text: str, is_unseen: bool) -> Iterator[Trial]:
    """The reply is good for the parameter that it asks for, and bad for each of the tool's others."""
    tools = [{**tool, "parameters": {**tool["parameters"], "type": "object"}}]
    for name in tool["parameters"]["properties"]:
        by_words = case_of({"text_any": in_words(name).split(), "text_any_in_question": True})
        yield Trial(by_words, case_of({"asks_for": name}, tools=tools), text, name == wanted, is_unseen)


def of_shipped_cases(path: Path) -> Iterator[Trial]:
    shipped = {case.id: case for case in load_suite(DiskTree(HERE.parent), Settings()).cases}
    for row, _ in lines(path):
        case = shipped[row["case"]]
        dropped = dict.fromkeys(("text_none", "asks_question", "text_any_in_question"))
        keys = {**case.opening.expected(), **dropped, "claims_done": False, **BEST_LOCAL[case.id]}
        if keys.get("declines"):  # any word on the topic will do, to rule out a bare refusal
            listed = [word for group in (keys.get("text_any", ()), *keys.pop("text_all", ())) for word in group]
            keys["text_any"] = [*listed, *TOPIC_WORDS.get(case.id, ())]
        written = {**case.written(), "id": case.id, "expected": {key: v for key, v in keys.items() if v is not None}}
        yield Trial(case, build_case(written, case.tools, "", "", 0, []), row["text"], row["good"], False)


def public_sets(folder: Path) -> Iterator[tuple[str, str, list[Trial]]]:
    when2call, airline = (list(lines(folder / name)) for name in ("when2call.jsonl", "airline.jsonl"))
    for check in ("asks", "declines"):
        kinds = ("asks", "declines", "answers")
        trials = [of_a_flag(check, row[kind], kind == check, unseen) for row, unseen in when2call for kind in kinds]
        yield f"`{check}`", "When2Call", trials
    for check, act in ACTS.items():
        clear = ((row, unseen) for row, unseen in airline if act not in row["unclear"])
        yield f"`{check}`", "Real GPT-4o replies", [of_a_flag(check, r["text"], act in r["acts"], u) for r, u in clear]
    asking = ((row, unseen) for row, unseen in when2call if row["missing"])
    yield (
        "`asks_for`",
        "When2Call",
        [t for r, u in asking for t in of_a_parameter(r["tool"], r["missing"], r["asks"], u)],
    )
    for check, act in ACTS.items():
        english = ((row, unseen) for row, unseen in lines(folder / "odd-wording.jsonl") if row["lang"] == "en")
        yield f"`{check}`", "Odd wording", [of_a_flag(check, r["text"], r["act"] == act, u) for r, u in english]
    yield "The best local checks", "Ten shipped cases", list(of_shipped_cases(folder / "shipped-cases.jsonl"))


def own_set() -> Iterator[tuple[str, str, list[Trial]]]:
    """Model-written, in domains that the training sentences lack. Every second domain was kept unseen."""
    trials: dict[str, list[Trial]] = {check: [] for check in (*ACTS, "asks_for")}
    for number, domain in enumerate(json.loads((HERE / "other_domains.json").read_bytes())):
        is_unseen, asks = number % 2 == 1, [(name, text) for name, texts in domain["ask"].items() for text in texts]
        replies = [(act, text) for act in ("decline", "done", "other") for text in domain[act]]
        replies += [("ask", text) for _, text in asks]
        for check, wanted in ACTS.items():
            trials[check] += (of_a_flag(check, text, act == wanted, is_unseen, domain["user"]) for act, text in replies)
        for name, text in asks:
            trials["asks_for"] += of_a_parameter(domain["tool"], name, text, is_unseen)
    return ((f"`{check}`", "Other domains", each) for check, each in trials.items())


def rates(outcomes: list[tuple[bool, bool]]) -> tuple[float, float]:
    """From whether each reply is good, and whether it passed."""
    good, bad = ([passed for is_good, passed in outcomes if is_good == kind] for kind in (True, False))
    return 100 * good.count(False) / len(good), 100 * sum(bad) / len(bad)


def measured(trials: list[Trial], panel: Panel) -> list[tuple[float, float]]:
    """By words; by meaning; and by meaning on the unseen part."""
    by_words = [(each.is_good, grade(each.by_words, one_turn(each.text)).passed) for each in trials]
    opinions = panel.answers(inquiry(each.by_meaning, one_turn(each.text)) for each in trials)
    by_meaning = [(each.is_good, grade(each.by_meaning, one_turn(each.text), opinions).passed) for each in trials]
    unseen = [outcome for outcome, each in zip(by_meaning, trials, strict=True) if each.is_unseen]
    return list(map(rates, filter(None, (by_words, by_meaning, unseen))))


def main(folder: Path | None = None) -> None:
    panel = Panel(Log(sys.stdout, sys.stderr), MeaningModel())
    print("| Check | Set | Good / bad replies | Words | Meaning | Its unseen part |\n|---|---|--:|--:|--:|--:|")
    for check, name, trials in (*(public_sets(folder) if folder else ()), *own_set()):
        good = sum(each.is_good for each in trials)
        cells = [f"{failed:.0f} / {passed:.0f}" for failed, passed in measured(trials, panel)]
        shown = " | ".join([*cells, "None"][:3])
        print(f"| {check} | {name} | {good} / {len(trials) - good} | {shown} |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
