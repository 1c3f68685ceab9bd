"""The Node worker itself, with plain functions, in the oldest and the newest Node that the manual names."""

import json
import os
import shutil
import uuid

import pytest

from tests.support.cases import case
from tests.support.loops import asking_for, calls_of
from tests.support.project import ENVIRON
from tests.support.refunds import LOOKUP, REFUND, desk, dialogue, outcome
from tests.support.shop import stale

from .desks import HASTY, NODES, OVER_CALL, PASS, QUOTE
from .installing import node_folder

pytestmark = [pytest.mark.real, pytest.mark.every_core]

PAYS = asking_for(REFUND, expected=outcome(REFUND, text_any=["It said"]))
UNASKED = asking_for(REFUND, expected=outcome(), case_id="unasked")
HELLO = case("one", outcome(text_any=["Hello"]))
LOOP = """\
import { writeFileSync } from "node:fs";

export const ran = (name) => (writeFileSync(`${name}.ran`, ""), "It really ran.");

export async function loop({ messages: all, tools: listed }, run) {
  const [messages, tools] = [all.slice(-1), listed.map((each) => ({ type: "function", function: each }))];
  for (;;) {
    const request = { method: "POST", body: JSON.stringify({ model: "m", messages, tools }) };
    const response = await fetch(new Request(`${process.env.OPENAI_BASE_URL}/chat/completions`, request));
    const { message } = (await response.json()).choices[0];
    if (!message.tool_calls) return message.content;
    messages.push(message);
    for (const { id, function: call } of message.tool_calls) {
      const result = await run(call.name, JSON.parse(call.arguments));
      messages.push({ role: "tool", tool_call_id: id, content: JSON.stringify(result) });
    }
  }
}
"""


@pytest.fixture(params=NODES.values())
def node(request, looping):
    looping.environ["PATH"] = f"{node_folder(request.param)}{os.pathsep}{ENVIRON['PATH']}"
    looping.project.write("loop.mjs", LOOP)

    def test(code, *cases, file="agent.ts", settings=None, flags=()):
        looping.project.write(
            file, f'import {{ loop, ran }} from "./loop.mjs";\n{code}' if file == "agent.ts" else code
        )
        return looping.test("", *cases, settings={"function": f"{file}:answer", **(settings or {})}, flags=flags)

    return test


def answering(way):
    return f"\nexport const answer = (given: any) => loop(given, (name: string, args: any) => {way});"


SHAPES = [
    ("function issue_refund(args) { 'use strict'\n return ran('refund') }", "issue_refund(args)"),
    ("async function issueRefund(order: string, amount = 1) { ran('refund') }", "issueRefund(args.order, args.amount)"),
    ("const issueRefund = (args: object) => ({ said: ran('refund') });", "issueRefund(args)"),
    ("const table = { issue_refund: async ({ order: o, amount }) => ran('refund') };", "table[name](args)"),
    ("class Shop { #bank; issueRefund(order, amount) { ran('refund') } }", "new Shop().issueRefund(args.order, 42.5)"),
    ("function* issueRefund(order, amount) { yield ran('refund') }", "[...issueRefund(args.order, 42.5)][0]"),
    ("const pay = { name: 'issue_refund', execute(input) { ran('refund') } };", "pay.execute(args)"),
    ("const tool = (run, _) => run, pay = tool((args) => ran('refund'), { name: 'issue_refund' });", "pay(args)"),
    (
        "function issueRefund(args): Promise<void> { return (async () => ran('refund'))() }",
        "issueRefund(args).then(String)",
    ),
    (
        "const api = { async issueRefund(order, amount) { ran('refund') } };\n"
        "async function issueRefund({ order, amount }) { return api.issueRefund(order, amount) }",
        "issueRefund(args)",
    ),
    ("", "import('./late').then((late) => late.issueRefund(args))"),
]


@pytest.mark.parametrize(("code", "way"), SHAPES)
def test_a_functions_body_is_entered_only_as_a_real_tool(node, looping, code, way):
    looping.project.write(
        "late.ts", 'import { ran } from "./loop.mjs"; export const issueRefund = (args) => ran("refund")'
    )

    done = node(code + answering(way), PAYS, UNASKED, flags=["--verbose"])
    assert (done.verdicts, looping.really_ran) == ({"one": PASS, "unasked": OVER_CALL}, set()), done.out + done.err
    assert "stubbed: the tool `issue_refund` is `issue" in done.err

    real = node(code + answering(way), UNASKED, settings={"real-tools": "issue_refund"})
    assert (real.verdicts, len(calls_of(real)), looping.really_ran) == ({"unasked": OVER_CALL}, 1, {"refund"})


