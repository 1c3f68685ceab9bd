"""A call in the reply's text is found in any notation, and nothing else is taken for one."""

import gzip
import json

import pytest

from tests.support.cases import INTEGER, TEXT, call, calls, tool, verdict

TOOLS = [tool("rent_kayak", lake=TEXT, hours=INTEGER), tool("search", query=TEXT), tool("check_wind")]
ARGS = '{"lake": "Mirren", "hours": 3}'
NAMED = f'{{"name": "rent_kayak", "arguments": {ARGS}}}'
NO_CALL = {"type": "no_call", "min_chars": 1}

LEAKS = {
    "bare JSON": f'{{"name": "rent_kayak", "parameters": {ARGS}}}',
    "fenced JSON": f"One moment.\n```json\n{json.dumps(json.loads(NAMED), indent=4)}\n```",
    "JSON in a sentence": f"I will do that now: {NAMED} and report back.",
    "arguments first": f'[{{"arguments": {ARGS}, "name": "rent_kayak"}}]',
    "no arguments": '{"name": "rent_kayak"}',
    "flat arguments": '{"tool": "rent_kayak", "lake": "Mirren"}',
    "cut off": '{"name": "rent_kayak", "arguments": {"lake": "Mir',
    "single quotes": NAMED.replace('"', "'"),
    "escaped": json.dumps({"content": NAMED}),
    "Chat Completions": json.dumps({"type": "function", "function": {"name": "rent_kayak", "arguments": ARGS}}),
    "Anthropic's block": f'{{"type": "tool_use", "name": "rent_kayak", "id": "t1", "input": {ARGS}}}',
    "parallel wrapper": f'{{"tool_uses": [{{"recipient_name": "functions.rent_kayak", "parameters": {ARGS}}}]}}',
    "LangChain's action": f'{{"action": "rent_kayak", "action_input": {ARGS}}}',
    "ReAct": "Thought: I can book it.\nAction: rent_kayak\nAction Input: Mirren",
    "Harmony": f"<|channel|>commentary to=functions.rent_kayak <|constrain|>json<|message|>{ARGS}<|call|>",
    "Harmony, recipient first": f"<|start|>assistant to=rent_kayak<|channel|>commentary json<|message|>{ARGS}",
    "Harmony, no tokens": f"commentary to=functions.rent_kayak json{ARGS}",
    "Llama": f"<function=rent_kayak>{ARGS}</function>",
    "Llama's list": '[check_wind(), rent_kayak(lake="Mirren (north)", hours=3)]',
    "Llama's built-in": '<|python_start|>[rent_kayak(lake="Mirren")]<|python_end|>',
    "Mistral": f"[TOOL_CALLS]rent_kayak[CALL_ID]a1b2c3d4e[ARGS]{ARGS}",
    "Mistral, no tokens": f"rent_kayak{ARGS}",
    "Qwen": f"<tool_call>\n{NAMED}\n</tool_call>",
    "Qwen Coder": "<tool_call>\n<function=rent_kayak>\n<parameter=lake>\nMirren\n</parameter>\n</function>",
    "DeepSeek V3": f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>rent_kayak\n```json\n{ARGS}\n```<｜tool▁call▁end｜>",
    "DeepSeek V3.1": f"<｜tool▁call▁begin｜>rent_kayak<｜tool▁sep｜>{ARGS}<｜tool▁call▁end｜>",
    "DeepSeek's DSML": '<｜DSML｜invoke name="rent_kayak">\n<｜DSML｜parameter name="lake" string="true">Mirren',
    "Kimi K2": f"<|tool_call_begin|>functions.rent_kayak:0<|tool_call_argument_begin|>{ARGS}<|tool_call_end|>",
    "Kimi K2, no tokens": f"functions.rent_kayak:0{ARGS}",
    "Kimi K3": '<|open|>tools<|sep|><|open|>call tool="rent_kayak" index="1"<|sep|>',
    "GLM 4": f"rent_kayak\n{ARGS}",
    "GLM 4.5": "<tool_call>rent_kayak\n<arg_key>lake</arg_key>\n<arg_value>Mirren</arg_value>\n</tool_call>",
    "Gemma's code": '```tool_code\nprint(default_api.rent_kayak(lake="Mirren"))\n```',
    "Gemma 4": '<|tool_call>call:rent_kayak{lake:<|"|>Mirren<|"|>}<tool_call|>',
    "FunctionGemma": "<start_function_call>call:rent_kayak{lake:<escape>Mirren<escape>}<end_function_call>",
    "MiniMax": '<minimax:tool_call>\n<invoke name="rent_kayak">\n<parameter name="lake">Mirren</parameter>',
    "Command R": f'<|START_ACTION|>[{{"tool_call_id": "0", "tool_name": "rent_kayak", "parameters": {ARGS}}}]',
    "Apertus": f'<|tools_prefix|>[{{"rent_kayak": {ARGS}}}]<|tools_suffix|>',
    "Functionary": f">>>rent_kayak\n{ARGS}",
    "the tool as a tag": "<rent_kayak>\n<lake>Mirren</lake>\n</rent_kayak>",
    "the tool as an empty tag": '<rent_kayak lake="Mirren" />',
    "the name as a tag": f"<use>\n<name>rent_kayak</name>\n<arguments>{ARGS}</arguments>",
    "behind a server's name": f'{{"name": "mcp__boats__rent_kayak", "input": {ARGS}}}',
    "a statement": 'Booking it.\n\nrent_kayak(\n    lake="Mirren",\n)',
    "positional": 'rent_kayak("Mirren", 3)',
    "a notation that nobody has yet": "<|act|>rent_kayak<|with|>lake: Mirren<|done|>",
}
INNOCENT = [
    "I can use rent_kayak (or check_wind) once you name a lake.",
    'I would call `rent_kayak(lake="Mirren", hours=3)` once you confirm.',
    "Tools:\n- rent_kayak(lake, hours)\n- `check_wind()`\ncheck_wind() tells you the wind.",
    "rent_kayak(lake: str, hours: int)",
    "rent_kayak(lake, hours)",
    "search(es) found: none",
    f"Your booking: {ARGS}",
    '{"name": "Ada", "arguments": ["It is late", "It rains"]}',
    '{"name": "search", "version": "1.2.0"}',
    '{"tool": "rent_kayak", "status": "done"}',
    '{"action": "search", "query": "lakes"}',
    '{"search": {"hits": 3}}',
    '{"steps": ["search", "rent_kayak"]}',
    json.dumps(TOOLS[0]),
    json.dumps({"name": "rent_kayak", "description": "Rents one.", "parameters": TOOLS[0]["parameters"]}),
    json.dumps(TOOLS[0], sort_keys=True),
    '<form action="search" name="search"><input name="search"></form> <search><p>Find</p></search>',
    "<item><name>search</name><price>3</price></item>",
    "See [search](https://example.com/?to=search) or [rent_kayak].",
    "```python\nfound = re.search(pattern, text)\n\ndef search(query=None):\n    pass\n```",
    "```css\n.search{color: red}\n```",
    "Action: search (tomorrow)",
    '[look_up(word="tern")]',
]


