"""The contracts I1 to I11 as checks on the ledger. Each holds between any two transactions.

The checks restate the rules and call none of the policy, so a fault there cannot hide itself.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bot.domain.dossier import Dossier
from bot.domain.invariants import (
    attribution,
    effects,
    evidence,
    follow_ups,
    ownership,
    stages,
    work,
)

Finder = Callable[[Dossier], Iterator[str]]


@dataclass(frozen=True)
class Check:
    contract: str
    find: Finder


@dataclass(frozen=True)
class Violation:
    contract: str
    check: str
    message: str

    def __str__(self) -> str:
        return f"{self.contract} {self.check}: {self.message}"


_BY_CONTRACT: dict[str, tuple[Finder, ...]] = {
    "I1": (
        work.live_work_has_a_next_look,
        work.accepted_work_is_kept,
        work.ended_work_stays_ended,
        follow_ups.repairs_stay_within_the_budget,
        follow_ups.replays_are_bounded,
        follow_ups.reruns_are_bounded,
    ),
    "I2": (
        ownership.epochs_never_fall,
        ownership.epoch_rises_with_a_new_owner_or_cancellation,
        ownership.no_write_under_an_old_epoch,
        effects.only_its_sender_answers_a_send,
        effects.ended_work_publishes_nothing,
    ),
    "I3": (
        ownership.only_the_holder_is_live,
        ownership.no_write_by_a_replaced_attempt,
    ),
    "I4": (
        work.one_live_round,
        work.each_round_has_its_own_ask,
        ownership.retries_continue_the_work,
        attribution.names_equal_their_derivation,
    ),
    "I5": (
        effects.effect_paths_are_legal,
        effects.doubt_ends_only_by_a_look_up,
        effects.committed_effects_are_not_repeated,
        effects.open_effects_are_due,
    ),
    "I6": (
        attribution.deferring_to_github_is_on_record,
        effects.pushes_only_extend_the_branch,
        effects.only_merged_branches_are_deleted,
    ),
    "I7": (
        evidence.verdicts_name_what_their_attempt_made,
        evidence.artifacts_have_the_parents_that_their_inputs_name,
        evidence.success_rests_on_passing_verdicts,
        evidence.only_accepted_artifacts_are_published,
        evidence.pushes_have_their_approval,
        stages.each_stage_gives_only_its_own_result,
        stages.no_stage_is_skipped_on_the_way_to_a_push,
        stages.reviews_and_labels_rest_on_an_answer,
    ),
    "I8": (
        evidence.only_a_failing_verdict_blames_the_code,
        evidence.only_rejections_exhaust_the_budget,
        follow_ups.only_a_failed_check_starts_a_repair,
    ),
    "I9": (
        work.queued_work_can_be_claimed,
        work.age_counts_from_the_last_move,
    ),
    "I10": (
        ownership.only_live_attempts_have_a_lease,
        evidence.candidates_are_stored,
        evidence.a_stored_candidate_is_not_paid_for_twice,
        stages.finished_stages_are_not_repeated,
    ),
    "I11": (
        attribution.records_match_the_log,
        attribution.events_name_their_cause,
    ),
}

CHECKS: dict[str, Check] = {
    find.__name__: Check(contract, find)
    for contract, finders in _BY_CONTRACT.items()
    for find in finders
}


def violations(dossier: Dossier) -> list[Violation]:
    return [
        Violation(check.contract, name, message)
        for name, check in CHECKS.items()
        for message in check.find(dossier)
    ]
