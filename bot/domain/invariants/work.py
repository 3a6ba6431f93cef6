"""Checks that work is neither lost, doubled nor left waiting unseen."""

from collections import Counter
from collections.abc import Iterator

from bot.domain.dossier import Dossier
from bot.domain.lifecycles import WorkState

ENDED = frozenset(state for state in WorkState if state.is_terminal)


def live_work_has_a_next_look(dossier: Dossier) -> Iterator[str]:
    for work in dossier.works:
        if work.is_live and dossier.due_at is None:
            yield f"round {work.round} is {work.state}, and nothing will look at it again"


def accepted_work_is_kept(dossier: Dossier) -> Iterator[str]:
    logged = {event.work_id for event in dossier.events("work")}
    for work_id in sorted(map(str, logged - {work.work_id for work in dossier.works})):
        yield f"work {work_id} is in the log and has no record"


def ended_work_stays_ended(dossier: Dossier) -> Iterator[str]:
    endings: dict[str | None, str] = {}
    for event in dossier.events("work"):
        if event.work_id in endings:
            yield f"work {event.work_id} was {endings[event.work_id]}, then became {event.state}"
        elif event.state in ENDED:
            endings[event.work_id] = event.state


def one_live_round(dossier: Dossier) -> Iterator[str]:
    for work in dossier.works[:-1]:
        if work.is_live:
            yield f"round {work.round} is still {work.state}, and a later round has begun"


def each_round_has_its_own_ask(dossier: Dossier) -> Iterator[str]:
    for ask, rounds in Counter(work.ask for work in dossier.works).items():
        if rounds > 1:
            yield f"{rounds} rounds answer the one ask {ask}"


def queued_work_can_be_claimed(dossier: Dossier) -> Iterator[str]:
    for work in dossier.works:
        if work.state is WorkState.ELIGIBLE and work.input_state_id not in dossier.manifests:
            yield f"round {work.round} is in line with no input state to start from"


def age_counts_from_the_last_move(dossier: Dossier) -> Iterator[str]:
    moved_at = {each.event.work_id: each.at for each in dossier.log if each.event.kind == "work"}
    for work in dossier.works:
        if work.since > moved_at.get(work.work_id, work.since):
            yield f"round {work.round} shows as younger than its last move"
