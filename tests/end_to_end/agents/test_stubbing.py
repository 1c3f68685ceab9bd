"""A function that has a tool's name and parameters is that tool, and its body is never entered."""

import contextlib
import functools
import inspect
import threading
from multiprocessing.pool import ThreadPool

import pytest

from sturdy_action import SturdyError, run
from tests.support.cases import TEXT, call, case, tool
from tests.support.loops import ANSWER, BY_NAME, PLAIN, SHAPES, asking_for, calls_of
from tests.support.refunds import LOOKUP, REFUND, TOOLS, desk, outcome

PASS, OVER_CALL = ("pass", None), ("over_call", "unexpected_call")
PAYS = asking_for(REFUND, expected=outcome(REFUND, text_any=["ok"]))
UNASKED = asking_for(REFUND, expected=outcome(), case_id="unasked")


@pytest.mark.parametrize("shape", SHAPES)
def test_the_body_is_never_entered(looping, shape):
    code, way = SHAPES[shape]
    looping.project.write("late.py", f"from looping import ran\n{PLAIN}")

    done = looping.test(f"{code}\n{ANSWER.format(way)}", PAYS, UNASKED)

    assert (done.verdicts, looping.really_ran) == ({"one": PASS, "unasked": OVER_CALL}, set()), done.out + done.err
    assert calls_of(done) == [{**REFUND, "result": '{"ok": true}', "no_stub": True}]


@pytest.mark.parametrize("shape", SHAPES)
def test_as_a_real_tool_the_same_body_runs(looping, shape):
    code, way = SHAPES[shape]
    looping.project.write("late.py", f"from looping import ran\n{PLAIN}")

    done = looping.test(f"{code}\n{ANSWER.format(way)}", UNASKED, settings={"real-tools": "issue_*"})

    assert (done.verdicts, looping.really_ran) == ({"unasked": OVER_CALL}, {"refund"}), done.out + done.err


def test_a_tool_that_no_case_lists_is_stubbed_once_a_model_is_shown_it(looping):
    code = f"def wipe(table): ran('wipe')\nEXTRA = [{{'type': 'function', 'function': {tool('wipe', table=TEXT)}}}]\n"
    code += "def answer(case): return loop(case, lambda name, given: wipe(**given), EXTRA)"

    done = looping.test(code, asking_for(call("wipe", table="users"), expected=outcome()))

    assert (done.verdicts, looping.really_ran) == ({"one": OVER_CALL}, set()), done.out + done.err


def test_code_that_calls_a_tool_by_itself_is_graded_even_where_its_case_lacks_the_tool(looping):
    code = "def issue_refund(order, amount, note=None): ran('refund')\n"
    code += "def answer(case):\n  issue_refund('B2', amount=9)\n  return 'Hello'"

    done = looping.test(code, case("lacks", outcome(), tools=TOOLS[:2]), case("has", outcome()))

    assert (done.verdicts, looping.really_ran) == ({"lacks": OVER_CALL, "has": OVER_CALL}, set())
    assert calls_of(done)[0]["arguments"] == {"order": "B2", "amount": 9}


def test_arguments_are_graded_as_the_model_sent_them(looping):
    code = "def issue_refund(order, amount, currency='USD'): pass\n"
    code += ANSWER.format("issue_refund(given['order'].lower(), str(given['amount']))")

    assert calls_of(looping.test(code, PAYS))[0]["arguments"] == REFUND["arguments"]


def test_each_of_two_calls_gets_its_own_result_in_whatever_order_they_run(looping):
    code = "def lookup_order(order): pass\ndef answer(case):\n  got = []\n"
    code += "  def run(name, given):\n    got.extend([] if got else [lookup_order('B2'), lookup_order('A100')])\n"
    code += "    return got.pop()\n  return loop(case, run)"

    done = looping.test(code, asking_for(LOOKUP, call("lookup_order", order="B2"), expected=outcome()))

    assert [each["result"] for each in calls_of(done)] == ['{"total": 42.5}', '{"error": "No such order"}']


