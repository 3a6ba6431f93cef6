"""Reads JUnit XML, which code that an agent wrote may have made."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import iterparse

from bot.domain.proof.findings import Status

MAX_BYTES = 16 * 1024 * 1024
MAX_ELEMENTS = 300_000
MAX_DEPTH = 32
MAX_FAILURES = 5_000
_TEXT_CHARACTERS = 4_000
_NAME_CHARACTERS = 1_000

# In the order in which they are tried. The first two also cover compilers.
_SIGNS = {
    Status.SYNTAX_ERROR: r"\b(?:Syntax|Indentation)Error:(?! The requested| Named export)"
    r"|: [Ss]yntax error\b",
    Status.IMPORT_ERROR: r"\b(?:Import|ModuleNotFound)Error:|Cannot find (?:module|package)"
    r"|MODULE_NOT_FOUND|does not provide an export|Named export .* not found"
    r"|cannot find symbol|unresolved import|error\[E0425\]|\.go:\d+:\d+: undefined: ",
    Status.NOT_STARTED: r"COMPILATION ERROR|could not compile"
    r"|\[(?:build|setup) failed\]|: (?:command )?not found$|error(?:s)? during collection",
    Status.ASSERTION: r"^assert\b|Assertion|ERR_ASSERTION|ComparisonFailure|^Failed:|\bexpect\(",
    Status.EXCEPTION: r"\w(?:Error|Exception)\b",
}


class UnusableReportError(Exception):
    """The message says what is wrong with it."""


@dataclass(frozen=True)
class Case:
    # Its class, or else the suites around it.
    group: str
    name: str
    file: str
    status: Status
    message: str = ""
    text: str = field(default="", repr=False)

    @property
    def title(self) -> str:
        return f"{self.group}::{self.name}" if self.group else self.name

    @property
    def key(self) -> tuple[str, str, str]:
        return self.file, self.group, self.name


def kind_of_failure(text: str) -> tuple[Status, str]:
    """What kind of failure a text tells of, and the line that does."""
    lines = [line[:400].strip() for line in text.splitlines()]
    for status, sign in _SIGNS.items():
        pattern = re.compile(sign)
        if line := next(filter(pattern.search, reversed(lines)), None):
            return status, line.removeprefix("E ").strip()
    return Status.FAILED, ""


def read_cases(documents: Iterable[str]) -> list[Case]:
    """A test that is named twice gets its worst result. Raises UnusableReportError."""
    cases: dict[tuple[str, str, str], Case] = {}
    failures = 0
    for case in _all_cases(documents):
        failures += case.status.is_failure
        if failures > MAX_FAILURES:
            raise UnusableReportError(f"has over {MAX_FAILURES:,} failures")
        if case.key not in cases or _badness(case) > _badness(cases[case.key]):
            cases[case.key] = case
    return list(cases.values())


def _badness(case: Case) -> int:
    return 2 if case.status.is_failure else case.status is Status.SKIPPED


def _all_cases(documents: Iterable[str]) -> Iterator[Case]:
    count = 0
    for document in documents:
        parents: list[Element] = []
        for event, element in _events(document):
            if event == "start":
                parents.append(element)
                count += 1
            elif parents.pop().tag == "testcase":
                yield _case(element, parents)
                element.clear()
            if len(parents) > MAX_DEPTH:
                raise UnusableReportError(f"is nested over {MAX_DEPTH} deep")
            if count > MAX_ELEMENTS:
                raise UnusableReportError(f"has over {MAX_ELEMENTS:,} elements")


def _events(document: str) -> Iterator[tuple[str, Element]]:
    try:
        yield from iterparse(io.StringIO(document.lstrip()), ("start", "end"), forbid_dtd=True)
    except ParseError:
        raise UnusableReportError("is not well-formed XML") from None
    except (ValueError, LookupError):
        raise UnusableReportError("has a DTD or an unknown encoding") from None


def _case(element: Element, parents: list[Element]) -> Case:
    group = element.get("classname", "")
    # Node's runner gives every test this class.
    if group == "test":
        group = " ".join(filter(None, (each.get("name", "")[:200] for each in parents)))
    names = (group, element.get("name", ""), element.get("file", ""))
    group, name, file = (each[:_NAME_CHARACTERS].strip() for each in names)
    # An expected failure has both elements.
    if element.find("skipped") is not None or element.get("status") in ("notrun", "disabled"):
        return Case(group, name, file, Status.SKIPPED)
    problem = next((each for each in element if each.tag in ("failure", "error")), None)
    if problem is None:
        return Case(group, name, file, Status.PASSED)
    text = (problem.text or "")[-_TEXT_CHARACTERS:]
    message = problem.get("message", "").strip().partition("\n")[0][:_NAME_CHARACTERS]
    # A traceback quotes source code, which can name any error. So the headline comes first.
    status, _ = kind_of_failure(f"{problem.get('type', '')}:\n{message.partition(' ')[0]}")
    if message.startswith("failed on setup"):
        status = Status.NOT_STARTED
    elif status is Status.FAILED:
        status, line = kind_of_failure(text)
        message = line if message in ("", "collection failure", "test failed") else message
    return Case(group, name, file, status, message, text)
