"""What CI says about one commit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.domain.observations import Check, CheckOutcome, RequiredCheck


@dataclass(frozen=True)
class CiVerdict:
    # missing: a required check has not reported. silent: nothing ran, which is not green.
    outcome: Literal["passed", "failed", "pending", "inconclusive", "missing", "silent"]
    names: tuple[str, ...] = ()


def judge_checks(
    commit: str, checks: Sequence[Check], required: Sequence[RequiredCheck] | None
) -> CiVerdict:
    """Judge by the required checks, or by all that report when `required` is None."""
    checks = [check for check in checks if check.commit == commit and not check.is_ours]
    # Of two runs of one workflow on a commit, GitHub is often told to cancel the first.
    passes = {(check.name, check.app_id) for check in checks if check.outcome == "passed"}
    checks = [c for c in checks if c.outcome != "inconclusive" or (c.name, c.app_id) not in passes]
    missing: list[str] = []
    if required is not None:
        checks = [check for check in checks if any(_meets(check, need) for need in required)]
        missing = [need.name for need in required if not any(_meets(c, need) for c in checks)]

    def named(outcome: CheckOutcome) -> tuple[str, ...]:
        return tuple(sorted({check.name for check in checks if check.outcome == outcome}))

    if failed := named("failed"):
        return CiVerdict("failed", failed)
    if pending := named("pending"):
        return CiVerdict("pending", (*pending, *missing))
    if inconclusive := named("inconclusive"):
        return CiVerdict("inconclusive", inconclusive)
    if missing:
        return CiVerdict("missing", tuple(missing))
    return CiVerdict("passed", passed) if (passed := named("passed")) else CiVerdict("silent")


def _meets(check: Check, need: RequiredCheck) -> bool:
    # A commit status does not say which App set it, so it cannot be told from another's.
    return check.name == need.name and (need.app_id is None or check.app_id in (None, need.app_id))
