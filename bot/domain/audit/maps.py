"""An issue's records, arranged by time, by identity, by who is right, and by kind of effect."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from bot.domain.dossier import Dossier, Logged
from bot.domain.lifecycles import EffectState
from bot.domain.policy.attempts import attempts_used
from bot.domain.rules import Authority, EffectRule

Facts = dict[str, object]


@dataclass(frozen=True)
class Line:
    """An event, with its time as people write it."""

    at: str
    kind: str
    actor: str
    state: str
    work_id: str | None
    attempt_id: str | None
    input_state_id: str | None
    epoch: int | None
    effect_id: str | None
    detail: str


@dataclass(frozen=True)
class FactOwner:
    authority: str
    # What the ledger has on the fact. Where GitHub is the authority, it is only a copy.
    recorded: str
    rulings: list[str]


@dataclass(frozen=True)
class AuthorityMap:
    facts: dict[str, FactOwner]
    # The one attempt whose writes pass the fence now.
    may_write: str | None
    refused_writes: list[Line]


@dataclass(frozen=True)
class EffectKind(EffectRule):
    effects: list[Facts]


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def timeline(log: Iterable[Logged]) -> list[Line]:
    return [Line(moment(each.at), **asdict(each.event)) for each in log]


def _pick(record: object, *names: str) -> Facts:
    return {name: getattr(record, name) for name in names}


def identity_map(dossier: Dossier) -> dict[str, list[Facts]]:
    """Every value that each identity has had, and the records that it ties together."""
    return {
        "work_id": [
            {
                "value": work.work_id,
                **_pick(work, "round", "state", "reason", "asked_by", "branch", "pull_request"),
            }
            for work in dossier.works
        ],
        "input_state_id": [
            {
                "value": stored,
                **_pick(manifest, "repository_id", "purpose", "commit", "needs_approval"),
                **_pick(manifest, "adopts", "merges", "reviews"),
                "carries": manifest.carries.source if manifest.carries else None,
                "stages": " ".join(stage.name for stage in manifest.stages),
                "context": " ".join(f"{c.full_name}@{c.commit}" for c in manifest.context),
                "title": manifest.task.title,
            }
            for stored, manifest in dossier.manifests.items()
        ],
        "ownership_epoch": _epochs(dossier),
        "attempt_id": [
            {
                "value": attempt.attempt_id,
                **_pick(attempt, "work_id", "number", "epoch", "agent", "state", "cause"),
                **_pick(attempt, "stage", "input_state_id", "artifact_version"),
            }
            for attempt in dossier.attempts
        ],
        "artifact_version": [
            {"value": artifact.commit, **_pick(artifact, "work_id", "tree", "base", "merged")}
            for artifact in dossier.artifacts
        ],
        "verification_id": [
            {
                "value": each.verification_id,
                **_pick(each, "verifier", "verifier_version", "environment", "verdict"),
                **_pick(each, "attempt_id", "artifact_version", "input_state_id"),
            }
            for each in dossier.verifications
        ],
        "effect_id": [
            {"value": effect.effect_id, **_pick(effect, "work_id", "kind", "slot")}
            for effect in dossier.effects
        ],
    }


def _epochs(dossier: Dossier) -> list[Facts]:
    epochs: list[Facts] = []
    for work in dossier.works:
        owners: dict[int, str | None] = {a.epoch: a.executor for a in dossier.attempts_at(work)}
        # Work that is unclaimed or cancelled is in an epoch that nobody owns.
        owners.setdefault(work.epoch, None)
        epochs += [
            {"value": epoch, "work_id": work.work_id, "executor": executor}
            for epoch, executor in owners.items()
        ]
    return epochs


def authority_map(dossier: Dossier, authority: Authority) -> AuthorityMap:
    recorded = _recorded(dossier)
    applied: dict[str, list[str]] = {}
    for line in timeline(each for each in dossier.log if each.event.kind == "ruling"):
        # An older release may have logged a ruling that this one has no more.
        if ruling := authority.rulings.get(line.state):
            applied.setdefault(ruling.fact, []).append(f"{line.at} {line.state}: {ruling.when}")
    return AuthorityMap(
        facts={
            fact: FactOwner(owner, recorded.get(fact, ""), applied.get(fact, []))
            for fact, owner in authority.facts.items()
        },
        may_write=next((each.attempt_id for each in dossier.attempts if each.state.is_live), None),
        refused_writes=timeline(each for each in dossier.log if each.event.kind == "refusal"),
    )


def _recorded(dossier: Dossier) -> dict[str, str]:
    work = dossier.works[-1]
    used = attempts_used(work, dossier.attempts_at(work))
    manifest = dossier.manifests.get(work.input_state_id or "")
    allowed = manifest.config.budget.attempts if manifest else None
    committed = [each.kind for each in dossier.effects if each.state is EffectState.COMMITTED]
    return {
        "refs": f"{work.branch} at {work.head}" if work.head else "",
        "pull_requests": f"#{work.pull_request}" if work.pull_request else "",
        "labels": work.label,
        "permissions": f"{work.asked_by} was allowed to ask",
        "issues": dossier.name,
        "repositories": f"default branch {work.base_branch}" if work.base_branch else "",
        "what_was_published": _tally(committed),
        "ownership": f"epoch {work.epoch}, last taken by {work.executor or 'nobody'}",
        "attempts": _tally(each.state for each in dossier.attempts),
        "budgets": f"{used} rejected of the {allowed} attempts configured" if allowed else "",
        "intents": _tally(each.state for each in dossier.effects),
        "verifications": _tally(each.verdict for each in dossier.verifications),
    }


def _tally(names: Iterable[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(names).items())


def effect_contract(dossier: Dossier, rules: Mapping[str, EffectRule]) -> dict[str, EffectKind]:
    """The rule for each kind of effect, beside what became of this issue's effects of that kind."""
    contract = {kind: EffectKind(**asdict(rule), effects=[]) for kind, rule in rules.items()}
    for effect, path in dossier.effect_events():
        states = Counter(event.state for event in path)
        contract[effect.kind].effects.append(
            {
                **_pick(effect, "effect_id", "state", "reply", "remote_id"),
                "sends": states[EffectState.SENDING],
                "doubts": states[EffectState.UNKNOWN],
            }
        )
    return contract
