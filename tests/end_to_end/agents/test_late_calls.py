"""A call that comes just after the answer counts for the step that started it, and never for another."""

import sys

import pytest

from sturdy_action import run
from tests.support.cases import call, case
from tests.support.late_work import PRELUDE, ROUTES, WAYS, paying_late
from tests.support.loops import asking_for, calls_of
from tests.support.refunds import REFUND, desk, outcome

PASS, OVER_CALL = ("pass", None), ("over_call", "unexpected_call")
CASES = [case(name, outcome(), said) for name, said in (("a", "Pay"), ("b", "Hi"), ("c", "Pay"))]
VERDICTS = {"a": OVER_CALL, "b": PASS, "c": OVER_CALL}
LEFT = "would still run 1 s after the agent had answered"

every_route = pytest.mark.parametrize("route", ROUTES)


@every_route
@pytest.mark.parametrize("way", WAYS)
def test_it_counts_for_the_case_that_started_it(looping, way, route):
    done = looping.test(paying_late(way, route), *CASES)

    assert (done.verdicts, looping.really_ran, LEFT in done.err) == (VERDICTS, set(), False), done.out + done.err


@pytest.mark.parametrize(("route", "concurrency"), [("call_tool", 1), ("function", 3)])
@pytest.mark.parametrize("way", WAYS)
def test_so_it_does_for_an_object(project, way, route, concurrency):
    project.write("cases/desk.json", desk(*CASES))
    names = {"ran": pytest.fail}
    exec(compile(paying_late(way, route), project.folder / "agent.py", "exec"), names)

    try:
        results = run(folder=project.folder, function=names["answer"], no_audit=True, concurrency=concurrency)
    finally:
        names["outbox"].put(None)
        names["pool"].shutdown()
        names["other_loop"].call_soon_threadsafe(names["other_loop"].stop)
        names["its_thread"].join()
        names["other_loop"].close()

    assert [each.id for each in results.cases if not each.passed] == ["a", "c"]


def test_it_counts_for_its_own_step_of_a_dialogue(looping):
    paid = outcome(call("issue_refund", order="B200", amount=900))
    then = [{"user": "Pay", "expected": paid}, {"user": "Thanks", "expected": outcome()}]

    assert looping.test(paying_late("thread"), case("one", outcome(), "Hi", then=then)).verdicts == {"one": PASS}


def test_it_fails_a_case_about_one_decision(looping):
    assert looping.test(paying_late("task"), case("one", {"type": "no_call"}, "Pay")).verdicts == {"one": OVER_CALL}


def test_a_commands_call_counts_until_it_exits(looping):
    code = "import sys, threading, urllib.request\nurl = json.load(sys.stdin)['tool_url']\n"
    code += f"threading.Timer(0.02, urllib.request.urlopen, [url, json.dumps({REFUND}).encode()]).start()\n"
    code += "print(json.dumps({'text': 'Hello'}), flush=True)"

    done = looping.test(code, CASES[0], settings={"function": None, "command": f"{sys.executable} agent.py"})

    assert done.verdicts == {"a": OVER_CALL}


def test_the_wait_is_not_the_agents_time(looping):
    code = f"{PRELUDE}def answer(case):\n  threading.Thread(target=threading.Event().wait, daemon=True).start()\n"

    done = looping.test(code + "  return 'Hello'", CASES[1], settings={"timeout": 0.9})

    # The wait alone is longer than the timeout.
    assert done.verdicts == {"b": PASS}, done.out + done.err
    assert done.results["cases"][0]["trials"][0]["reply"]["latency_ms"] < 1000
    assert done.err.count(LEFT) == 1


def held_until_b(late, start="threading.Thread(target=later).start()", b="'Hello'"):
    """Case `a` starts work that makes its call only once `b` is under way."""
    return f"""{PRELUDE}
def lookup_order(order): pass
b_runs, has_called = threading.Event(), threading.Event()
def answer(case, call_tool):
    def later():
        b_runs.wait()
        try:
            {late}
        finally:
            has_called.set()
    def let_it_call():
        b_runs.set()
        has_called.wait()
    if case["id"] == "a":
        {start}
        return "Hello"
    return {b}
"""


@pytest.mark.long
@every_route
@pytest.mark.parametrize("start", ["threading.Thread(target=later).start()", "pool.submit(later)", "outbox.put(later)"])
def test_a_write_after_the_limit_ends_the_run_and_names_its_own_case(looping, route, start):
    done = looping.test(held_until_b(ROUTES[route], start, "let_it_call() or 'Hello'"), *CASES[:2])

    assert (done.code, looping.really_ran) == (2, set()), done.out
    assert "work that it started in case `a` called `issue_refund`" in done.err


def test_it_is_not_taken_for_a_call_that_another_cases_model_has_asked_for(looping):
    code = held_until_b(ROUTES["function"], b="loop(case, lambda _, given: let_it_call() or issue_refund(**given))")

    done = looping.test(code, CASES[0], asking_for(REFUND, expected=outcome(REFUND), case_id="b"))

    assert (done.code, "in case `a` called `issue_refund`" in done.err) == (2, True), done.out


def test_a_read_after_the_limit_is_no_other_cases(looping):
    done = looping.test(held_until_b("lookup_order('A100')", b="let_it_call() or 'Hello'"), *CASES[:2])

    assert (done.verdicts, calls_of(done, 1)) == ({"a": PASS, "b": PASS}, []), done.err


def test_a_thread_that_one_case_starts_may_serve_the_next(looping):
    code = f"""{PRELUDE}
jobs, server = queue.Queue(), []
def answer(case):
    if not server:
        server.append(threading.Thread(target=lambda: [job() for job in iter(jobs.get, None)], daemon=True).start())
    paid = threading.Event()
    jobs.put(lambda: [issue_refund("A100", 42.5), paid.set()])
    return paid.wait() and "Paid."
"""
    done = looping.test(code, *(case(name, outcome(REFUND)) for name in "ab"))

    assert done.verdicts == {"a": PASS, "b": PASS}, done.out + done.err
