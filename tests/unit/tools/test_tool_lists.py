"""Every provider's and framework's list of tools gives the same definitions."""

import json

import pytest

from sturdy_action.tools import ToolError, read_toolset

SCHEMA = {"type": "object", "properties": {"lake": {"type": "string"}}, "required": ["lake"]}
SHOUTED = {"type": "OBJECT", "properties": {"lake": {"type": "STRING"}}, "required": ["lake"]}
ABOUT = {"name": "rent", "description": "Rents a kayak."}
OURS = {**ABOUT, "parameters": SCHEMA}
CHAT = {"type": "function", "function": OURS}
GEMINI = {"functionDeclarations": [{**ABOUT, "parameters": SHOUTED}]}
BEDROCK = {"toolSpec": {**ABOUT, "inputSchema": {"json": SCHEMA}}}
UNSET = dict.fromkeys(("any_of", "default", "enum", "items", "max_length", "nullable", "ref", "property_ordering"))
DUMPED = {**UNSET, **SHOUTED, "properties": {"lake": {**UNSET, "type": "STRING", "properties": None}}}
PYDANTIC_AI = {**ABOUT, "parameters_json_schema": SCHEMA, "outer_typed_dict_key": None, "kind": "function"}
VERCEL = {"rent": {"description": ABOUT["description"], "inputSchema": {"jsonSchema": SCHEMA}, "needsApproval": True}}

LISTS = {
    "Chat Completions": [CHAT],
    "Chat Completions' request": {"model": "m", "messages": [], "tools": [CHAT]},
    "Chat Completions' functions": {"model": "m", "functions": [OURS]},
    "a batch line": {"custom_id": "1", "body": {"tools": [CHAT]}},
    "Responses": {"input": "Hi", "tools": [{"type": "function", "strict": None, **OURS}]},
    "Responses' namespace": [{"type": "namespace", "name": "boats", "tools": [{"type": "function", **OURS}]}],
    "Anthropic": {"tools": [{**ABOUT, "input_schema": SCHEMA, "cache_control": {"type": "ephemeral"}}]},
    "Gemini": [GEMINI],
    "Gemini's one object": GEMINI,
    "Gemini's request": {"contents": [], "tools": [GEMINI], "toolConfig": {"functionCallingConfig": {}}},
    "Gemini's JSON Schema": [{"functionDeclarations": [{**ABOUT, "parametersJsonSchema": SCHEMA, "response": {}}]}],
    "ADK": {"config": {"tools": [{"function_declarations": [{**ABOUT, "parameters": DUMPED}], "retrieval": None}]}},
    "Bedrock": [BEDROCK, {"cachePoint": {"type": "default"}}],
    "Bedrock's request": {"modelId": "m", "toolConfig": {"tools": [BEDROCK], "toolChoice": {"auto": {}}}},
    "Bedrock's schema as text": [{"toolSpec": {**ABOUT, "inputSchema": {"json": json.dumps(SCHEMA)}}}],
    "LangChain": [{**ABOUT, "args_schema": SCHEMA, "return_direct": False, "response_format": "content"}],
    "LangChain.js": [{**ABOUT, "schema": SCHEMA}],
    "pydantic-ai": [PYDANTIC_AI],
    "pydantic-ai's request": {"model_request_parameters": {"function_tools": [PYDANTIC_AI], "output_mode": "text"}},
    "Agents SDK": [{**ABOUT, "params_json_schema": SCHEMA, "strict_json_schema": False, "is_enabled": True}],
    "Vercel AI": VERCEL,
    "Vercel AI's request": {"prompt": "Hi", "tools": VERCEL},
    "OpenTelemetry": {"attributes": {"gen_ai.tool.definitions": json.dumps([{"type": "function", **OURS}])}},
    "OpenInference": [json.dumps(CHAT)],
    "MCP": {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{**ABOUT, "inputSchema": SCHEMA, "category": "boats"}]}},
    "one tool alone": OURS,
}


@pytest.mark.parametrize("written", LISTS.values(), ids=LISTS)
def test_each_format_gives_the_same_standard_definition(written):
    tools = read_toolset(written)

    assert (tools.definitions, tools.hosted, tools.broken) == ([OURS], (), {})


@pytest.mark.parametrize("tool", [{"title": "rent", **SCHEMA}, {**ABOUT, "args": SCHEMA["properties"]}])
def test_langchains_bare_schemas_and_args(tool):
    assert list(read_toolset([tool]).by_name["rent"].shape.listed) == ["lake"]


