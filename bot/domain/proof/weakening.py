"""Spots changes that may make the existing tests check less. It reads text, and runs nothing."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bot.domain.proof.comparison import Edit
from bot.domain.proof.findings import Flag, Weakening
from bot.domain.proof.layout import Layout
from bot.domain.proof.outline import (
    LINE_CHARACTERS,
    Declared,
    Outline,
    block_end,
    code_lines,
    essence,
    outline,
)

_ASSERTION = re.compile(
    r"\b(?:debug_)?assert|\bexpect\w*\s*[(.]|\.should\b|\b(?:raises|warns|verify|fail)\("
    r"|\bt\.(?:Error|Fatal|Fail|equal|deepEqual|strictEqual|is|ok|throws)|\brequire\.[A-Z]"
    r"|#\[should_panic"
)
_SKIP = re.compile(
    r"\b(?:mark|pytest|unittest)\.(?:skip|xfail|importorskip)|@skip|\bskipTest\(|\bSkipTest\b"
    r"|\bexpectedFailure\b|\b__test__\s*=\s*False"
    r"|\b(?:it|test|describe|suite|context|this|t)(?:\.\w+)?\.(?:skip|todo|failing|fails|fixme)"
    r"|\bx(?:it|test|describe)\b|\b(?:skip|todo)\s*:\s*(?:true|[\"'])"
    r"|\.Skip(?:f|Now)?\(|^//(?:go:| \+)build"
    r"|#!?\[(?:ignore|should_panic|cfg_attr\(.*ignore|cfg\((?!test\)))"
    r"|@(?:[\w.]+\.)?(?:Disabled|Ignore|Enabled[A-Z])|\bassume(?:True|False|That)\("
    r"|\benabled\s*=\s*false"
)
_ONLY = re.compile(r"\b(?:it|test|describe|suite|context)\.only\b|^\s*f(?:it|describe)\([\"'`]")
# Ways for an added line to keep a test's assertions from counting.
_ESCAPE = re.compile(r"^\s*(?:return\b|except\b|if (?:False|0):)|\bcatch\s*[({]|\bsuppress\(")
_HOOK = re.compile(
    r"\bcollect_ignore|\bpytest_(?:collection_modifyitems|ignore_collect|runtest_makereport)"
    r"|\bfunc TestMain\(|\bdef load_tests\("
)
_DESELECTS = re.compile(
    r"--(?:deselect|ignore|skip|exclude|grep|test-skip-pattern|test-name-pattern)\b"
    r"|\b(?:pytest|addopts)\b.*[\s\"']-[km]\b|^\s*[\"']?-[km][\s\"']|\bgo test\b.*-(?:run|skip)\b"
    r"|\b(?:testpaths|norecursedirs|python_(?:files|classes|functions)|default-filter)\b"
    r"|\btest(?:PathIgnorePatterns|Match|Regex|NamePattern|Ignore|FailureIgnore)\b"
    r"|passWithNoTests|skipTests|maven\.test\.skip|ignoreFailures|<(?:exclude|skip>)"
    r"|\bexclude(?:Tags|TestsMatching)\b|^\s*(?:auto|doc)?tests?\s*=\s*false"
    r"|^\s*\"test\"\s*:"
)
# In a test runner's own file, or under its heading, these words can mean nothing else.
_RUNNER_DESELECTS = re.compile(rf"{_DESELECTS.pattern}|\b(?:exclude|ignore|include|grep|spec)\b")
_RUNNER_FILE = re.compile(r"mocharc|(?:jest|vitest|playwright)\.config|\.gradle")
_IMPORT = re.compile(r"""\s*(?:(?:import|from|use|package) |.*\brequire\(|"[\w./-]+"$)""")


def weakenings(edits: Sequence[Edit], layout: Layout) -> list[Flag]:
    outlines = {
        edit: (outline(edit.path, edit.old), outline(edit.path, edit.new))
        for edit in edits
        if layout.may_hold_tests(edit.path)
    }
    # A test that was only moved or renamed turns up as a new one with the same body.
    arrivals = {
        test.body
        for edit, (old, new) in outlines.items()
        if layout.is_test_file(edit.path) or edit.status == "modified" or edit.path.endswith(".rs")
        for key, test in new.tests.items()
        if key not in old.tests or old.tests[key].body != test.body
    }
    # Likewise a file of data.
    arrivals |= {edit.new for edit in outlines if edit.status == "added"}
    flags: list[Flag] = []
    for edit in edits:
        if edit.is_too_large:
            flags += [Flag(kind="unread", path=edit.path)] * (edit.status != "added")
        elif edit in outlines:
            flags += _in_tests(edit, *outlines[edit], arrivals, layout)
        if layout.holds_settings(edit.path) and _selects_otherwise(edit):
            flags.append(Flag(kind="deselected", path=edit.path))
    return list(dict.fromkeys(flags))


def _in_tests(
    edit: Edit, old: Outline, new: Outline, arrivals: set[str], layout: Layout
) -> Iterator[Flag]:
    path, is_test_code = edit.path, layout.belongs_to_tests(edit.path)
    lost = {key: test for key, test in old.tests.items() if test.body not in arrivals}
    if edit.status == "deleted":
        if lost or (is_test_code and not old.tests and edit.old not in arrivals):
            yield Flag(kind="file_deleted", path=path)
        return
    for key, test in lost.items():
        if kind := (_compare(test, new.tests[key]) if key in new.tests else "test_removed"):
            yield Flag(kind=kind, path=path, test=test.title)
    if not is_test_code:
        return
    if _gains(_ONLY, code_lines(edit.old), code_lines(edit.new)):
        yield Flag(kind="others_skipped", path=path)
    if _gains(_HOOK, code_lines(edit.old), code_lines(edit.new)):
        yield Flag(kind="deselected", path=path)
    # A new file's marks skip only its own tests, unless it is one that applies to others.
    reaches_old_tests = edit.status == "modified" or path.endswith("conftest.py")
    if reaches_old_tests and _gains(_SKIP, old.other_lines, new.other_lines):
        yield Flag(kind="test_skipped", path=path)
    elif _loses(_without_imports(old.other_lines), _without_imports(new.other_lines)):
        yield Flag(kind="support_changed", path=path)


def _compare(old: Declared, new: Declared) -> Weakening | None:
    if old.body == new.body:
        return None
    if _gains(_SKIP, old.lines, new.lines):
        return "test_skipped"
    if _gains(_ASSERTION, new.lines, old.lines):
        return "assertion_removed"
    if _loses(_blocks(_ASSERTION, old.lines), new.lines):
        return "expectation_changed"
    if _loses(old.lines, new.lines) or _gains(_ESCAPE, old.lines, new.lines):
        return "test_changed"
    return None


def _selects_otherwise(edit: Edit) -> bool:
    pattern = _RUNNER_DESELECTS if _RUNNER_FILE.search(edit.path) else _DESELECTS
    old, new = (set(map(essence, _blocks(pattern, code_lines(t)))) for t in (edit.old, edit.new))
    return bool(new - old)


def _gains(pattern: re.Pattern[str], old: Sequence[str], new: Sequence[str]) -> bool:
    before, after = (
        sum(bool(pattern.search(line[:LINE_CHARACTERS])) for line in lines) for lines in (old, new)
    )
    return after > before


def _loses(old: Iterable[str], new: Sequence[str]) -> bool:
    """Whether some of `old` is not in `new`, however the lines were broken anew."""
    missing = Counter(essence([each]) for each in old) - Counter(essence([each]) for each in new)
    whole, ends = "", {0}
    for line in new:
        whole += essence([line])
        ends.add(len(whole))
    # Searching costs the file's length each time, so very many missing lines are a loss outright.
    return len(missing) > 1_000 or not all(_spans_lines(each, whole, ends) for each in missing)


def _spans_lines(text: str, whole: str, ends: set[int]) -> bool:
    """At an edge of a line, so that `== 4` is not found in `== 42`."""
    start = whole.find(text)
    for _ in range(100):
        if start < 0:
            break
        if start in ends and start + len(text) in ends:
            return True
        start = whole.find(text, start + 1)
    return not text


def _blocks(pattern: re.Pattern[str], lines: Sequence[str]) -> Iterator[str]:
    """Each line that matches, joined to those under it."""
    index = 0
    while index < len(lines):
        start, index = index, index + 1
        if pattern.search(lines[start][:LINE_CHARACTERS]):
            index = block_end(lines, start)
            yield "".join(lines[start:index])


def _without_imports(lines: Sequence[str]) -> list[str]:
    kept, index = [], 0
    while index < len(lines):
        if _IMPORT.match(lines[index][:LINE_CHARACTERS]):
            index = block_end(lines, index)
        else:
            kept.append(lines[index])
            index += 1
    return kept
