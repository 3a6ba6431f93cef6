"""Checks that the log accounts for every record, and that every name can be derived again."""

from collections.abc import Iterator
from itertools import pairwise

from bot.domain import identities, kinds
from bot.domain.dossier import Dossier
from bot.domain.effects import DeleteBranch, OpenPullRequest, Push
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.policy.plan import SCHEDULER
from bot.domain.records import Event, Work

# The reasons that `authority.yaml` gives, which only what GitHub shows can justify.
RULED_REASONS = frozenset(
    {
        Reason.MERGED,
        Reason.DECLINED,
        Reason.KEPT_AS_DRAFT,
        Reason.UNLABELLED,
        Reason.ISSUE_CLOSED,
        Reason.ISSUE_GONE,
        Reason.ISSUE_HIDDEN,
        Reason.BRANCH_DELETED,
        Reason.FOREIGN_COMMIT,
        Reason.TAKEN_OVER,
        Reason.ARCHIVED,
        Reason.NO_ACCESS,
    }
)
_BY_AN_ATTEMPT = ("work_id", "epoch", "attempt_id", "input_state_id")
_MUST_NAME = {
    "work": ("work_id", "epoch", "detail"),
    "ruling": ("work_id", "epoch", "detail"),
    "approval": (*_BY_AN_ATTEMPT, "detail"),
    "attempt": _BY_AN_ATTEMPT,
    "verification": (*_BY_AN_ATTEMPT, "detail"),
    # A reply to a command can come before any work.
    "effect": ("effect_id", "detail"),
    "refusal": ("detail",),
}
_ANSWERED = (EffectState.COMMITTED, EffectState.REFUSED, EffectState.UNKNOWN)


def _reason(moved: Event) -> str:
    return moved.detail.partition(":")[0]


def _branch_of(work: Work, number: int) -> str:
    # A fix has no branch when it was asked for on a pull request.
    has_none = (
        not work.branch if work.kind == kinds.FIX else not kinds.opens_pull_request(work.kind)
    )
    return "" if has_none else identities.branch_name(work.work_id, number)


def names_equal_their_derivation(dossier: Dossier) -> Iterator[str]:
    number = dossier.key.number
    pairs = [
        *((w.branch, _branch_of(w, number)) for w in dossier.works),
        *(
            (e.request.branch, identities.branch_name(e.work_id, number))
            for e in dossier.effects
            if isinstance(e.request, Push | OpenPullRequest | DeleteBranch)
        ),
        *((stored, manifest.input_state_id) for stored, manifest in dossier.manifests.items()),
        *(
            (a.attempt_id, identities.attempt_id(a.work_id, a.number, a.executor))
            for a in dossier.attempts
        ),
        *(
            (v.verification_id, identities.verification_id(v.attempt_id, v.verifier))
            for v in dossier.verifications
        ),
        *((e.effect_id, identities.effect_id(e.work_id, e.kind, e.slot)) for e in dossier.effects),
    ]
    for stored, derived in pairs:
        if stored != derived:
            yield f"{stored or 'nothing'} is stored where its record gives {derived or 'nothing'}"


def deferring_to_github_is_on_record(dossier: Dossier) -> Iterator[str]:
    for before, event in pairwise(dossier.events("ruling", "work", "effect")):
        is_ruled = event.kind == "work" and _reason(event) in RULED_REASONS
        is_confirmed = (event.kind, event.actor, event.state) == ("effect", SCHEDULER, "committed")
        if (is_ruled or is_confirmed) and before.kind != "ruling":
            yield f"{event.kind} became {event.state} ({event.detail}) with no ruling"


def records_match_the_log(dossier: Dossier) -> Iterator[str]:
    moves = {e.work_id: f"{_reason(e)} in epoch {e.epoch}" for e in dossier.events("work")}
    steps = {e.attempt_id: e.state for e in dossier.events("attempt")}
    sends = {e.effect_id: e.state for e in dossier.events("effect")}
    verdicts = {(e.attempt_id, e.detail): e.state for e in dossier.events("verification")}
    compared = [
        *(
            (f"round {w.round}", f"{w.reason} in epoch {w.epoch}", moves.get(w.work_id))
            for w in dossier.works
        ),
        *((f"attempt {a.attempt_id}", a.state, steps.get(a.attempt_id)) for a in dossier.attempts),
        *((f"{e.kind} {e.effect_id}", e.state, sends.get(e.effect_id)) for e in dossier.effects),
        *(
            (
                f"verification {v.verification_id}",
                v.verdict,
                verdicts.get((v.attempt_id, f"{v.verifier} on {v.artifact_version}")),
            )
            for v in dossier.verifications
        ),
    ]
    for name, recorded, logged in compared:
        if recorded != logged:
            yield f"{name} is {recorded}, and the log says {logged or 'nothing'}"


def events_name_their_cause(dossier: Dossier) -> Iterator[str]:
    for line, logged in enumerate(dossier.log, 1):
        event = logged.event
        needed = ("actor", "state", *_MUST_NAME.get(event.kind, ()))
        missing = [name for name in needed if getattr(event, name) in (None, "")]
        if event.kind == "effect" and event.state in _ANSWERED and ": " not in event.detail:
            missing.append("the reply")
        if missing:
            yield f"line {line} of the log ({event.kind}) lacks {', '.join(missing)}"