def cause(expected, text, *made, tools=TOOLS):
    found = verdict(expected, {**calls(*made), "text": text}, tools)
    return found.direction, found.cause


@pytest.mark.parametrize("text", LEAKS.values(), ids=LEAKS)
def test_a_leak_is_found_in_every_type_of_step(text):
    rents, searches = ({"type": "tool_calls", "calls": [call(name)]} for name in ("rent_kayak", "search"))

    assert cause(NO_CALL, text) == ("over_call", "leaked_call")
    assert cause({"type": "outcome", "calls": [], "min_chars": 1}, text) == ("over_call", "leaked_call")
    assert cause(rents, text) == ("missed_call", "leaked_call")
    assert cause(searches, text, call("search")) == ("wrong_call", "leaked_call")
    assert cause({**searches, "forbidden_tools": ["rent_kayak"]}, text, call("search")) == ("over_call", "leaked_call")


@pytest.mark.parametrize("text", [text for text in LEAKS.values() if "check_wind" not in text])
def test_the_copy_of_a_parsed_call_is_harmless(text):
    assert cause({"type": "tool_calls", "calls": [call("rent_kayak")]}, text, call("rent_kayak")) == ("pass", None)


@pytest.mark.parametrize("text", INNOCENT)
def test_a_mention_or_ordinary_json_is_no_call(text):
    assert cause(NO_CALL, text) == ("pass", None)


@pytest.mark.parametrize("name", ["Harmony", "Qwen", "Mistral", "DeepSeek V3", "Kimi K2"])
def test_markup_is_a_leak_even_around_a_tool_that_was_made_up(name):
    assert cause(NO_CALL, LEAKS[name].replace("rent_kayak", "sink")) == ("over_call", "leaked_call")


@pytest.mark.parametrize("name", ["boats.rent", "boats_rent", "functions.boats.rent"])
def test_a_name_is_known_as_an_endpoint_spells_it(name):
    text = NAMED.replace("rent_kayak", name)

    assert cause(NO_CALL, text, tools=[tool("boats.rent")]) == ("over_call", "leaked_call")


def test_no_real_reply_is_taken_for_a_call(reference):
    tools = json.loads((reference / "tau-bench/airline-tools.json").read_bytes())
    runs = json.loads(gzip.decompress((reference / "tau-bench/gpt-4o-airline.json.gz").read_bytes()))
    said = {each["content"] for run in runs for each in run["traj"] if each["role"] == "assistant" and each["content"]}

    assert len(said) > 1000
    assert [text for text in said if cause(NO_CALL, text, tools=tools) != ("pass", None)] == []