def test_a_real_tools_result_is_kept(node):
    code = "const issueRefund = (order, amount) => 'Paid.';" + answering("issueRefund(args.order, args.amount)")

    assert calls_of(node(code, UNASKED, settings={"real-tools": "*"})) == [{**REFUND, "result": '"Paid."'}]


def test_a_namesake_and_words_that_look_like_code_are_left_alone(node):
    code = "const issueRefund = (ledger, row) => `function issueRefund(order, amount) { Hello }`;\n"

    done = node(f"{code}export const answer = (_) => issueRefund(1, 2);", case("one", outcome(text_any=["{ Hello }"])))

    assert (done.verdicts, calls_of(done)) == ({"one": PASS}, [])


def test_a_guard_and_a_callback_with_a_tools_name_are_left_alone(node, looping):
    code = "const allowed = { issue_refund: (args) => args.amount <= 10 };\n"
    code += "const has = () => { const closeAccount = [1].some((each) => String(each) === ''); return closeAccount };"

    done = node(code + answering("has() || allowed[name](args) ? ran('refund') : 'Error: too much'"), UNASKED)

    assert (done.verdicts, len(calls_of(done)), looping.really_ran) == ({"unasked": PASS}, 1, set()), done.err


def test_tool_code_tells_two_classes_apart(node):
    code = "class Mailer { send(to) { ran('mail') } }\nclass Log { send(line) { return line } }\n"
    code += "export const answer = (_) => new Log().send('Hello') + new Mailer().send('Ana');"

    done = node(code, HELLO, settings={"tool-code": {"send_mail": "agent.ts:Mailer.send"}})

    assert [(each["name"], each["arguments"]) for each in calls_of(done)] == [("send_mail", {"to": "Ana"})]


def test_tool_code_and_a_result_that_no_stub_gave(node, looping):
    code = "function pay(sum): string { return ran('pay') }" + answering("pay(args.amount).toUpperCase()")

    named = node(code, PAYS, settings={"tool-code": {"issue_refund": "agent.ts:pay"}})
    assert (named.verdicts, looping.really_ran) == ({"one": PASS}, set()), named.out + named.err

    wrong, unnamed = node(code, PAYS, settings={"tool-code": {"issue_refund": "agent.ts:pai"}}), node(code, PAYS)
    assert (wrong.code, "`tool-code` names `agent.ts:pai`" in wrong.err) == (2, True)
    assert (unnamed.code, "that no stub gave" in unnamed.err) == (2, True)


def test_call_tool_a_dialogue_the_context_and_printed_output(node):
    code = """export async function answer({ messages, context }, callTool) {
      console.log("On stdout"); console.error("On stderr"); process.stdout.write('{"sturdy": 1}\\n');
      for await (const _ of process.stdin) throw new Error("The protocol was read.");
      if (messages.length === 1) return `${(await callTool("lookup_order", { order: context.order })).total}?`;
      await callTool("issue_refund", { order: context.order, amount: 42.5 });
      return { text: "Refunded." };
    }"""

    done = node(code, {**dialogue(), "context": {"order": "A100"}})

    assert done.verdicts == {"refund": PASS}, done.out + done.err
    assert done.results["cases"][0]["trials"][0]["reply"]["printed"].startswith("On stdout\nOn stderr\n")


