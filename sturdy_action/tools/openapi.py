"""Makes a tool of each operation in an OpenAPI or Swagger document."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from sturdy_action.core import Json, Place, clip, is_remark, limits

from .errors import ToolError
from .openapi_schemas import References, SchemaWriter
from .shapes import Schema, list_at, object_at

_VERSION_KEYS = ("openapi", "swagger")
_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_HINTS = {"get": "readOnlyHint", "head": "readOnlyHint", "delete": "destructiveHint"}
_LONGEST_NAME = 64  # that a model's API takes
# Headers and cookies are the HTTP client's business.
_LOCATIONS = ("path", "query", "formData")
_NOT_OF_A_SCHEMA = ("name", "in", "required", "allowEmptyValue", "style", "explode")


class _Operation(NamedTuple):
    path: str
    method: str
    written: Json
    # Those of its path, and then its own.
    parameters: list[Any]

    @property
    def place(self) -> Place:
        return ("paths", self.path, self.method)


class _Argument(NamedTuple):
    name: str
    location: str
    schema: Any
    is_required: bool


def is_openapi(document: Json) -> bool:
    return any(isinstance(document.get(key), (str, int, float)) for key in _VERSION_KEYS)


def operation_tools(document: Json, place: Place) -> Iterator[tuple[Place, Json]]:
    """Each tool, after the place of its operation."""
    key = next(key for key in _VERSION_KEYS if key in document)
    if not re.match(r"[23](\.|$)", version := str(document[key])):
        raise ToolError([*place, key], f"is OpenAPI {clip(version, 20)}, which is not read. Convert it to 3.0 or 3.1.")
    references = References(document, place)
    operations = list(itertools.islice(_operations(document, references, place), limits.OPERATIONS + 1))
    if not operations:
        raise ToolError(place, "is an OpenAPI document with no operations. Add them under `paths`.")
    if len(operations) > limits.OPERATIONS:
        raise ToolError(place, f"has more than the limit of {limits.OPERATIONS:,} operations. Keep those you use.")
    for operation, name in zip(operations, _names(operations), strict=True):
        where = (*place, *operation.place)
        schema = _parameters(operation, references, where)
        tool = {"name": name, "description": _description(operation.written), "parameters": schema}
        if operation.method in _HINTS:
            tool["annotations"] = {_HINTS[operation.method]: True}
        yield where, tool


def _operations(document: Json, references: References, place: Place) -> Iterator[_Operation]:
    for path, written in object_at(document, "paths").items():
        if is_remark(path):
            continue
        item = references.followed(written)
        if "$ref" in item:
            message = f"the `$ref` of `{clip(path, 80)}` leads to nothing in this file. Bundle the document into one."
            raise ToolError([*place, "paths", path], message)
        for method in filter(_METHODS.__contains__, item):
            operation = object_at(item, method)
            yield _Operation(path, method, operation, list_at(item, "parameters") + list_at(operation, "parameters"))


def _names(operations: list[_Operation]) -> list[str]:
    """No two are alike. An `operationId` has the first claim to its name."""
    ids = [_as_name(str(each.written.get("operationId") or "")) for each in operations]
    wanted = [name or _as_name(f"{each.method} {each.path}") for name, each in zip(ids, operations, strict=True)]
    reserved = set(wanted)
    names = wanted[:]
    uses: Counter[str] = Counter()
    for index in sorted(range(len(ids)), key=lambda index: not ids[index]):
        name = wanted[index]
        uses[name] += 1
        while uses[name] > 1 and (numbered := _numbered(name, uses[name])) in reserved:
            uses[name] += 1
        if uses[name] > 1:
            names[index] = numbered
            reserved.add(numbered)
    return names


def _as_name(text: str) -> str:
    return "_".join(re.findall(r"[\w-]+", text, re.ASCII))[:_LONGEST_NAME]


def _numbered(name: str, number: int) -> str:
    ending = f"_{number}"
    return name[: _LONGEST_NAME - len(ending)] + ending


def _description(operation: Json) -> str:
    summary, more = (str(operation.get(key) or "").strip() for key in ("summary", "description"))
    if more.startswith(summary):
        return more
    return f"{summary}\n\n{more}".strip()


def _parameters(operation: _Operation, references: References, place: Place) -> Schema:
    """The parameters and the body's fields, side by side."""
    writer = SchemaWriter(references, place)
    parameters = list(map(references.followed, operation.parameters))
    body = references.followed(operation.written.get("requestBody"))
    top: Schema = {}
    if unread := [{"$ref": each["$ref"]} for each in (*parameters, body) if "$ref" in each]:
        top["allOf"] = unread  # which breaks the schema of this tool alone, with the reason
    arguments = {}
    for each in parameters:
        if each.get("in") == "body":  # Swagger 2.0
            body = each
        elif each.get("in") in _LOCATIONS:
            argument = _from_parameter(each, references, place)
            arguments[argument.name, argument.location] = argument
    for name in re.findall(r"\{([\w.-]+)\}", operation.path):  # a document may forget to list one
        arguments.setdefault((name, "path"), _Argument(name, "path", {"type": "string"}, True))
    listed = [*arguments.values(), *_from_body(body, references, top)]
    uses = Counter(each.name for each in listed)
    named = {_argument_name(each, uses): each for each in listed}
    schema: Schema = {"type": "object", "properties": {name: each.schema for name, each in named.items()}, **top}
    if required := [name for name, each in named.items() if each.is_required]:
        schema["required"] = required
    return writer.standalone(schema)


