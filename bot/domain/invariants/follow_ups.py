"""Checks that what Jobcard does unasked has a cause, and an end."""

from collections import defaultdict
from collections.abc import Iterator

from bot.domain.dossier import Dossier
from bot.domain.effects import Push, Rerun
from bot.domain.inputs import Purpose
from bot.domain.lifecycles import EffectState
from bot.domain.observations import Outcome
from bot.domain.policy.moving_base import MAX_REPLAYS


def _pushes(dossier: Dossier) -> dict[str | None, EffectState]:
    return {e.request.commit: e.state for e in dossier.effects if isinstance(e.request, Push)}


def only_a_failed_check_starts_a_repair(dossier: Dossier) -> Iterator[str]:
    failed = {event.detail for event in dossier.events("ci") if event.state == Outcome.FAILED}
    for manifest in dossier.manifests.values():
        # One that was carried on to a later commit still answers the failure of the earlier.
        is_fresh = manifest.purpose is Purpose.REPAIR and not manifest.replays
        if is_fresh and manifest.commit not in failed:
            yield f"{manifest.commit} is repaired, and CI is not on record as failing on it"


def repairs_stay_within_the_budget(dossier: Dossier) -> Iterator[str]:
    pushes = _pushes(dossier)
    allowed: dict[str, int] = defaultdict(int)
    repairs: dict[str, set[str | None]] = defaultdict(set)
    for attempt in dossier.attempts:
        manifest, ask = dossier.manifests[attempt.input_state_id], attempt.ask
        # The configuration may change on the way. The change itself took the first attempt.
        allowed[ask] = max(allowed[ask], manifest.config.budget.attempts - 1)
        is_repair = manifest.purpose is Purpose.REPAIR and not manifest.merges
        if is_repair and pushes.get(attempt.artifact_version) is EffectState.COMMITTED:
            repairs[ask].add(attempt.artifact_version)
    for ask, commits in repairs.items():
        if len(commits) > allowed[ask]:
            yield f"{len(commits)} repairs were pushed for {ask}, which allows {allowed[ask]}"


def replays_are_bounded(dossier: Dossier) -> Iterator[str]:
    pushes = _pushes(dossier)
    replays: dict[str | None, int] = {}
    for attempt in dossier.attempts:
        manifest = dossier.manifests[attempt.input_state_id]
        if not manifest.carries or manifest.builds_on_branch:
            replays[attempt.artifact_version] = 0
            continue
        source = manifest.carries.source
        count = replays[attempt.artifact_version] = replays.get(source, -1) + 1
        # A change whose push GitHub refused has no other way forward.
        if count > MAX_REPLAYS and source not in pushes:
            yield f"attempt {attempt.attempt_id} is replay {count} of one change"


def reruns_are_bounded(dossier: Dossier) -> Iterator[str]:
    allowed = max((each.config.checks.reruns for each in dossier.manifests.values()), default=0)
    for effect in dossier.effects:
        if isinstance(rerun := effect.request, Rerun) and rerun.attempt > allowed:
            yield f"run {rerun.run_id} got re-run {rerun.attempt}, and {allowed} are allowed"
