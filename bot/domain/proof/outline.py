"""Finds the tests in a source file by their first line and their indentation, with no parser."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# Patterns see only this much of a line, which bounds their cost.
LINE_CHARACTERS = 400

_TITLE = r"""(?:\.\w+){0,3}\(\s*(["'`])(?P<name>.+?)(?<!\\)\1"""
_SCRIPT = re.compile(rf"\s*(?:await )?(?:[xf]?it|x?test|specify){_TITLE}")
_PYTHON = re.compile(r"\s*(?:async )?def (?P<name>test\w*)")
_METHOD = re.compile(r"[^(]*?\b(?:void|fun|fn) (?P<name>\w+|`[^`]+`)\s*\(")
_DECLARATIONS = {
    "py": _PYTHON,
    "go": re.compile(r"func (?:\([^)]*\) )?(?P<name>(?:Test|Fuzz|Example)\w*)\("),
    "rb": re.compile(r"""\s*(?:def (?=test_)|(?:x?it|test) ["'])(?P<name>[^"'\n]+)"""),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), _SCRIPT),
    **dict.fromkeys(("rs", "java", "kt"), _METHOD),
}
# A method is a test only with such a mark.
_TEST_MARK = re.compile(r"@\w*Test\b|#\[(?:\w+::)?(?:rs)?test(?:_case)?\b|\bvoid test[A-Z]")
_SCOPES = {
    _PYTHON: re.compile(r"\s*class (?P<name>\w+)"),
    _SCRIPT: re.compile(rf"\s*(?:[xf]?describe|suite|context){_TITLE}"),
}
_MARK = ("@", "#[")
_CLOSER = (")", "]", "}", "{", "</")
_COMMENT = re.compile(r"\s*(?:#(?![\[!])|//(?!go:build| \+build))")
# What a formatter adds or takes away.
_FORMAT = re.compile(r"""[\s,;"'`()\\]""")


@dataclass(frozen=True)
class Declared:
    name: str
    # The innermost class or suite that it is in, for Python and JavaScript.
    scope: str
    # With the decorators or attributes above it.
    lines: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"{self.scope}.{self.name}" if self.scope else self.name

    @property
    def body(self) -> str:
        """Alike for two tests that differ only in name or format."""
        return essence(self.lines).replace(essence([self.name]), "", 1)


@dataclass(frozen=True)
class Outline:
    # By title, and which one of that title it is.
    tests: dict[tuple[str, int], Declared]
    other_lines: tuple[str, ...]


def essence(lines: Iterable[str]) -> str:
    return _FORMAT.sub("", "".join(lines))


def code_lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip() and not _COMMENT.match(line)]


def block_end(lines: Sequence[str], start: int) -> int:
    """Past the lines that are indented under `start`, and the brackets that close them."""
    depth = _indent(lines[start])
    for index in range(start + 1, len(lines)):
        indent = _indent(lines[index])
        if indent < depth or (indent == depth and not lines[index].lstrip().startswith(_CLOSER)):
            return index
    return len(lines)


def outline(path: str, text: str) -> Outline:
    lines, declaration = code_lines(text), _DECLARATIONS.get(path.rpartition(".")[2])
    if declaration is None:
        return Outline({}, tuple(lines))
    tests: dict[tuple[str, int], Declared] = {}
    counts: Counter[str] = Counter()
    other: list[str] = []
    # Each with its indentation.
    scopes = [(-1, "")]
    index = 0
    while index < len(lines):
        start = index
        # A mark may run over several lines, and may share its line with the declaration.
        while (name := _name_in(declaration, lines[index])) is None and _is_mark(lines[index]):
            index = block_end(lines, index)
            if index == len(lines):
                return Outline(tests, (*other, *lines[start:]))
        line = lines[index]
        while scopes[-1][0] >= _indent(line) and not line.lstrip().startswith(_CLOSER):
            scopes.pop()
        if scope := _name_in(_SCOPES.get(declaration), line):
            scopes.append((_indent(line), scope))
        if name and (declaration is not _METHOD or _is_marked_test(lines[start : index + 1])):
            index = block_end(lines, index)
            test = Declared(name, scopes[-1][1], tuple(lines[start:index]))
            tests[test.title, counts[test.title]] = test
            counts[test.title] += 1
        else:
            index += 1
            other += lines[start:index]
    return Outline(tests, tuple(other))


def _name_in(declaration: re.Pattern[str] | None, line: str) -> str | None:
    found = declaration.match(line[:LINE_CHARACTERS]) if declaration else None
    return found["name"].strip("`") if found else None


def _is_mark(line: str) -> bool:
    return line.lstrip().startswith(_MARK)


def _is_marked_test(lines: Sequence[str]) -> bool:
    return any(_TEST_MARK.search(line[:LINE_CHARACTERS]) for line in lines)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