def _argument_name(argument: _Argument, uses: Counter[str]) -> str:
    keeps_it = uses[argument.name] == 1 or argument.location in ("body", "formData")
    return argument.name if keeps_it else f"{argument.name}__{argument.location}"


def _from_parameter(parameter: Json, references: References, place: Place) -> _Argument:
    if not isinstance(parameter.get("name"), (str, int)):
        raise ToolError([*place, "parameters"], "a parameter of this operation has no `name`. Add it.")
    schema = _schema_of(parameter)
    if schema is None:  # in Swagger 2.0, a parameter is its own schema
        schema = {key: value for key, value in parameter.items() if key not in _NOT_OF_A_SCHEMA}
    schema = references.followed(schema) | {
        key: parameter[key] for key in ("description", "example") if key in parameter
    }
    schema.pop("readOnly", None)  # a path's id often borrows the schema of the field
    is_required = parameter["in"] == "path" or parameter.get("required") is True
    return _Argument(str(parameter["name"]), parameter["in"], schema, is_required)


def _schema_of(holder: Json) -> Any:
    """Of a parameter or a body. Of several media types, JSON counts first, and then a form."""
    content = object_at(holder, "content")
    if not content:
        return holder.get("schema")
    kind = min(content, key=lambda kind: ("json" not in kind.lower(), "form" not in kind.lower()))
    return object_at(content, kind).get("schema", {})


def _from_body(body: Json, references: References, top: Schema) -> list[_Argument]:
    """An object gives its fields, and tells `top` if it takes others. Anything else is the one argument `body`."""
    schema = _schema_of(body)
    if schema is None:
        return []
    parts = references.parts(schema)
    fields: dict[str, list[Any]] = {}
    for part in parts:
        for name, each in object_at(part, "properties").items():
            fields.setdefault(name, []).append(each)
    branches = [each for part in parts for key in ("oneOf", "anyOf") for each in list_at(part, key)]
    of_branches = {
        name for each in branches for part in references.parts(each) for name in object_at(part, "properties")
    }
    if not fields or of_branches - fields.keys() or any("$ref" in part for part in parts):
        about = {"description": body["description"]} if "description" in body else {}
        return [_Argument("body", "body", references.followed(schema) | about, body.get("required") is True)]
    for part in parts:
        if part.get("additionalProperties", False) is not False:
            top["additionalProperties"] = part["additionalProperties"]
    required = [name for part in parts for name in list_at(part, "required")]
    unsent = references.read_only_fields(schema)
    sent = {name: each for name, each in fields.items() if name not in unsent}
    return [_Argument(name, "body", _all_of(each), name in required) for name, each in sent.items()]


def _all_of(schemas: list[Any]) -> Any:
    return schemas[0] if len(schemas) == 1 else {"allOf": schemas}
