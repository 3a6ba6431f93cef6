"""The words for the proof of a fix."""

from collections.abc import Iterable

from bot.domain.config import Config
from bot.domain.evidence import Evidence
from bot.domain.foreign_text import cell, span
from bot.domain.proof.findings import Findings, Flag, Outcome, Status, Tried, Weakening
from bot.domain.records import Verification
from bot.domain.wording.amounts import counted

# Of each list. GitHub limits a check's summary in bytes.
_LIST_BYTES = 4_000
_LISTED = 20

_OUTCOMES = {
    Outcome.NO_TEST_CHANGED: "no test was added or changed",
    Outcome.ONLY_TESTS_CHANGED: "only tests changed, so there is no fix for them to tell apart",
    Outcome.PASSES_BEFORE: "the tests pass on the base too",
    Outcome.FAILS_AFTER: "a new or changed test fails on the candidate",
    Outcome.NOT_RUN: "the new and changed tests were skipped or not run",
    Outcome.NO_COMMAND: "neither verify nor proof.command is set to run the tests",
    Outcome.BASE_IS_RED: "the base fails without the new tests too",
    Outcome.INCONCLUSIVE: "the runs were inconclusive",
    Outcome.CODE_CHANGED: "files that are not tests changed",
    Outcome.BROKEN_TEST: "a test fails before it tries the code",
}
_STATUSES = {
    Status.PASSED: "passes",
    Status.SKIPPED: "skipped",
    Status.ABSENT: "not run",
    Status.ASSERTION: "fails an assertion",
    Status.EXCEPTION: "raises an error",
    Status.FAILED: "fails",
    Status.IMPORT_ERROR: "import error",
    Status.SYNTAX_ERROR: "syntax error",
    Status.NOT_STARTED: "fails to load or set up",
}
_FLAGS: dict[Weakening, str] = {
    "file_deleted": "was deleted",
    "test_removed": "was removed",
    "test_skipped": "gained a mark that skips tests or expects a failure",
    "others_skipped": "gained a mark that runs only some tests",
    "assertion_removed": "has fewer assertions",
    "expectation_changed": "has a changed assertion",
    "test_changed": "was changed, beyond additions to what it checks",
    "support_changed": "has changed or removed data or helper code",
    "deselected": "may change which tests run",
    "unread": "changed, and is too large to examine",
}


def summary(findings: Findings) -> str:
    """One line of plain text."""
    return _headline(findings) + (f": {findings.detail}" if findings.detail else "")


def row(evidence: Evidence) -> str:
    """The verdict, for the evidence table."""
    if evidence.proof is None:
        is_accepted = evidence.is_sufficient
        why = _OUTCOMES[Outcome.NO_TEST_CHANGED] if is_accepted else "an earlier check did not pass"
        return f"not shown: {why}"
    findings = Findings.model_validate(evidence.proof.findings)
    shown = "shown" if findings.outcome is Outcome.SHOWN else "not shown"
    flagged = "; **existing tests changed**" if findings.flags else ""
    return f"{shown}: {_headline(findings)}{flagged}"


def section(evidence: Evidence) -> str:
    return account(evidence.proof) if evidence.proof else ""


def account(verification: Verification) -> str:
    """Markdown on a proof or a reproduction."""
    findings = Findings.model_validate(verification.findings)
    title = {Outcome.SHOWN: "Fails before, passes after", Outcome.REPRODUCED: "Reproduced"}.get(
        findings.outcome, "Not shown"
    )
    detail = f" ({span(findings.detail, 300)})" if findings.detail else ""
    parts = [f"**{title}:** {_headline(findings)}{detail}."]
    if findings.tests:
        parts[0] += f" The base is `{findings.base}`, with this change's test files laid over it."
        parts.append(_table(findings))
    if findings.tests and not findings.is_per_test:
        parts.append(
            "There was no JUnit report, so Jobcard cannot say which test failed. "
            "`proof.command` in `.github/jobcard.yml` can write one."
        )
    if findings.flags:
        parts.append("**Review these changes to existing tests.** They may now check less.")
        parts.append(_listed(map(_flag, findings.flags), findings.flag_count))
    return "\n\n".join(parts)


def rejection(findings: Findings, output: str) -> str:
    """Plain text for the agent's next attempt."""
    lines = [
        f"{each.name}: {_STATUSES[each.before]} on the base"
        + (f", {_STATUSES[each.after]} on the candidate" if each.after else "")
        for each in findings.tests[:_LISTED]
    ]
    return "\n\n".join(filter(None, (output, "\n".join(lines))))


def briefing(config: Config) -> str:
    if not config.verify and not config.proof.command:
        return ""
    ask = (
        "The change is accepted only with a new or changed test"
        if config.proof.required
        else "Where you can, add a test"
    )
    return (
        f"{ask} that fails without the rest of your change and passes with it. Jobcard runs it "
        "both ways, and tells the reviewer of any existing test that you remove, skip or weaken."
    )


def _headline(findings: Findings) -> str:
    """It holds no foreign text."""
    if findings.outcome in _OUTCOMES:
        return _OUTCOMES[findings.outcome]
    subject = counted(findings.proof_count, "test") if findings.is_per_test else "the test run"
    ending = " and passed on the candidate" if findings.outcome is Outcome.SHOWN else ""
    kinds = {each.before for each in findings.tests if each.is_proof}
    if any(each.is_own_failure for each in kinds):
        return f"{subject} failed on the base{ending}"
    how = "an import error" if kinds == {Status.IMPORT_ERROR} else "an error in loading"
    return f"{subject} failed on the base, though only by {how},{ending}"


def _table(findings: Findings) -> str:
    has_after = any(each.after for each in findings.tests)
    columns = ["Test" if findings.is_per_test else "Command", "Base", *["Candidate"] * has_after]
    rows = _listed(map(_tried, findings.tests), findings.test_count)
    return f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|\n{rows}"


def _tried(test: Tried) -> str:
    message = f": {span(test.message, 100)}" if test.message else ""
    cells = [span(test.name, 150), _STATUSES[test.before] + message]
    cells += [_STATUSES[test.after]] if test.after else []
    return f"| {' | '.join(map(cell, cells))} |"


def _flag(flag: Flag) -> str:
    test = f"{span(flag.test, 100)} in " if flag.test else ""
    return f"- {test}{span(flag.path, 150)} {_FLAGS[flag.kind]}"


def _listed(lines: Iterable[str], count: int) -> str:
    kept: list[str] = []
    room = _LIST_BYTES
    for line in lines:
        room -= len(line.encode()) + 1
        if room < 0 or len(kept) == _LISTED:
            break
        kept.append(line)
    rest = f"\n\nAnd {count - len(kept):,} more." if count > len(kept) else ""
    return "\n".join(kept) + rest