@pytest.mark.parametrize(
    ("body", "cause", "words"),
    [
        ("\n  throw new RangeError('Too far');", "crash", "the function raised RangeError: Too far (at agent.ts:3)"),
        ("await new Promise(() => setTimeout(() => null.x));", "crash", "TypeError: Cannot read properties of null"),
        ("process.exit(3);", "crash", "exited with 3"),
        ("await new Promise(() => {});", "timeout", "no reply within 2 s"),
        ("for (;;) await callTool('get_policy').catch(() => 0);", "unfinished", "keeps repeating get_policy"),
        ("return new Response('Hello');", "unknown_format", "it is a stream"),
        ("const loop = {}; loop.loop = loop; return loop;", "unknown_format", "circular structure"),
    ],
)
def test_a_function_that_fails_fails_its_own_case_alone(node, body, cause, words):
    code = f"export async function answer({{ id }}, callTool) {{ if (id === 'one') return 'Hello'; {body} }}"

    done = node(code, case("broken", outcome()), HELLO, settings={"timeout": 2})

    assert (done.verdicts["broken"][1], done.verdicts["one"]) == (cause, PASS)
    assert words in done.out


def test_typescript_loads_as_projects_write_it(node, looping):
    project = looping.project.write("package.json", {"type": "commonjs"}).write("words.json", {"word": "Hel"})
    project.write("tsconfig.json", {"extends": "./base"})
    project.write("base.json", '{\n// A remark\n"compilerOptions": {"paths": {"@/*": ["./lib/*"],},},}')
    project.write("lib/index.ts", "export interface Shape {}\nexport enum End { Lo = 'lo' }").write(
        "old.cjs", "exports.x = ''"
    )
    project.write("lib/types.ts", "export type Word = string;").write("lib/more.ts", "export default '';")
    code = """import { Shape, End } from "./lib"; import { Word } from "@/types"; import more from "./lib/more.js";
    import words from "./words.json"; import { x } from "./old.cjs";
    export const answer = (_: Shape): Word => words.word + End.Lo + more + x + require("path").basename(__dirname);"""

    done = node(code, HELLO)

    assert done.verdicts == {"one": PASS}, done.out + done.err


def test_commonjs_loads_too(node):
    code = "const { basename } = require('path');\nmodule.exports = { ...{ answer: (_) => basename('/Hello') } };"

    assert node(code, HELLO, file="agent.js").verdicts == {"one": PASS}


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("export const other = 1;", "agent.ts exports no `answer`, only: other"),
        ("export const answer = {};", "it is a `Object`. Name a function that takes a case"),
        ("export const answer = (: => 1;", "SyntaxError: agent.ts"),
        ("@sealed class Shop {}", "agent.ts has what Node cannot run"),
        ("import 'left-out';", "Cannot find package 'left-out'"),
    ],
)
def test_what_cannot_be_loaded_is_exit_2(node, code, words):
    done = node(code, HELLO)

    assert (done.code, words in done.err) == (2, True), done.err


def test_a_recording_knows_its_inputs_and_is_replayed(node, looping):
    project = (
        looping.project.write("word.txt", "one").write("unread.txt", "").write("words.ts", "export const end = '.';")
    )
    code = 'import { readFileSync } from "node:fs"; import { end } from "./words";\nconst lookupOrder = (order) => 0;\n'
    code += "export async function answer(given) {"
    code += " given.messages[0].content += ' '.repeat(readFileSync('word.txt').length);"
    code += " return (await loop(given, (_, args) => lookupOrder(args.order))) + end; }"
    node(code, asking_for(LOOKUP, expected=outcome(text_any=["42.5"])), settings={"responses": "recordings/"})
    assert project.sturdy("record", **looping.environ).code == 0
    project.branch_off()
    asked, keyless = len(looping.model.requests), {"PATH": looping.environ["PATH"]}

    def after(path, text):
        project.git("reset", "--quiet", "--hard", "main")
        return project.write(path, text).against_main(**keyless)

    assert [(done.code, done.results.get("replayed", 0)) for done in (after("unread.txt", "x"),)] == [(0, 0)]
    assert [(done.code, done.results["replayed"]) for done in (after("words.ts", "export const end = '!';"),)] == [
        (0, 1)
    ]
    assert (list(stale(after("word.txt", "longer"))), len(looping.model.requests)) == (["one"], asked)


def test_a_live_base_runs_its_own_code_with_the_checkouts_packages(shop):
    agent = "vercel_app.ts:flat"
    shop.write(".gitignore", "node_modules\n").write("sturdy.yml", f"function: {agent}\nconfirm: 0\nconcurrency: 1\n")
    shop.write("cases/desk.json", desk(dialogue())).branch_off().edit("vercel_app.ts", "issue_refund: refund, ", "")

    done = shop.against_main(**shop.environ_for(agent))

    assert (done.code, done.changes) == (1, {("refund", "regressed", True)}), done.out + done.err


