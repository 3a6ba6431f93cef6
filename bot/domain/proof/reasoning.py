"""From what the tests did on each tree to what that shows.

`before` ran on the base with the candidate's tests, `after` on the candidate, and `control` on the
base as it is.
"""

from collections.abc import Iterator, Sequence

from bot.domain.lifecycles import Verdict
from bot.domain.proof.findings import MAX_TESTS, Findings, Outcome, Status, Tried
from bot.domain.proof.junit import Case, kind_of_failure
from bot.domain.proof.survey import Survey
from bot.domain.proof.trials import Step, Trial


def weigh_fix(
    survey: Survey, before: Trial, after: Trial | None, control: Trial | None
) -> Findings:
    """With no `after`, nothing failed before. With no `control`, only edited tests count."""
    tests = list(_edited_tests(survey, before, after))
    saw_them_before = any(each.before is not Status.ABSENT for each in tests)
    if control and after:
        tests += [
            _tried(case, after.status_of(case))
            for case in _newly_failing(survey, before, control)
            if not survey.file_of_edited(case)
        ]
    if any(each.after and each.after.is_failure for each in tests):
        return _per_test(Outcome.FAILS_AFTER, tests)
    if after and any(each.is_proof for each in tests):
        return _per_test(Outcome.SHOWN, tests)
    if not saw_them_before and after and (failed := _unreported_failures(before)):
        return _weigh_commands(failed, after, control)
    return _no_proof(survey, before, control, tests)


def needs_control(survey: Survey, before: Trial, findings: Findings) -> bool:
    """Whether a run on the base as it is could change what `findings` say."""
    if findings.outcome in (Outcome.SHOWN, Outcome.FAILS_AFTER):
        return False
    return findings.outcome is Outcome.BASE_IS_RED or any(
        case.status.is_failure and survey.may_affect(case) for case in before.cases.values()
    )


def weigh_reproduction(survey: Survey, before: Trial, control: Trial | None) -> Findings:
    """With no `control`, nothing failed."""
    edited = list(_edited_tests(survey, before, None))
    if control is None:
        return _no_proof(survey, before, control, edited)
    unloaded = filter(None, map(before.failure_to_load, survey.test_files))
    failing = [*unloaded] or list(_newly_failing(survey, before, control))
    if tests := [_tried(each, None) for each in failing if not control.status_of(each).is_failure]:
        return _per_test(_whose_failure(tests), tests)
    if not edited and (failed := _unreported_failures(before)):
        return _weigh_commands(failed, None, control)
    if failing or any(each.before.is_failure for each in edited):
        return _per_test(Outcome.BASE_IS_RED, edited)
    return _no_proof(survey, before, control, edited)


def _edited_tests(survey: Survey, before: Trial, after: Trial | None) -> Iterator[Tried]:
    unloaded: dict[str, Case | None] = {}
    for key, case in {**before.cases, **(after.cases if after else {})}.items():
        if (path := survey.file_of_edited(case)) is None:
            continue
        if key not in before.cases and path not in unloaded:
            unloaded[path] = before.failure_to_load(path)
        was = before.cases.get(key) or unloaded[path]
        yield Tried(
            name=case.title,
            before=was.status if was else Status.ABSENT,
            after=after.status_of(case) if after else None,
            message=was.message if was else "",
        )


def _newly_failing(survey: Survey, before: Trial, control: Trial) -> Iterator[Case]:
    """The failures that the candidate's tests brought to the base."""
    # A base that fails without saying where may have had any of these failures.
    if len(_unreported_failures(control)) > len(_unreported_failures(before)):
        return
    for case in before.cases.values():
        is_new = case.status.is_failure and not control.status_of(case).is_failure
        if is_new and survey.may_affect(case):
            yield case


def _unreported_failures(trial: Trial) -> list[Step]:
    return [step for step in trial.steps if step.verdict is Verdict.FAIL and not step.cases]


def _weigh_commands(failed: Sequence[Step], after: Trial | None, control: Trial | None) -> Findings:
    """With no report, a command's failure is the new tests' only if it passes without them."""
    own = [step for step in failed if control and _passes(control, step)]
    tests = []
    for step in own or failed:
        status, line = kind_of_failure(step.output)
        then = after and (Status.PASSED if _passes(after, step) else Status.FAILED)
        tests.append(Tried(name=step.command, before=status, after=then, message=line))
    if any(each.after is Status.FAILED for each in tests):
        outcome = Outcome.FAILS_AFTER
    elif not own:
        outcome = Outcome.BASE_IS_RED
    else:
        outcome = Outcome.SHOWN if after else _whose_failure(tests)
    whole = {"is_per_test": False, "detail": failed[0].report_problem}
    return _per_test(outcome, tests).model_copy(update=whole)


def _passes(trial: Trial, step: Step) -> bool:
    return all(each.verdict is Verdict.PASS for each in trial.steps if each.command == step.command)


def _whose_failure(tests: Sequence[Tried]) -> Outcome:
    is_own = all(each.before.is_own_failure for each in tests)
    return Outcome.REPRODUCED if is_own else Outcome.BROKEN_TEST


def _no_proof(
    survey: Survey, before: Trial, control: Trial | None, tests: Sequence[Tried]
) -> Findings:
    if tests:
        ran = any(each.before is Status.PASSED for each in tests)
        return _per_test(Outcome.PASSES_BEFORE if ran else Outcome.NOT_RUN, tests)
    if survey.has_edited_tests and all(step.cases for step in before.steps):
        return Findings(outcome=Outcome.NOT_RUN)
    if before.has_failures and control and not control.has_failures:
        detail = "a failure on the base could not be traced to the new tests"
        return Findings(outcome=Outcome.INCONCLUSIVE, detail=detail)
    if before.has_failures:
        return Findings(outcome=Outcome.BASE_IS_RED)
    return Findings(outcome=Outcome.PASSES_BEFORE, is_per_test=False)


def _tried(case: Case, after: Status | None) -> Tried:
    return Tried(name=case.title, before=case.status, after=after, message=case.message)


def _per_test(outcome: Outcome, tests: Sequence[Tried]) -> Findings:
    # Only so many are kept, so those that decide the outcome come first.
    ranked = sorted(tests, key=lambda t: (not (t.after and t.after.is_failure), not t.is_proof))
    return Findings(
        outcome=outcome,
        tests=tuple(ranked[:MAX_TESTS]),
        test_count=len(tests),
        proof_count=sum(each.is_proof for each in tests),
    )
