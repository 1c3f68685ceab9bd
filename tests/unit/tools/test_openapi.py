"""An OpenAPI document as a list of tools."""

import pytest

from sturdy_action.tools import ToolError, read_toolset

TEXT = {"type": "string"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def document(paths, **schemas):
    return {"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}}


def posting(schema, kind="application/json", **more):
    return {"operationId": "f", "requestBody": {"required": True, "content": {kind: {"schema": schema}}}, **more}


def tool_for(schema, **schemas):
    return read_toolset(document({"/a": {"post": posting(schema)}}, **schemas)).by_name["f"]


def misfits(tool, **arguments):
    return [list(each.place) for each in tool.mismatches(arguments)]


def test_each_operation_gets_a_name_of_its_own_and_a_hint():
    long = "x" * 70
    paths = {
        "/boats/{id}": {"get": {}, "head": {"operationId": long}, "delete": {"operationId": long}, "summary": "Boats"},
        "/a": {"put": {"operationId": "get_boats_id"}, "post": {"operationId": "boats/rent.now"}},
        "/b": {"patch": {"operationId": "get_boats_id_2"}},
        "x-internal": {"get": {}},
    }

    tools = read_toolset(document(paths))

    names = ["get_boats_id_3", "x" * 64, "x" * 62 + "_2", "get_boats_id", "boats_rent_now", "get_boats_id_2"]
    assert (list(tools.by_name), tools.read_only, tools.destructive) == (names, set(names[:2]), {names[2]})


def test_parameters_and_the_bodys_fields_stand_side_by_side():
    own = [
        {"name": "page", "in": "query", "required": True, "description": "Which.", "example": 2, "schema": ref("Page")},
        {"name": "X-Key", "in": "header", "required": True, "schema": TEXT},
        {"$ref": "#/paths/~1b/parameters/0"},
    ]
    shared = [{"name": "id", "in": "path", "schema": ref("Id")}, {"name": "page", "in": "query", "schema": TEXT}]
    operation = posting({"properties": {"id": TEXT}}, parameters=own, summary="Rent", description="For a day.")
    operation["requestBody"]["content"] = {"application/xml": {"schema": TEXT}, **operation["requestBody"]["content"]}
    filtering = {"name": "q", "in": "query", "content": {"application/json": {"schema": TEXT}}}
    paths = {"/{lake}/{id}": {"parameters": shared, "post": operation}, "/b": {"parameters": [filtering]}}

    [tool] = read_toolset(document(paths, Page={"type": "integer"}, Id={**TEXT, "readOnly": True})).definitions

    page = {"type": "integer", "description": "Which.", "examples": [2]}
    properties = {"id__path": TEXT, "page": page, "q": TEXT, "lake": TEXT, "id": TEXT}
    assert tool["parameters"] == {"type": "object", "properties": properties, "required": ["id__path", "page", "lake"]}
    assert tool["description"] == "Rent\n\nFor a day."


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "multipart/form-data", "application/ld+json"])
def test_forms_are_flattened_too(kind):
    tools = read_toolset(document({"/a": {"post": posting({"properties": {"lake": TEXT}}, kind)}}))

    assert tools.definitions[0]["parameters"]["properties"] == {"lake": TEXT}


@pytest.mark.parametrize(
    "schema", [{"type": "array", "items": TEXT}, {"type": "object"}, {"oneOf": [{"properties": {"a": TEXT}}, TEXT]}]
)
def test_a_body_without_fixed_fields_is_one_argument(schema):
    assert tool_for(schema).offered == {"type": "object", "properties": {"body": schema}, "required": ["body"]}


def test_all_of_and_cycles_and_fields_that_only_a_response_has():
    base = {"properties": {"id": ref("Id"), "name": TEXT}, "required": ["name"]}
    boat = {"allOf": [ref("Base"), {"properties": {"tows": ref("Boat"), "name": {"maxLength": 3}}, "required": ["id"]}]}

    tool = tool_for(ref("Boat"), Base=base, Boat=boat, Id={**TEXT, "readOnly": True}, Unused=TEXT)

    assert (list(tool.offered["properties"]), list(tool.offered["$defs"])) == (["name", "tows"], ["Boat", "Base"])
    assert misfits(tool, name="a", tows={"name": "b", "tows": {"name": "c"}}) == []
    assert misfits(tool, name="long", tows={"id": "1"}) == [["tows", "id"], ["name"], ["tows", "name"]]


