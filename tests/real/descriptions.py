"""GitHub's published OpenAPI descriptions, for checking values that hold only some of the fields."""

import json
import re

from .installing import npm_file

_TYPES = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    str: {"string"},
    list: {"array"},
    dict: {"object"},
}


class Description:
    def __init__(self, package, version):
        self.document = json.loads(npm_file(package, version, "generated/api.github.com.json").read_bytes())

    def resolved(self, node):
        while "$ref" in node:
            keys, node = node["$ref"].split("/")[1:], self.document
            for key in keys:
                node = node[key]
        return node

    def operation(self, method, path):
        templates = [
            template
            for template, methods in self.document["paths"].items()
            if method.lower() in methods and re.fullmatch(re.sub(r"\{[^}]+\}", "[^/]+", template), path)
        ]
        assert templates, f"{method} {path} is not a route"
        return self.document["paths"][min(templates, key=lambda each: each.count("{"))][method.lower()]

    def body_schema(self, message):
        return self.resolved(message)["content"]["application/json"]["schema"]

    def departures(self, value, schema, at="$"):
        """Each field that the schema does not name, or gives another type. Absent fields are fine."""
        found = [self._departures_from(value, shape, at) for shape in self._shapes(schema)]
        return min(found, key=len)

    def _shapes(self, schema):
        """The schema's alternatives, each with the parts of any `allOf` merged."""
        schema = self.resolved(schema)
        shapes = [schema]
        choices = [schema[key] for key in ("oneOf", "anyOf") if key in schema]
        for options in (*choices, *([part] for part in schema.get("allOf", ()))):
            others = [shape for option in options for shape in self._shapes(option)]
            shapes = [_merged(shape, other) for shape in shapes for other in others]
        return shapes

    def _departures_from(self, value, shape, at):
        stated = shape.get("type", [])
        types = {*([stated] if isinstance(stated, str) else stated), *(["null"] if shape.get("nullable") else [])}
        if stated and not types & _TYPES[type(value)]:
            return [f"{at} is not {' or '.join(sorted(types))}"]
        if value is not None and value not in shape.get("enum", [value]):
            return [f"{at} cannot be {value!r}"]
        if isinstance(value, list):
            return [each for item in value for each in self.departures(item, shape["items"], f"{at}[]")]
        found, known = [], shape.get("properties", {})
        for key, field in value.items() if isinstance(value, dict) else ():
            found += self.departures(field, known[key], f"{at}.{key}") if key in known else [f"{at}.{key} is unknown"]
        return found


def _merged(first, second):
    mine, theirs = first.get("properties", {}), second.get("properties", {})
    both = {key: {"allOf": [mine[key], theirs[key]]} for key in mine.keys() & theirs.keys()}
    return {**first, **second, "properties": {**mine, **theirs, **both}}
