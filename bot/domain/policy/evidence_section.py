"""Keeps Jobcard's part of a pull request's body up to date."""

from collections.abc import Sequence

from bot.domain.effects import CARD_SLOT, EditEvidence
from bot.domain.lifecycles import EffectState
from bot.domain.markers import evidence_marker
from bot.domain.observations import Check, PullRequest
from bot.domain.policy import card
from bot.domain.policy.plan import Plan
from bot.domain.wording import cards, pull_requests


def evidence_section(plan: Plan, commit: str, results: Sequence[Check] = ()) -> str:
    cost = cards.spend(card.facts(plan))
    return pull_requests.evidence_section(commit, plan.evidence_for(commit), results, cost)


def keep_evidence(
    plan: Plan, pull_request: PullRequest, commit: str, results: Sequence[Check]
) -> None:
    """A person who takes the markers out of the body has the last word on it."""
    section = evidence_section(plan, commit, results)
    request = EditEvidence(pull_request.number, section)
    editing, shown = plan.effect(request.kind, CARD_SLOT), evidence_marker(pull_request.body)
    if shown in (None, evidence_marker(section)) and not (editing and editing.is_in_flight):
        plan.withdraw(editing)
    elif editing and editing.request == request and editing.state is EffectState.COMMITTED:
        # Reads lag, and after that, an earlier edit must have landed late.
        if not plan.is_within_lag(editing.since):
            plan.want(request, CARD_SLOT, again=True)
    else:
        plan.want(request, CARD_SLOT, again=editing is None or editing.request != request)