def test_a_field_that_only_a_response_has_does_not_rename_a_parameter():
    operation = posting({"properties": {"id": {**TEXT, "readOnly": True}, "name": TEXT}})

    [tool] = read_toolset(document({"/boats/{id}": {"put": operation}})).definitions

    assert tool["parameters"] == {"type": "object", "properties": {"id": TEXT, "name": TEXT}, "required": ["id"]}


def test_openapis_own_keywords_become_standard_and_names_like_them_stay():
    properties = {
        "note": {**TEXT, "nullable": True, "xml": {"name": "n"}, "x-order": 1},
        "owner": {"allOf": [ref("Name")], "nullable": True},
        "hours": {"type": "integer", "minimum": 0, "exclusiveMinimum": True, "maximum": 9, "exclusiveMaximum": False},
        **dict.fromkeys(("xml", "example", "x-ray", "readOnly"), TEXT),
    }

    assert tool_for({"properties": properties}, Name=TEXT).offered["properties"] == {
        **properties,
        "note": {"type": ["string", "null"]},
        "owner": {"anyOf": [{"allOf": [{"$ref": "#/$defs/Name"}]}, {"type": "null"}]},
        "hours": {"type": "integer", "exclusiveMinimum": 0, "maximum": 9},
    }


def test_keywords_beside_a_ref_add_to_it():
    tool = tool_for(
        {**ref("A"), "properties": {"b": TEXT}}, A={"properties": {"a": TEXT}, "additionalProperties": TEXT}
    )

    assert (list(tool.offered["properties"]), misfits(tool, c="x", d=1)) == (["b", "a"], [["d"]])


def test_swagger_2():
    tags = {"name": "tags", "in": "query", "type": "array", "items": TEXT, "collectionFormat": "csv", "required": True}
    body = {"name": "boat", "in": "body", "schema": {"$ref": "#/definitions/Boat"}}
    paths = {"/a": {"post": {"parameters": [tags, body]}, "put": {"parameters": [{"$ref": "#/parameters/photo"}]}}}
    parts = {
        "definitions": {"Boat": {"properties": {"name": {**TEXT, "x-nullable": True}}}},
        "parameters": {"photo": {"name": "photo", "in": "formData", "type": "file"}},
    }

    tools = read_toolset({"swagger": 2.0, "paths": paths, **parts})

    assert [each["parameters"]["properties"] for each in tools.definitions] == [
        {"tags": {"type": "array", "items": TEXT}, "name": {"type": ["string", "null"]}},
        {"photo": {**TEXT, "format": "binary"}},
    ]


@pytest.mark.parametrize("reference", ["http://127.0.0.1:9/a.json", "common.yaml#/Boat", "#/components/gone"])
def test_a_ref_that_leads_elsewhere_breaks_only_its_own_tool(reference):
    away = {"$ref": reference}
    item = {"get": {}, "post": posting(away), "put": {"parameters": [away]}, "patch": {"requestBody": away}}

    tools = read_toolset(document({"/a": item}))

    assert (len(tools.by_name), list(tools.broken)) == (4, ["f", "put_a", "patch_a"])
    assert tools.broken["f"].place == ("paths", "/a", "post")


def chain(length, width):
    schemas = {f"S{n}": {"properties": dict.fromkeys("abcdefghij"[:width], ref(f"S{n + 1}"))} for n in range(length)}
    return document({"/a": {"post": posting(ref("S0"))}}, **schemas)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({"openapi": "4.0.0"}, "is OpenAPI 4.0.0, which is not read"),
        (document({}), "no operations"),
        (document({"/a": {"$ref": "a.yaml"}}), "Bundle the document"),
        (document({"/a": {"get": {"parameters": [{"in": "query"}]}}}), "has no `name`"),
        (document({f"/{n}": {"get": {}} for n in range(10_001)}), "limit of 10,000 operations"),
        (chain(30, 10), "multiply to more than the limit of 100,000"),
        (chain(2000, 1), "limit of 100 levels"),
        (document({f"/{n}": {"post": posting(ref("A"))} for n in range(99)}, A={"title": "x" * 2**20}), "of 64 MB"),
    ],
)
def test_refusals(written, said):
    with pytest.raises(ToolError, match=said):
        read_toolset(written)


def test_tools_may_be_named_like_the_keys_of_other_files():
    by_name = {name: {"description": "A tool."} for name in ("openapi", "servers")}

    assert list(read_toolset(by_name).by_name) == ["openapi", "servers"]