@pytest.mark.parametrize(
    ("written", "hosted"),
    [
        ([CHAT, {"type": "web_search"}, {"type": "mcp", "server_label": "x"}], ("web_search", "mcp")),
        ([OURS, {"type": "web_search_20250305", "name": "web_search", "max_uses": 3}], ("web_search",)),
        ([{**GEMINI, "codeExecution": {}}, {"google_search": {}}], ("codeExecution", "google_search")),
        ([BEDROCK, {"systemTool": {"name": "nova_grounding"}}], ("nova_grounding",)),
        ({**VERCEL, "web": {"type": "provider", "id": "openai.web_search", "args": {}}}, ("web",)),
    ],
)
def test_hosted_tools_are_left_out_and_named(written, hosted):
    tools = read_toolset(written)

    assert (tools.definitions, tools.hosted) == ([OURS], hosted)


@pytest.mark.parametrize("tool", [{"custom": {"name": "sql"}}, {"name": "sql", "format": {"type": "text"}}])
def test_a_free_text_tool_takes_its_input(tool):
    assert read_toolset([{"type": "custom", **tool}]).by_name["sql"].mismatches({"input": "SELECT 1"}) == []


@pytest.mark.parametrize(
    "parameters",
    [
        {"properties": {"a": {"type": "string", "nullable": True, "pattern": r"^[\w-.]+$", "default": None}}},
        {"properties": {"a": {"type": ["string", "null"], "enum": ["x"], "max_length": 1}}, "propertyOrdering": ["a"]},
        {"json": SCHEMA},
    ],
)
def test_a_valid_schema_is_stamped_as_it_is_written(parameters):
    written = json.dumps([{**ABOUT, "parameters": parameters}])

    assert json.dumps(read_toolset(json.loads(written)).definitions) == written


def test_a_hosted_tool_with_only_a_name_stays_in_the_stamp():
    tools = read_toolset([OURS, {"type": "web_search_20250305", "name": "web_search"}])

    assert [each["name"] for each in tools.definitions] == ["rent", "web_search"]
    assert (tools.own_definitions, tools.hosted) == ([OURS], ("web_search",))


@pytest.mark.parametrize(
    ("tool", "meant"),
    [
        *(({key: SCHEMA}, "parameters") for key in ("paramters", "Parameters", "params", "args", "arguments")),
        ({"properties": SCHEMA["properties"]}, "parameters"),
        ({"type": "lookup", "paramters": SCHEMA}, "parameters"),
        ({"input_shema": SCHEMA}, "input_schema"),
        ({"descripton": "Rents."}, "description"),
        ({"desc": "Rents."}, "description"),
        ({"parameters": SCHEMA, "readonly": True}, "read_only"),
    ],
)
def test_a_misspelt_key_is_an_error(tool, meant):
    with pytest.raises(ToolError, match=f"Did you mean `{meant}`"):
        read_toolset([{"name": "rent", **tool}])


@pytest.mark.parametrize("key", ["tags", "displayName", "description_de", "responseJsonSchema", "securitySchemes"])
def test_a_vendors_key_is_not(key):
    assert list(read_toolset([{**ABOUT, key: ["x"]}]).by_name) == ["rent"]


@pytest.mark.parametrize(
    ("written", "place", "message"),
    [
        ({"messages": []}, (), "holds no list of tools"),
        ({}, (), "holds no list of tools"),
        ({"tools": "[{"}, ("tools",), "holds no list of tools"),
        ([SCHEMA], (0,), "a tool needs a `name`"),
        ([{"type": "function", "parameters": SCHEMA}], (0,), "a tool needs a `name`"),
        ([{"rent": {"description": "Rents."}}], (0,), "a tool needs a `name`"),
        ([{"functionDeclarations": [OURS, {}]}], (0, "functionDeclarations", 1), "a tool needs a `name`"),
        ([GEMINI, BEDROCK], (1, "toolSpec"), "defined twice"),
        ({"result": {"tools": [], "nextCursor": "2"}}, ("result",), "only one page"),
    ],
)
def test_a_bad_list_is_an_error_with_its_place(written, place, message):
    with pytest.raises(ToolError, match=message) as caught:
        read_toolset(written)

    assert tuple(caught.value.place) == place