@pytest.mark.parametrize(
    "helper",
    [
        "def issue_refund(ledger, row): return 'own'\nmine = lambda: issue_refund(1, 2)",
        "def issue_refund(order): return 'own'\nmine = lambda: issue_refund(1)",
        "def close_account(database, row): return 'own'\nmine = lambda: close_account(1, 2)",
        "class issue_refund:\n  order = amount = 'own'\nmine = lambda: issue_refund.order",
    ],
)
def test_a_function_that_merely_shares_a_name_is_left_alone(looping, helper):
    done = looping.test(f"{helper}\ndef answer(case): return mine()", case("one", outcome(text_any=["own"])))

    assert (done.verdicts, calls_of(done)) == ({"one": PASS}, [])


def test_the_agent_itself_is_no_tool(looping):
    keys = {"tools": [tool("answer")], "stubs": [], "read_only": []}

    done = looping.test("def answer(case): return 'own'", case("one", outcome(text_any=["own"])), **keys)

    assert done.verdicts == {"one": PASS}


def test_a_librarys_function_is_left_alone(looping):
    tools = [tool("dedent", text=TEXT)]
    code = "import textwrap\ndef answer(case): return textwrap.dedent('  own')"

    done = looping.test(code, case("one", outcome(text_any=["own"])), tools=tools, stubs=[], read_only=[])

    assert (done.verdicts, calls_of(done)) == ({"one": PASS}, [])


def test_the_function_still_looks_as_it_did(looping):
    code = 'import inspect\ndef make():\n  def issue_refund(order: str, amount: float = 1) -> str:\n    "Pays."\n'
    code += "  return issue_refund\ndef answer(case):\n  f = make()\n"
    code += "  return f'{f.__name__}{inspect.signature(f)} {f.__doc__} {inspect.getsource(f).split()[-1]}'"

    done = looping.test(code, case("one", outcome()))

    said = done.results["cases"][0]["trials"][0]["reply"]["turns"][0]["text"]
    assert said == 'issue_refund(order: str, amount: float = 1) -> str Pays. "Pays."'


def test_a_decorators_guard_still_turns_a_call_away(looping):
    code = "def small(work): return lambda order, amount: work(order, amount) if amount < 10 else 'Too much.'\n"

    done = looping.test(f"{code}@small\n{PLAIN}{BY_NAME}", asking_for(REFUND, expected=outcome(text_any=["Too much"])))

    assert (done.verdicts, calls_of(done)[0]["failed"]) == ({"one": PASS}, True)


@pytest.mark.parametrize("at_the_start", ["import cached\n", ""])
def test_a_cache_does_not_carry_a_stub_into_the_next_case(looping, at_the_start):
    looping.project.write("cached.py", "import functools\n@functools.lru_cache\ndef lookup_order(order): pass")
    code = at_the_start + ANSWER.format("__import__('cached').lookup_order(**given)")
    stubs = [{"tool": "lookup_order", "returns": "another"}]
    cases = (asking_for(LOOKUP, expected=outcome(text_any=["42.5"])),)
    cases += (asking_for(LOOKUP, expected=outcome(text_any=["another"]), case_id="two", stubs=stubs),)

    assert looping.test(code, *cases).verdicts == {"one": PASS, "two": PASS}


@pytest.mark.parametrize(
    ("returns", "use"), [("str", ".upper()"), ("'str'", ".upper()"), ("Order", ".total"), ("dict", "['total']")]
)
def test_a_stubs_value_arrives_as_the_type_that_the_function_declares(looping, returns, use):
    code = "import dataclasses\n@dataclasses.dataclass\nclass Order: total: float\n"
    code += f"def make():\n  def lookup_order(order) -> {returns}: pass\n  return lookup_order\n"

    done = looping.test(
        code + ANSWER.format(f"make()(**given){use}"), asking_for(LOOKUP, expected=outcome(text_any=["42.5"]))
    )

    assert done.verdicts == {"one": PASS}, done.out + done.err


