"""Checks that only the current attempt, in the current epoch, ever wrote."""

from collections.abc import Iterator
from itertools import pairwise

from bot.domain.dossier import Dossier
from bot.domain.lifecycles import AttemptState, Reason, WorkState

_LIVE = frozenset(state for state in AttemptState if state.is_live)


def epochs_never_fall(dossier: Dossier) -> Iterator[str]:
    for work in dossier.works:
        logged = [e.epoch or 0 for e in dossier.events("work") if e.work_id == work.work_id]
        for before, after in pairwise([*logged, work.epoch]):
            if after < before:
                yield f"the epoch of round {work.round} fell from {before} to {after}"


def epoch_rises_with_a_new_owner_or_cancellation(dossier: Dossier) -> Iterator[str]:
    for work in dossier.works:
        made = dossier.attempts_at(work)
        for before, after in pairwise(made):
            if after.executor != before.executor and after.epoch <= before.epoch:
                yield f"{after.executor} took over from {before.executor} in epoch {after.epoch}"
        if work.state is WorkState.CANCELLED and made and work.epoch <= made[-1].epoch:
            yield f"round {work.round} was cancelled and kept epoch {work.epoch}"


def no_write_under_an_old_epoch(dossier: Dossier) -> Iterator[str]:
    epochs: dict[str | None, int | None] = {}
    for event in dossier.events("work", "attempt", "verification"):
        if event.kind == "work":
            epochs[event.work_id] = event.epoch
        elif event.epoch != (current := epochs.get(event.work_id)):
            yield f"{event.actor} wrote {event.state} under epoch {event.epoch}, in epoch {current}"


def no_write_by_a_replaced_attempt(dossier: Dossier) -> Iterator[str]:
    holder = None
    for event in dossier.events("attempt", "verification"):
        if event.state == AttemptState.CREATED:
            if holder:
                yield f"attempt {event.attempt_id} began while {holder} held the work"
            holder = event.attempt_id
        elif event.attempt_id != holder:
            yield f"attempt {event.attempt_id} wrote {event.state} when it did not hold the work"
        elif event.kind == "attempt" and event.state not in _LIVE:
            holder = None


def only_the_holder_is_live(dossier: Dossier) -> Iterator[str]:
    for work in dossier.works:
        is_running = work.reason in (Reason.WORKING, Reason.VERIFYING)
        for attempt in dossier.attempts_at(work):
            passes_fence = (work.attempt_id, work.epoch) == (attempt.attempt_id, attempt.epoch)
            if attempt.state.is_live and not (passes_fence and is_running):
                yield f"attempt {attempt.attempt_id} is {attempt.state} and does not hold the work"
            elif passes_fence and not attempt.state.is_live:
                yield f"attempt {attempt.attempt_id} is {attempt.state} and could still write"


def retries_continue_the_work(dossier: Dossier) -> Iterator[str]:
    for work in dossier.works:
        made = dossier.attempts_at(work)
        numbers = [attempt.number for attempt in made]
        if numbers != list(range(1, len(made) + 1)):
            yield f"the attempts of round {work.round} are numbered {numbers}"
        for before, after in pairwise(made):
            if after.executor == before.executor and after.epoch != before.epoch:
                yield f"a plain retry by {after.executor} changed the epoch to {after.epoch}"


def only_live_attempts_have_a_lease(dossier: Dossier) -> Iterator[str]:
    for attempt in dossier.attempts:
        if attempt.state.is_live != (attempt.attempt_id in dossier.leases):
            lease = "no lease to expire" if attempt.state.is_live else "a lease still"
            yield f"attempt {attempt.attempt_id} is {attempt.state} and has {lease}"
