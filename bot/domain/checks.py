"""What CI says about one commit."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.domain.observations import Check, Outcome, RequiredCheck, WorkflowRun

# GitHub Actions ends such a job as a plain failure, and says why only in an annotation.
_RUNNER_TROUBLE = re.compile(
    r"runner.{0,80}(lost communication with the server|received a shutdown signal)"
    r"|job was not (started|acquired)|GitHub Actions has encountered an internal error",
    re.IGNORECASE,
)
RED = (Outcome.FAILED, Outcome.INFRASTRUCTURE)


def latest_results(commit: str, history: Iterable[Check]) -> list[Check]:
    """One result for each check. Those of one name from different Apps or suites stay apart."""
    latest: dict[tuple[str, int | None, int | None], Check] = {}
    has_failed = set()
    for check in history:
        if check.commit != commit or check.is_ours:
            continue
        key = (check.name, check.app_id, check.suite)
        if check.outcome is Outcome.FAILED:
            has_failed.add(key)
        is_flaky = check.outcome is Outcome.PASSED and key in has_failed
        latest[key] = replace(check, outcome=Outcome.FLAKY) if is_flaky else check
    # Of two runs of one workflow on a commit, GitHub is often told to cancel the first.
    ran = {
        (c.name, c.app_id)
        for c in latest.values()
        if c.outcome not in (Outcome.CANCELLED, Outcome.SKIPPED)
    }
    return [
        check
        for check in latest.values()
        if check.outcome is not Outcome.CANCELLED or (check.name, check.app_id) not in ran
    ]


def judge_checks(
    commit: str,
    history: Sequence[Check],
    runs: Sequence[WorkflowRun],
    required: Sequence[RequiredCheck] | None,
) -> list[Check]:
    """The results that count: the required ones, or all that report when `required` is None."""
    results = latest_results(commit, history)
    # A workflow can be stuck, or between two jobs, with no check run to show for it.
    shown = {(check.suite, check.outcome) for check in results}
    unseen = [
        Check(run.name, commit, run.outcome, suite=run.suite, url=run.url)
        for run in runs
        if (run.suite, run.outcome) not in shown and _adds_news(run, history)
    ]
    if required is None:
        return results + unseen
    results = [check for check in results if any(_meets(check, need) for need in required)]
    missing = [need.name for need in required if not any(_meets(c, need) for c in results)]
    is_coming = any(run.outcome is Outcome.PENDING for run in runs)
    absent = Outcome.PENDING if is_coming else Outcome.NEVER_STARTED
    stuck = [check for check in unseen if missing and check.outcome is not Outcome.PENDING]
    return [*results, *stuck, *(Check(name, commit, absent) for name in missing)]


def overall(results: Iterable[Check]) -> Outcome:
    """With no result it is SKIPPED, which is not green."""
    outcomes = {check.outcome for check in results}
    return next((outcome for outcome in Outcome if outcome in outcomes), Outcome.SKIPPED)


def has_own_run(history: Iterable[Check], effect_id: str) -> bool:
    return any(check.is_ours and check.external_id == effect_id for check in history)


def is_runner_trouble(annotations: Iterable[str]) -> bool:
    return any(map(_RUNNER_TROUBLE.search, annotations))


def _adds_news(run: WorkflowRun, history: Sequence[Check]) -> bool:
    if run.outcome in (Outcome.PENDING, Outcome.AWAITING_APPROVAL):
        return True
    return run.outcome in RED and not any(check.suite == run.suite for check in history)


def _meets(check: Check, need: RequiredCheck) -> bool:
    # A commit status does not say which App set it, so it cannot be told from another's.
    return check.name == need.name and (need.app_id is None or check.app_id in (None, need.app_id))
