"""Finds the REST operation behind a request, and checks the request and its reply."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

from tests.support.github_spec import errata, packages
from tests.support.github_spec.openapi import Document, Json

# Redirects and Link headers use this alias of /repos/{owner}/{repo}; the description omits it.
_BY_ID = re.compile(r"^/repositories/\d+(?=/|$)")
_PLACEHOLDER = re.compile(r"\{([^}]+)\}")

_TEXT = {"type": "string"}
_MESSAGE = {"type": "object", "required": ["message"], "properties": {"message": _TEXT}}
_ERROR = {
    "allOf": [{"$ref": "#/components/schemas/basic-error"}],
    "required": ["message", "documentation_url"],
}
_MOVED = {"allOf": [_ERROR], "required": ["url"]}
_INVALID = {
    "anyOf": [
        {"$ref": "#/components/schemas/validation-error"},
        {"$ref": "#/components/schemas/validation-error-simple"},
    ]
}
_NO_BODY = {"type": "null"}
# A proxy in front of GitHub may answer instead, with a page or with nothing.
_OUTAGE = {"anyOf": [_MESSAGE, _TEXT, _NO_BODY]}
# Any operation can give these, though each lists only a few of them.
_ANYWHERE = {
    **dict.fromkeys((301, 307), _MOVED),
    304: _NO_BODY,
    **dict.fromkeys((400, 401, 403, 404, 410, 429), _ERROR),
    422: _INVALID,
    **dict.fromkeys(range(500, 600), _OUTAGE),
}


@cache
def _document() -> Document:
    root = packages.load("openapi/generated/api.github.com.json")
    errata.correct_rest(root)
    return Document(root)


@dataclass
class Operation:
    template: str
    spec: Json

    def match(self, path: str) -> dict[str, str] | None:
        found = self._pattern.fullmatch(_BY_ID.sub("/repos/owner/repo", path))
        names = _PLACEHOLDER.findall(self.template)
        return dict(zip(names, found.groups(), strict=True)) if found else None

    def check_request(self, path: str, query: Mapping[str, str], body: Any) -> list[str]:
        return [
            *self._check_parameters("path", self.match(path) or {}),
            *self._check_parameters("query", query),
            *self._check_body(body),
        ]

    def check_reply(self, status: int, body: Any) -> list[str]:
        described = self.spec["responses"].get(str(status))
        if status in _ANYWHERE or described is None:
            return check_error(status, body)
        content = _document().resolve(described).get("content", {})
        if body is None and errata.RAW in content:
            return []  # The stand-in records no body that is not JSON.
        fallback = _MESSAGE if status >= 400 else _NO_BODY
        return _document().check(content.get("application/json", {}).get("schema", fallback), body)

    @cached_property
    def _parameters(self) -> dict[str, dict[str, Json]]:
        by_place: dict[str, dict[str, Json]] = {"path": {}, "query": {}}
        for parameter in map(_document().resolve, self.spec.get("parameters", ())):
            by_place.setdefault(parameter["in"], {})[parameter["name"]] = parameter
        return by_place

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        def group(placeholder: re.Match[str]) -> str:
            parameter = self._parameters["path"].get(placeholder[1], {})
            return "(.*)" if parameter.get("x-multi-segment") else "([^/]+)"

        return re.compile(_PLACEHOLDER.sub(group, self.template), re.DOTALL)

    def _check_parameters(self, place: str, given: Mapping[str, str]) -> list[str]:
        known = self._parameters[place]
        problems = [f"unknown {place} parameter {name!r}" for name in given if name not in known]
        for name, parameter in known.items():
            if name in given:
                readings = _readings(str(given[name]))
                faults = [_document().check(parameter["schema"], value) for value in readings]
                if all(faults):
                    problems.append(f"{place} parameter {name!r}{faults[-1][0].removeprefix('/')}")
            elif parameter.get("required"):
                problems.append(f"missing {place} parameter {name!r}")
        return problems

    def _check_body(self, body: Any) -> list[str]:
        described = _document().resolve(self.spec.get("requestBody", {}))
        schema = described.get("content", {}).get("application/json", {}).get("schema")
        if body is None:
            return ["a body is required"] if schema and described.get("required") else []
        if schema is None:
            return ["the operation takes no JSON body"] if body else []
        return [*_document().check(schema, body), *_document().unknown_fields([schema], body)]


def check_error(status: int, body: Any) -> list[str]:
    if status not in _ANYWHERE:
        return ["the operation never gives this status"]
    return _document().check(_ANYWHERE[status], body)


@lru_cache(maxsize=4096)
def find(method: str, path: str) -> Operation | None:
    root = _BY_ID.sub("/repos", path).partition("/")[2].partition("/")[0]
    candidates = _operations(method.lower(), root)
    return next((found for found in candidates if found.match(path) is not None), None)


@cache
def _operations(method: str, root: str) -> list[Operation]:
    operations = [
        Operation(template, item[method])
        for template, item in _document().root["paths"].items()
        if method in item and template.split("/")[1] == root
    ]
    # The most literal first: commits/a/status is the status of "a", not the commit "a/status".
    return sorted(operations, key=lambda found: -len(_PLACEHOLDER.sub("", found.template)))


def _readings(text: str) -> list[Any]:
    """A URL has no types, so a parameter is right if any way to read it is."""
    readings: list[Any] = [text.split(","), text]
    if text in ("true", "false"):
        readings.append(text == "true")
    elif re.fullmatch(r"-?[0-9]+", text):
        readings.append(int(text))
    return readings
