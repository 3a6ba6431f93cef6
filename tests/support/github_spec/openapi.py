"""Validates values against the schemas of an OpenAPI 3.0 or 3.1 document."""

import re
from collections.abc import Iterator
from typing import Any

import jsonschema_rs

Json = dict[str, Any]

_ANNOTATIONS = {"description", "title", "example", "examples", "default", "discriminator"}
_BRANCHES = ("allOf", "anyOf", "oneOf")
_LONGEST_PROBLEM = 240

# An App commits as "name[bot]@users.noreply.github.com", which the RFC does not allow.
_EMAIL = re.compile(r"[^@\s\[\]]+(\[bot\])?@[^@\s]+")
_FORMATS = {"email": lambda text: _EMAIL.fullmatch(text) is not None}


class Document:
    """Compiles a schema when it is first needed: the tests use a few dozen of several thousand."""

    def __init__(self, root: Json) -> None:
        self.root = root
        self._validators: dict[int, tuple[Json, jsonschema_rs.Validator]] = {}

    def resolve(self, node: Json) -> Json:
        while "$ref" in node:
            _, _, section, name = node["$ref"].split("/")
            node = self.root["components"][section][name]
        return node

    def check(self, schema: Json, value: Any) -> list[str]:
        if id(schema) not in self._validators:
            # Keeping the schema keeps its id from being reused.
            self._validators[id(schema)] = schema, self._compile(schema)
        _, validator = self._validators[id(schema)]
        if validator.is_valid(value):
            return []
        return [problem for error in validator.iter_errors(value) for problem in _explain(error)]

    def unknown_fields(self, schemas: list[Json], value: Any, where: str = "") -> Iterator[str]:
        """Finds fields that no alternative names. GitHub ignores them, which hides typos."""
        shapes = [shape for schema in schemas for shape in self._alternatives(schema)]
        if isinstance(value, list):
            items = [shape["items"] for shape in shapes if "items" in shape]
            for index, item in enumerate(value):
                yield from self.unknown_fields(items, item, f"{where}/{index}")
        elif isinstance(value, dict) and any(shape.get("properties") for shape in shapes):
            is_map = any(isinstance(shape.get("additionalProperties"), dict) for shape in shapes)
            for name, field in value.items():
                known = [s["properties"][name] for s in shapes if name in s.get("properties", ())]
                if not known and not is_map:
                    yield f"{where}/{name}: unknown field"
                yield from self.unknown_fields(known, field, f"{where}/{name}")

    def _alternatives(self, schema: Json) -> Iterator[Json]:
        schema = self.resolve(schema)
        yield schema
        for keyword in _BRANCHES:
            for branch in schema.get(keyword, ()):
                yield from self._alternatives(branch)

    def _compile(self, schema: Json) -> jsonschema_rs.Validator:
        definitions: Json = {}
        translated = self._translate(schema, definitions)
        return jsonschema_rs.Draft202012Validator(
            {**translated, "$defs": definitions}, validate_formats=True, formats=_FORMATS
        )

    def _translate(self, schema: Json, definitions: Json) -> Json:
        """Rewrites a schema as JSON Schema, and adds those that it refers to to `definitions`."""
        result: Json = {}
        for keyword, value in schema.items():
            if keyword == "$ref":
                result[keyword] = self._define(value, definitions)
            elif keyword == "properties":
                result[keyword] = {k: self._translate(v, definitions) for k, v in value.items()}
            elif keyword in _BRANCHES:
                result[keyword] = [self._translate(branch, definitions) for branch in value]
            elif keyword in ("items", "additionalProperties", "not") and isinstance(value, dict):
                result[keyword] = self._translate(value, definitions)
            elif keyword not in _ANNOTATIONS:
                result[keyword] = value
        if result.pop("nullable", False):
            return {"if": {"type": "null"}, "else": result}
        return result

    def _define(self, reference: str, definitions: Json) -> str:
        name = reference.rpartition("/")[2]
        if name not in definitions:
            definitions[name] = {}  # Stops a schema that refers to itself.
            definitions[name] = self._translate(self.resolve({"$ref": reference}), definitions)
        return f"#/$defs/{name}"


def _explain(error: jsonschema_rs.ValidationError) -> list[str]:
    """Words an error. Where no alternative fits, it gives the faults of the nearest one."""
    branches = [branch for branch in getattr(error.kind, "context", ()) if branch]
    if branches and len(branches) == len(error.kind.context):
        depth = len(error.instance_path)

        def distance(branch: list[jsonschema_rs.ValidationError]) -> tuple[bool, int]:
            other_type = any(
                len(e.instance_path) == depth and e.kind.name == "type" for e in branch
            )
            return other_type, len(branch)

        return [problem for inner in min(branches, key=distance) for problem in _explain(inner)]
    message = error.message
    if len(message) > _LONGEST_PROBLEM:
        message = f"{message[: _LONGEST_PROBLEM // 2]} ... {message[-_LONGEST_PROBLEM // 2 :]}"
    return [f"/{'/'.join(map(str, error.instance_path))}: {message}"]
