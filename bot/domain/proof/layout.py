"""Which of a repository's files belong to its tests."""

from pathspec import GitIgnoreSpec

from bot.domain.proof.comparison import Selection
from bot.domain.proof.section import Proof

_SETTINGS = GitIgnoreSpec.from_lines(
    (
        *("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini", "pytest.toml"),
        *("noxfile.py", "Makefile", "package.json", ".mocharc*", "jest.config.*"),
        *("vite.config.*", "vitest.config.*", "playwright.config.*"),
        *("Cargo.toml", "nextest.toml", "pom.xml", "build.gradle", "build.gradle.kts"),
    )
)


class Layout:
    def __init__(self, section: Proof) -> None:
        self._tests = GitIgnoreSpec.from_lines(section.tests)
        self._helpers = GitIgnoreSpec.from_lines(section.helpers)

    @property
    def selection(self) -> Selection:
        return Selection(
            is_read=lambda path: self.may_hold_tests(path) or self.holds_settings(path),
            is_laid_over=self.belongs_to_tests,
        )

    def is_test_file(self, path: str) -> bool:
        return self._tests.match_file(path)

    def belongs_to_tests(self, path: str) -> bool:
        return self.is_test_file(path) or self._helpers.match_file(path)

    def may_hold_tests(self, path: str) -> bool:
        # Rust keeps unit tests in the file that they test.
        return self.belongs_to_tests(path) or path.endswith(".rs")

    def holds_settings(self, path: str) -> bool:
        return _SETTINGS.match_file(path)