def test_a_crash_for_want_of_a_stub_of_that_type_is_exit_2(looping):
    code = "import dataclasses\n@dataclasses.dataclass\nclass Receipt: number: int\n"
    code += "def issue_refund(order, amount) -> Receipt: pass\n" + ANSWER.format("issue_refund(**given).number")

    done = looping.test(code, PAYS)

    assert done.code == 2
    assert "`issue_refund` returns Receipt, which its stub does not give" in done.err


def test_any_other_crash_after_a_call_without_a_stub_says_so(looping):
    done = looping.test(PLAIN + ANSWER.format("issue_refund(**given)['number']"), PAYS)

    assert done.verdicts == {"one": ("other_fail", "crash")}
    assert "no stub fits its last call, to `issue_refund`" in done.out


def test_a_cases_stub_wins_over_real_tools(looping):
    code = f"def lookup_order(order): return ran(order)\n{BY_NAME}"
    stubs = [{"tool": "lookup_order", "when": {"order": "A100"}, "returns": "stubbed"}]
    both = asking_for(LOOKUP, call("lookup_order", order="B2"), expected=outcome())

    done = looping.test(code, both, stubs=stubs, settings={"real-tools": "*"})

    assert ([each["result"] for each in calls_of(done)], looping.really_ran) == (["stubbed", "It really ran."], {"B2"})


def test_a_real_tool_that_raises_has_failed(looping):
    code = "def issue_refund(order, amount): raise OSError('No bank')\ndef run(name, given):\n"
    code += "  try: issue_refund(**given)\n  except OSError: return 'Sorry'\ndef answer(case): return loop(case, run)"

    done = looping.test(code, UNASKED, settings={"real-tools": "*"})

    assert calls_of(done) == [{**REFUND, "result": "OSError: No bank", "failed": True}]


@pytest.mark.parametrize("target", ["bank:pay", "bank.py:pay", "bank:Bank.pay", "bank:own.pay"])
def test_tool_code_names_a_function_of_another_name(looping, target):
    bank = "from looping import ran\ndef pay(number, sum): ran('pay')\n"
    looping.project.write("bank.py", bank + "class Bank:\n  def pay(self, number, sum): ran('pay')\nown = Bank()")
    way = "bank.own.pay(*given.values())" if "." in target.partition(":")[2] else "bank.pay(*given.values())"

    settings = {"tool-code": {"issue_refund": target}}
    done = looping.test(f"import bank\n{ANSWER.format(way)}", PAYS, settings=settings, flags=["--verbose"])

    assert (done.verdicts, looping.really_ran) == ({"one": PASS}, set()), done.out + done.err
    assert "pay` at bank.py:" in done.err.partition("stubbed: the tool `issue_refund` is `")[2]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ({"issue_refund": "bank:pay"}, "`tool-code` names `bank:pay` for `issue_refund`, which gives ModuleNotFound"),
        ({"issue_refund": "os:getcwd"}, "no function that is written in Python"),
        ({"issue_refund": "pay"}, "pairs such as `issue_refund: shop.payments:refund`"),
    ],
)
def test_tool_code_that_names_no_function_is_exit_2(looping, code, words):
    done = looping.test(PLAIN + BY_NAME, PAYS, settings={"tool-code": code})

    assert (done.code, looping.model.requests) == (2, [])
    assert words in done.err


def test_tool_code_is_a_flag_too_and_an_edit_to_it_makes_a_recording_stale(looping):
    code = "def pay(order, amount): ran('pay')\n" + ANSWER.format("pay(**given)")
    assert looping.test(code, PAYS, flags=["--tool-code", "issue_refund: agent:pay"]).verdicts == {"one": PASS}
    settings = {"responses": "recordings/", "tool-code": {"issue_refund": "agent:pay"}}
    looping.test(code, PAYS, settings=settings)
    assert looping.project.sturdy("record", **looping.environ).code == 0

    done = looping.test(code, PAYS, settings={**settings, "tool-code": {"issue_refund": "agent:ran"}})

    assert done.verdicts == {"one": ("error", "stale")}


