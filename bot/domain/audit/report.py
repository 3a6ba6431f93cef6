"""The whole audit of one issue."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain.audit import maps
from bot.domain.audit.maps import AuthorityMap, EffectKind, Facts, Line
from bot.domain.audit.unknowns import Unknown, unobservable_assumptions
from bot.domain.dossier import Dossier
from bot.domain.invariants import Violation, violations
from bot.domain.rules import Rules


@dataclass(frozen=True)
class Trial:
    """One fault, injected into a scratch copy of the issue's records."""

    fault: str
    contracts: tuple[str, ...]
    steps: list[str]
    events: list[Line]
    resulting_state: Facts
    # Each way in which the contracts did not hold.
    breaches: list[str]
    held: bool


@dataclass(frozen=True)
class FaultInjection:
    held: bool
    trials: Sequence[Trial]


@dataclass(frozen=True)
class Report:
    issue: str
    kind: str
    audited_at: str
    timeline: list[Line]
    identity_map: dict[str, list[Facts]]
    authority_map: AuthorityMap
    effect_contract: dict[str, EffectKind]
    fault_injection: FaultInjection
    unobservable_assumptions: list[Unknown]
    violations: list[Violation]


def compile_report(dossier: Dossier, rules: Rules, trials: Sequence[Trial]) -> Report:
    return Report(
        issue=dossier.name,
        kind=dossier.key.kind,
        audited_at=maps.moment(dossier.now),
        timeline=maps.timeline(dossier.log),
        identity_map=maps.identity_map(dossier),
        authority_map=maps.authority_map(dossier, rules.authority),
        effect_contract=maps.effect_contract(dossier, rules.effects),
        fault_injection=FaultInjection(all(trial.held for trial in trials), trials),
        unobservable_assumptions=unobservable_assumptions(dossier),
        violations=violations(dossier),
    )
