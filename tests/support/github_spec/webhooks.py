"""Checks a webhook's payload against the schema for its event and action."""

from functools import cache
from typing import Any

from tests.support.github_spec import errata, packages
from tests.support.github_spec.openapi import Document, Json


def check(event: str, action: Any, payload: Any) -> list[str]:
    document, schemas = _description()
    schema = schemas.get(f"{event}/{action}" if action else event)
    if schema is None:
        return ["GitHub sends no such event or action"]
    return document.check(schema, payload)


@cache
def _description() -> tuple[Document, dict[str, Json]]:
    root = packages.load("openapi-webhooks/generated/api.github.com.json")
    errata.correct_webhooks(root)
    schemas = {}
    for webhook in root["webhooks"].values():
        name = webhook["post"]["operationId"].replace("-", "_")
        schemas[name] = webhook["post"]["requestBody"]["content"]["application/json"]["schema"]
    return Document(root), schemas
