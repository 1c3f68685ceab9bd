import json

import pytest

from tests.support.cases import ANSWER, LOOK_UP, must_call, recorded

SPLIT = [["c0", "c3", "c6", "c7", "new"], ["c2", "c5"], ["c1", "c4"]]


def shards(project, total, *arguments):
    return [
        project.against_main("--shard", f"{n}/{total}", "--report", f"shards/{n}/results.json", *arguments)
        for n in range(1, total + 1)
    ]


def merged(project, *paths):
    outcome = project.sturdy("merge", *paths, "--report", "merged.json")
    return outcome._replace(results=json.loads(project.read("merged.json")))


@pytest.fixture
def worse(project):
    """A loss that only the whole suite shows, a renamed case and a removed one."""
    names = [f"c{n}" for n in range(8)]
    recorded(
        project, map(must_call, [*names, "old", "gone"]), **dict.fromkeys([*names, "old", "gone"], [LOOK_UP] * 5)
    ).branch_off()
    cases = [*map(must_call, names), must_call("new", said="About old")]
    return recorded(project, cases, **dict.fromkeys(names, [LOOK_UP] * 4 + [ANSWER]), new=[LOOK_UP] * 5)


@pytest.mark.parametrize("total", [1, 3, 12])
def test_merged_shards_give_the_unsharded_verdict(worse, total):
    whole, parts = worse.against_main(), shards(worse, total)

    joined = merged(worse, "shards")

    assert {(part.code, part.results["comparison"]) for part in parts} == {(0, None)}
    assert (0 in [part.results["total"] for part in parts]) == (total == 12)
    assert (joined.code, joined.out) == (whole.code, whole.out)
    assert len(whole.changes) == 9
    for key in ("cases", "comparison", "audit", "gate"):
        assert joined.results[key] == whole.results[key]


def test_a_case_keeps_its_shard_whatever_else_is_in_the_suite(worse):
    assert [list(part.verdicts) for part in shards(worse, 3)] == SPLIT
    assert list(worse.run("--shard", "1/3", "--case", "c[0-3]").verdicts) == [name for name in SPLIT[0] if name < "c4"]


def test_a_live_shard_brings_its_confirming_trials(project):
    recorded(project, map(must_call, "ad")).write("sturdy.yml", "command: cat reply.json\nconfirm: 5").write(
        "reply.json", LOOK_UP
    )
    shards(project.branch_off().write("reply.json", ANSWER), 2)

    assert merged(project, "shards/*/results.json").out.count("passed 5 of 5 on `main`, 0 of 4 here") == 2


def test_a_missing_repeated_or_foreign_shard_is_exit_2(worse):
    shards(worse, 2)
    worse.write("copy.json", worse.read("shards/1/results.json")).against_main("--report", "whole.json")
    worse.against_main("--shard", "2/3", "--report", "other.json")

    for paths, message in [
        (["shards/1"], "Shard 2/2 is missing"),
        (["shards", "copy.json"], "Shard 1/2 is repeated"),
        (["shards/1", "other.json"], "has another commit, suite, base, gate or number of shards"),
        (["shards", "whole.json"], "is a whole run"),
        (["nowhere"], "names no results file"),
    ]:
        outcome = merged(worse, *paths)
        assert (outcome.code, outcome.results["gate"]["blocked"]) == (2, True)
        assert message in outcome.err


def test_a_shard_with_an_error_is_exit_2_and_so_is_the_merge(worse):
    worse.respond("c0", error="Overloaded")

    assert sorted(part.code for part in shards(worse, 2)) == [0, 2]
    assert merged(worse, "shards").code == 2