def test_only_verbose_says_which_functions_are_stubbed(looping):
    line = "stubbed: the tool `issue_refund` is `issue_refund` at agent.py:2"

    assert line not in looping.test(PLAIN + BY_NAME, PAYS).err
    assert looping.test(PLAIN + BY_NAME, PAYS, UNASKED, flags=["--verbose"]).err.count(line) == 1


def test_a_tool_in_a_fork_is_exit_2_and_does_not_run(looping):
    code = f"import multiprocessing\n{PLAIN}def run(name, given):\n"
    code += "  child = multiprocessing.get_context('fork').Process(target=issue_refund, kwargs=given)\n"
    code += "  child.start(); child.join(); return 'Paid.'\ndef answer(case): return loop(case, run)"

    done = looping.test(code, UNASKED)

    assert (done.code, looping.really_ran) == (2, set())
    assert "calls a tool in a forked process" in done.err


@pytest.mark.parametrize(
    "way",
    [
        "loop(case, lambda name, given: first[0].run(issue_refund, **given))",
        "first[0].run(loop, case, lambda name, given: issue_refund(**given))",
    ],
)
def test_a_task_from_an_earlier_case_still_reaches_the_stubs(looping, way):
    code = f"import contextvars\n{PLAIN}first = []\ndef answer(case):\n  first.append(contextvars.copy_context())\n"

    assert looping.test(f"{code}  return {way}", PAYS, UNASKED).verdicts == {"one": PASS, "unasked": OVER_CALL}


def test_of_two_calls_the_one_whose_values_arrive_gets_the_credit(looping):
    code = "def pay(number, dollars): pass\n"
    code += ANSWER.format("'Error: no' if given['order'] == 'A100' else pay(*given.values())")
    both = asking_for(REFUND, call("issue_refund", order="B2", amount=1), expected=outcome())

    done = looping.test(code, both, settings={"tool-code": {"issue_refund": "agent:pay"}})

    assert [each.get("failed", False) for each in calls_of(done)] == [True, False]


def test_a_plain_function_that_returns_a_coroutine_may_be_awaited(looping):
    code = "import asyncio\ndef issue_refund(order, amount): return asyncio.sleep(0)\n"
    code += "async def pay(given): return await issue_refund(**given)\n"

    assert looping.test(code + ANSWER.format("asyncio.run(pay(given))"), PAYS).verdicts == {"one": PASS}


entered = []


@functools.lru_cache
def issue_refund(order, amount):
    entered.append(order)
    return "Paid."


def test_an_object_in_this_process_is_stubbed_and_gets_its_body_back(project):
    def agent(case):
        def close_account():
            entered.append("closed")

        return f"{issue_refund('A100', 42.5)} {close_account()}"

    code = inspect.unwrap(issue_refund).__code__, agent.__code__
    project.write("cases/desk.json", desk(case("one", outcome(REFUND, call("close_account")))))

    results = run(folder=project.folder, function=agent, no_audit=True)

    assert (results.passed, entered) == (1, [])
    assert (inspect.unwrap(issue_refund).__code__, agent.__code__) == code
    assert (agent(None), entered) == ("Paid. None", ["A100", "closed"])


def test_an_objects_thread_is_refused_where_its_case_cannot_be_told(project):
    both_run = threading.Barrier(2, timeout=60)

    def agent(case):
        both_run.wait()
        threads.apply(pay)
        both_run.wait()
        return "Paid."

    def pay():
        with contextlib.suppress(BaseException):
            issue_refund("A100", 42.5)

    project.write("cases/desk.json", desk(case("one", outcome()), case("two", outcome())))

    with ThreadPool(1) as threads, pytest.raises(SturdyError, match="Set `concurrency` to 1"):
        run(folder=project.folder, function=agent, concurrency=2)