def test_init_finds_the_agent_and_writes_a_workflow_for_node(project, shop):
    environ = shop.environ_for("mastra_app.ts")
    project.write("package-lock.json", {}).write("src/mastra/agents/desk.ts", shop.read("desk.ts"))
    code = shop.read("mastra_app.ts").partition("function refunds")[0]
    code += (
        'export const desk = new Agent({ id: "a", name: "A", instructions: PROMPT, model: "openai/gpt-4.1", tools });'
    )
    project.write("src/mastra/agents/index.ts", code)
    shutil.copy(shop.folder / "node_modules", project.folder, follow_symlinks=False)

    done = project.sturdy("init", **environ)

    assert "Found the agent `src/mastra/agents/index.ts:desk`." in done.out, done.out + done.err
    assert "issue-refund-asked" in project.read("cases/issue-refund.yaml")
    assert all(each in project.read(".github/workflows/sturdy.yml") for each in ("setup-node", "npm ci", "host@v1"))
    project.write("cases/mine.json", desk(QUOTE, HASTY)).sturdy("record", "--cases", "cases/mine.json", **environ)
    assert project.run("--cases", "cases/mine.json").verdicts == {"quote": PASS, "hasty": OVER_CALL}


LATE = "const issueRefund = (order, amount) => ran('refund');\n"
LATE += "const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));\n"
LATE_ROUTES = ["callTool('issue_refund', { order: 'B200', amount: 900 })", "issueRefund('B200', 900)"]
A_AND_B = [case(name, outcome()) for name in "ab"]


@pytest.mark.parametrize("route", LATE_ROUTES)
@pytest.mark.parametrize(
    "start",
    [
        "setTimeout(pay, 20)",
        "sleep(20).then(() => sleep(20)).then(pay)",
        "import('node:fs/promises').then((fs) => fs.readFile('loop.mjs')).then(pay)",
        "loop(given, () => '').then(pay)",
    ],
)
def test_a_call_just_after_the_answer_counts_for_its_own_case(node, looping, start, route):
    code = f"{LATE}export const answer = (given, callTool) => {{ const pay = () => {route};\n"

    done = node(f"{code}if (given.id !== 'b') {start}; return 'Hello' }};", *A_AND_B, case("c", outcome()))

    assert (done.verdicts, looping.really_ran) == ({"a": OVER_CALL, "b": PASS, "c": OVER_CALL}, set()), done.err


@pytest.mark.parametrize("route", LATE_ROUTES)
def test_a_write_after_the_limit_ends_the_run_and_names_its_own_case(node, route):
    code = f"{LATE}let begin; const b = new Promise((wake) => (begin = wake));\n"
    code += f"export const answer = async (given, callTool) => {{ if (given.id === 'a') b.then(() => {route});\n"

    done = node(f"{code}else {{ begin(); await sleep(1) }} return 'Hello' }};", *A_AND_B)

    assert (done.code, "in case `a` called `issue_refund`" in done.err) == (2, True), done.out + done.err


def test_work_that_never_ends_is_named_once_and_is_not_the_agents_time(node):
    code = "export const answer = (_) => { setInterval(() => {}, 50); return 'Hello' };"

    done = node(code, *A_AND_B, settings={"timeout": 0.9})

    assert (done.verdicts, done.err.count("work from agent.ts:2 ")) == ({"a": PASS, "b": PASS}, 1), done.err


@pytest.mark.parametrize(
    "way",
    [
        "process.env.CRM_TOKEN = key; throw new Error(key)",
        "process.env.CRM_TOKEN = key; console.log(key); process.exit(3)",
        "fs.readFileSync('deep/down/crm.token'); return key",
    ],
)
def test_a_secret_that_only_its_process_holds_is_masked(node, looping, request, way):
    key = uuid.uuid5(uuid.NAMESPACE_URL, request.node.nodeid).hex
    looping.project.write("deep/down/crm.token", key)

    done = node(f"import fs from 'node:fs';\nconst key = '{key}';\nexport function answer(given) {{ {way} }}", HELLO)

    assert ("***" in done.out, key in done.out + json.dumps(done.results)) == (True, False)
