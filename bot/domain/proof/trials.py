"""What came of running the tests on one tree."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from bot.domain.lifecycles import Verdict
from bot.domain.proof.findings import Status
from bot.domain.proof.junit import Case, kind_of_failure


@dataclass(frozen=True)
class Step:
    """One command."""

    command: str
    verdict: Verdict
    output: str = ""
    # Empty when it wrote no report, or one that could not be used.
    cases: tuple[Case, ...] = ()
    report_problem: str = ""


@dataclass(frozen=True)
class Trial:
    steps: tuple[Step, ...]
    # Why it has no result, if it was cut short.
    mishap: str = ""

    @cached_property
    def cases(self) -> dict[tuple[str, str, str], Case]:
        return {case.key: case for step in self.steps for case in step.cases}

    @property
    def has_failures(self) -> bool:
        return bool(self._failures) or any(step.verdict is Verdict.FAIL for step in self.steps)

    def status_of(self, case: Case) -> Status:
        return self.cases[case.key].status if case.key in self.cases else Status.ABSENT

    def failure_to_load(self, path: str) -> Case | None:
        """Runners report a file that did not load as a failing test with the file's name."""
        file = PurePosixPath(path)
        for step, case in self._failures:
            if _stands_for(case, file):
                # Some runners only print the cause.
                status, line = kind_of_failure(case.text)
                if status is Status.FAILED:
                    status, line = kind_of_failure(step.output)
                status = Status.NOT_STARTED if status.is_own_failure else status
                return replace(case, status=status, message=line or case.message)
        return None

    @cached_property
    def _failures(self) -> list[tuple[Step, Case]]:
        return [(s, case) for s in self.steps for case in s.cases if case.status.is_failure]


def _stands_for(case: Case, path: PurePosixPath) -> bool:
    if path.suffix == ".go":
        # Go builds a package as a whole.
        said = f"{case.title} {case.text}"
        return "[build failed]" in said and path.parent.name in said
    module = ".".join(path.with_suffix("").parts)
    is_module = not case.group and f".{module}".endswith(f".{case.name}")
    return is_module or f"/{case.name}".endswith(f"/{path}")
