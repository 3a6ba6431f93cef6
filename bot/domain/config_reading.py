"""From the bytes of `.github/jobcard.yml` to its settings, or to the line that is wrong."""

import difflib
import re
from collections.abc import Iterator
from itertools import count
from typing import Any, get_args

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bot.domain.config import DEFAULT_LABEL, BrokenConfig, Config, ConfigError

MAX_BYTES = 64 * 1024
MAX_VALUES = 2_000
MAX_DEPTH = 8

_LABEL_LINE = re.compile(r"""^label: +["']?([^"'#\s\0][^"'#\r\n\0]*)""", re.MULTILINE)
# Slips that YAML's own message does not name.
_SLIPS = (
    (
        re.compile(r"^[ -]*[\w-]*[:-]\u00a0", re.MULTILINE),
        "there is a no-break space; type a plain one",
    ),
    (re.compile(r"^ *\t", re.MULTILINE), "it is indented with a tab; use spaces"),
    (re.compile(r"^```", re.MULTILINE), "it has a Markdown fence; take that line out"),
    (re.compile(r"[:\[,-] *\*[^\w]"), "a value that starts with * needs quotes"),
)

_Location = tuple[str | int, ...]


class _ShapeError(Exception):
    def __init__(self, at: Any, problem: str) -> None:
        """`at` is one of PyYAML's nodes or tokens, or None."""
        super().__init__(f"line {at.start_mark.line + 1}: {problem}" if at else problem)


def parse_config(source: bytes) -> Config | BrokenConfig:
    lines: dict[_Location, int] = {}
    text = source[:MAX_BYTES].decode("utf-8-sig", errors="replace")
    try:
        data = _read(source, lines)
        return Config.model_validate({} if data is None else data)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        is_second_document = "single document" in (error.context or "")
        said = error.context if is_second_document else error.problem
        problem = _slip_in(text, line) or f"line {line}: {said}"
    except yaml.YAMLError:
        problem = "the file is not UTF-8 text, or holds a control character"
    except _ShapeError as error:
        problem = str(error)
    except RecursionError:
        problem = f"values are nested over {MAX_DEPTH} deep"
    except ValidationError as error:
        problem = "\n".join(_explain(each, lines) for each in error.errors()[:10])
    named = _LABEL_LINE.search(text)
    return BrokenConfig(problem, named[1].strip() if named else DEFAULT_LABEL)


def _slip_in(text: str, last_line: int) -> str | None:
    for pattern, problem in _SLIPS:
        if (found := pattern.search(text)) and (
            line := text.count("\n", 0, found.start()) + 1
        ) <= last_line:
            return f"line {line}: {problem}"
    return None


def _read(source: bytes, lines: dict[_Location, int]) -> object:
    if len(source) > MAX_BYTES:
        raise _ShapeError(None, f"the file is over the limit of {MAX_BYTES // 1024} KiB")
    # YAML drops the "!" of a shell's "! grep TODO", which would turn the check on its head.
    depth = 0
    for token in yaml.scan(source, Loader=yaml.SafeLoader):
        # Brackets are counted here because PyYAML's time grows with the square of their depth.
        depth += isinstance(token, yaml.FlowSequenceStartToken | yaml.FlowMappingStartToken)
        depth -= isinstance(token, yaml.FlowSequenceEndToken | yaml.FlowMappingEndToken)
        if depth > MAX_DEPTH:
            raise _ShapeError(token, f"values are nested over {MAX_DEPTH} deep")
        if isinstance(token, yaml.TagToken):
            raise _ShapeError(token, "a value that starts with ! needs quotes")
    root = yaml.compose(source, Loader=yaml.SafeLoader)
    return _plain(root, (), lines, count()) if root else None


def _plain(
    node: yaml.Node, at: _Location, lines: dict[_Location, int], seen: Iterator[int]
) -> object:
    """Scalars stay text, so that the command `true` or the label `1.0` is what was typed."""
    if next(seen) > MAX_VALUES:
        raise _ShapeError(node, f"there are over {MAX_VALUES} values, counting aliases")
    if len(at) > MAX_DEPTH:
        raise _ShapeError(node, f"values are nested over {MAX_DEPTH} deep")
    lines.setdefault(at, node.start_mark.line + 1)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*at, index), lines, seen) for index, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        values = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _ShapeError(key, "a key must be a plain word")
            if key.value in values:
                raise _ShapeError(key, f"'{key.value}' is given twice")
            if node.flow_style and value.end_mark.index == key.end_mark.index:
                raise _ShapeError(
                    key, f"'{key.value}' has no value; put a space after ':', and a list in [ ]"
                )
            lines[(*at, key.value)] = key.start_mark.line + 1
            values[key.value] = _plain(value, (*at, key.value), lines, seen)
        return {key: value for key, value in values.items() if value is not None}
    if (
        isinstance(node, yaml.ScalarNode)
        and node.style is None
        and node.value
        and node.end_mark.line > node.start_mark.line
    ):
        raise _ShapeError(node, "a value runs over several lines; start each with '- ', or use |")
    return None if node.tag.endswith(":null") else node.value


def _explain(error: ErrorDetails, lines: dict[_Location, int]) -> str:
    cause = error.get("ctx", {}).get("error")
    at = cause.at if isinstance(cause, ConfigError) else error["loc"]
    at = at[:-1] if at[-1:] == ("[key]",) else at
    line = lines.get(at) or lines.get(at[:-1], 1)
    name = ".".join(part for part in at if isinstance(part, str)) or "the file"
    problem = f"{name}: {error['msg'].removeprefix('Value error, ')}"
    if error["type"] == "extra_forbidden":
        known = _keys_at(at[:-1])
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


def _keys_at(at: _Location) -> list[str]:
    section: Any = Config.model_fields[str(at[0])].annotation if at else Config
    # A mapping's values are the sections.
    return list((get_args(section) or [section])[-1].model_fields)
