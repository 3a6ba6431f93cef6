"""The configuration's `proof` section."""

from pydantic import Field

from bot.domain.config_values import Patterns, Section, Text

_SCRIPTS = ("[jt]s", "[jt]sx", "[cm][jt]s")
DEFAULT_TESTS = (
    *("test_*.py", "*_test.py", "tests.py"),
    *(f"*.{word}.{ending}" for word in ("test", "spec") for ending in _SCRIPTS),
    *(f"**/{folder}/*.{ending}" for folder in ("test", "__tests__") for ending in _SCRIPTS),
    *("*_test.go", "**/tests/*.rs", "tests.rs"),
    *("**/src/test/**/*Test.*", "**/src/test/**/*Tests.*", "**/src/test/**/Test*.*"),
    *("*_test.rb", "*_spec.rb", "*.bats", "test.sh", "test[_-]*.sh", "*[_-]test.sh"),
)
DEFAULT_HELPERS = (
    *("test/", "tests/", "__tests__/", "testdata/", "conftest.py"),
    *("__snapshots__/", "__mocks__/", "__fixtures__/"),
)


class Proof(Section):
    required: bool = Field(
        default=False, description="Reject a change unless a test fails before and passes after."
    )
    command: Text | None = Field(
        default=None,
        description='Runs the test files in "$@", and may write JUnit XML to $JOBCARD_JUNIT_FILE. '
        "Default: the verify commands.",
    )
    tests: Patterns = Field(default=DEFAULT_TESTS, description="Files that hold tests.")
    helpers: Patterns = Field(
        default=DEFAULT_HELPERS, description="Other files that belong to the tests, such as data."
    )
