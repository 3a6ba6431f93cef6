"""The repository's `.github/jobcard.yml`."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Literal

import yaml
from pathspec import GitIgnoreSpec
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)
from pydantic_core import ErrorDetails

CONFIG_PATH = ".github/jobcard.yml"
DEFAULT_LABEL = "jobcard"
MAX_BYTES = 64 * 1024
MAX_VALUES = 2_000
MAX_DEPTH = 8

_Location = tuple[str | int, ...]


def _check_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    GitIgnoreSpec.from_lines(patterns)
    return patterns


_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")
]
_Texts = Annotated[
    tuple[_Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Checks(_Section):
    # None: what the branch's rules require, else all that report. Empty: there is no CI.
    required: _Texts | None = None


class Budget(_Section):
    attempts: int = Field(default=3, ge=1, le=1_000)
    usd: float | None = Field(default=None, gt=0, allow_inf_nan=False)


class Config(_Section):
    label: _Text = DEFAULT_LABEL
    setup: _Texts = ()
    verify: _Texts = ()
    checks: Checks = Checks()
    approval: Literal["outsiders", "always", "never"] = "outsiders"
    budget: Budget = Budget()
    protected: Annotated[_Texts, AfterValidator(_check_patterns)] = ()


@dataclass(frozen=True)
class BrokenConfig:
    problem: str
    # The label still starts work, so that the card can say what is wrong.
    label: str = DEFAULT_LABEL


class _ShapeError(Exception):
    def __init__(self, node: yaml.Node, problem: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {problem}")


def parse_config(source: bytes) -> Config | BrokenConfig:
    if len(source) > MAX_BYTES:
        return BrokenConfig(f"the file is over the limit of {MAX_BYTES // 1024} KiB")
    lines: dict[_Location, int] = {}
    try:
        root = yaml.compose(source, Loader=yaml.SafeLoader)
        data = _plain(root, (), lines, count()) if root else None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        return BrokenConfig(f"line {mark.line + 1 if mark else 1}: {error.problem}")
    except (yaml.YAMLError, _ShapeError) as error:
        return BrokenConfig(str(error).splitlines()[0])
    except RecursionError:
        return BrokenConfig(f"values are nested over {MAX_DEPTH} deep")
    try:
        return Config.model_validate({} if data is None else data)
    except ValidationError as error:
        label = data.get("label") if isinstance(data, dict) else None
        problems = "\n".join(_explain(each, lines) for each in error.errors()[:10])
        return BrokenConfig(problems, label if isinstance(label, str) and label else DEFAULT_LABEL)


def _plain(
    node: yaml.Node, at: _Location, lines: dict[_Location, int], seen: Iterator[int]
) -> object:
    """Scalars stay text, so that the command `true` or the label `1.0` is what was typed."""
    if next(seen) > MAX_VALUES:
        raise _ShapeError(node, f"there are over {MAX_VALUES} values, counting aliases")
    if len(at) > MAX_DEPTH:
        raise _ShapeError(node, f"values are nested over {MAX_DEPTH} deep")
    lines.setdefault(at, node.start_mark.line + 1)
    if not node.tag.startswith("tag:yaml.org,2002:"):
        raise _ShapeError(node, f"YAML reads {node.tag} as a tag; put the value in quotes")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*at, index), lines, seen) for index, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        values = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _ShapeError(key, "a key must be a plain word")
            if key.value in values:
                raise _ShapeError(key, f"'{key.value}' is given twice")
            lines[(*at, key.value)] = key.start_mark.line + 1
            values[key.value] = _plain(value, (*at, key.value), lines, seen)
        return {key: value for key, value in values.items() if value is not None}
    return None if node.tag.endswith(":null") else node.value


def _explain(error: ErrorDetails, lines: dict[_Location, int]) -> str:
    at = error["loc"]
    line = lines.get(at) or lines.get(at[:-1], 1)
    name = ".".join(part for part in at if isinstance(part, str)) or "the file"
    problem = f"{name}: {error['msg']}"
    if error["type"] == "extra_forbidden":
        sections: dict[_Location, type[_Section]] = {("checks",): Checks, ("budget",): Budget}
        known = list(sections.get(at[:-1], Config).model_fields)
        close = difflib.get_close_matches(str(at[-1]).lower(), known, n=1)
        advice = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(known)}"
        problem = f"unknown key '{name}'; {advice}"
    elif error["type"] == "model_type":
        problem = f"{name} must hold 'key: value' pairs"
    elif error["type"] == "tuple_type":
        problem = f"{name} must be a list, or one value"
    elif error["type"] == "string_type" and isinstance(error["input"], dict):
        problem = f"{name}: a value with ': ' in it needs quotes"
    return f"line {line}: {problem}"
