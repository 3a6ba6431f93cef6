"""What a proof saw, as it is stored with its verification."""

from enum import StrEnum
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from bot.domain.lifecycles import Verdict

MAX_TESTS = 200
MAX_FLAGS = 200


class Outcome(StrEnum):
    verdict: Verdict

    def __new__(cls, value: str, verdict: Verdict) -> Self:
        outcome = str.__new__(cls, value)
        outcome._value_ = value
        outcome.verdict = verdict
        return outcome

    SHOWN = "shown", Verdict.PASS
    NO_TEST_CHANGED = "no_test_changed", Verdict.FAIL
    ONLY_TESTS_CHANGED = "only_tests_changed", Verdict.FAIL
    PASSES_BEFORE = "passes_before", Verdict.FAIL
    FAILS_AFTER = "fails_after", Verdict.FAIL
    NOT_RUN = "not_run", Verdict.FAIL
    NO_COMMAND = "no_command", Verdict.INDETERMINATE
    BASE_IS_RED = "base_is_red", Verdict.INDETERMINATE
    INCONCLUSIVE = "inconclusive", Verdict.INDETERMINATE
    # These are of a reproduction, which has no fix yet.
    REPRODUCED = "reproduced", Verdict.PASS
    CODE_CHANGED = "code_changed", Verdict.FAIL
    BROKEN_TEST = "broken_test", Verdict.FAIL


class Status(StrEnum):
    PASSED = "passed"
    SKIPPED = "skipped"
    ABSENT = "absent"
    ASSERTION = "assertion"
    EXCEPTION = "exception"
    # For a failure that is not known to be any of the others.
    FAILED = "failed"
    IMPORT_ERROR = "import_error"
    SYNTAX_ERROR = "syntax_error"
    # The test's file did not load, or its fixtures failed.
    NOT_STARTED = "not_started"

    @property
    def is_failure(self) -> bool:
        return self not in (Status.PASSED, Status.SKIPPED, Status.ABSENT)

    @property
    def is_own_failure(self) -> bool:
        """The test got as far as trying the code."""
        return self in (Status.ASSERTION, Status.EXCEPTION, Status.FAILED)


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Tried(_Stored):
    """One test, or a whole command where there was no report."""

    name: str
    before: Status
    # None in a reproduction.
    after: Status | None = None
    # What it failed with on the base.
    message: str = ""

    @property
    def is_proof(self) -> bool:
        return self.before.is_failure and self.after in (Status.PASSED, None)


Weakening = Literal[
    "file_deleted",
    "test_removed",
    "test_skipped",
    "others_skipped",
    "assertion_removed",
    "expectation_changed",
    "test_changed",
    "support_changed",
    "deselected",
    "unread",
]


class Flag(_Stored):
    kind: Weakening
    path: str
    test: str = ""


class Findings(_Stored):
    outcome: Outcome
    # Where the branch left upstream.
    base: str = ""
    detail: str = ""
    is_per_test: bool = True
    # The lists are cut at their limits, and the counts are not.
    tests: tuple[Tried, ...] = ()
    test_count: int = 0
    proof_count: int = 0
    flags: tuple[Flag, ...] = ()
    flag_count: int = 0
