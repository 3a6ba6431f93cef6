"""The configuration's JSON Schema, for editors. It is generated from the model."""

import json

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from bot.domain.config import CONFIG_PATH, Config


class _AsTheParserReads(GenerateJsonSchema):
    """The model sees a file only after the parser has made these allowances."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        # Scalars stay text, so `true` is a command.
        return {"type": ["string", "number", "boolean"], "pattern": r"\S"}

    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchemaValue:
        listed = super().tuple_schema(schema)
        return {"anyOf": [listed, listed["items"]]}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        # A key with no value is as good as left out.
        value = super().default_schema(schema)
        default = value.pop("default", None)
        choices = [each for each in value.get("anyOf", [value]) if each != {"type": "null"}]
        shown = {} if default in (None, []) or isinstance(default, dict) else {"default": default}
        return {"anyOf": [*choices, {"type": "null"}], **shown}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def schema_text() -> str:
    generated = Config.model_json_schema(schema_generator=_AsTheParserReads)
    schema = {
        "$schema": _AsTheParserReads.schema_dialect,
        **generated,
        "title": CONFIG_PATH,
        # An empty file.
        "type": ["object", "null"],
    }
    return json.dumps(schema, indent=2)
