"""The overview, and the lists that it is made of."""

import re
from dataclasses import dataclass

from aiohttp import web

from bot.domain.lifecycles import Reason, WorkState
from bot.domain.wording.reasons import wording_for
from bot.ledger.boards import work_items
from bot.ledger.boards.work_items import Cursor, Item, Scope
from bot.ledger.database import Transaction
from bot.web.dashboard.surroundings import surroundings
from bot.web.dashboard.visits import RefusalError, Visit, as_json
from bot.web.dashboard.words import needs_a_person

_OVERVIEW_ROWS = 8
_PAGE_ROWS = 50
_CURSOR = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,20})?)-([0-9a-f]{1,64})")


def _list_for(reason: Reason) -> str:
    if reason.state.is_terminal:
        return "ended"
    if needs_a_person(reason):
        return "attention"
    return "queue" if reason.state in (WorkState.ACCEPTED, WorkState.ELIGIBLE) else "progress"


@dataclass(frozen=True)
class WorkList:
    name: str
    title: str
    if_empty: str

    @property
    def reasons(self) -> list[Reason]:
        return [reason for reason in Reason if _list_for(reason) == self.name]


LISTS = {
    each.name: each
    for each in (
        WorkList("attention", "Needs a person", "Nothing is waiting for you."),
        WorkList("queue", "Queue", "Nothing is in line."),
        WorkList("progress", "In progress", "Nothing is under way."),
        WorkList("ended", "Ended", "Nothing has ended yet."),
    )
}


@dataclass(frozen=True)
class Listing:
    of: WorkList
    items: list[Item]
    # None for ended work, which only grows.
    count: int | None
    next_cursor: str | None


async def overview(visit: Visit) -> web.Response:
    async with visit.site.ledger.reading() as tx:
        around = await surroundings(tx, visit)
        listings = [
            await _read(tx, around.scope, each, None, _OVERVIEW_ROWS) for each in LISTS.values()
        ]
        places = await work_items.places(tx, (item for each in listings for item in each.items))
    return visit.page("overview.html", around=around, listings=listings, places=places, now=tx.now)


async def one_list(visit: Visit) -> web.Response:
    async with visit.site.ledger.reading() as tx:
        around = await surroundings(tx, visit)
        listing = await _read(tx, around.scope, _asked_list(visit), _cursor(visit), _PAGE_ROWS)
        places = await work_items.places(tx, listing.items)
    if visit.is_for_api:
        items = [describe(item, places, tx.now) for item in listing.items]
        return as_json({"work": items, "next": listing.next_cursor})
    return visit.page(
        "list.html", around=around, lists=LISTS, listing=listing, places=places, now=tx.now
    )


def describe(item: Item, places: dict[str, int], now: float) -> dict[str, object]:
    work, wording = item.work, wording_for(item.work.reason, item.work.kind)
    return {
        "work_id": work.work_id,
        "repository": item.repository,
        "repository_id": item.key.repository_id,
        "issue": item.key.number,
        "title": item.title,
        "kind": work.kind,
        "round": work.round,
        "state": work.state,
        "reason": work.reason,
        "headline": wording.headline,
        "next": wording.owner.lower(),
        "age_seconds": round(now - work.since),
        "place": places.get(work.work_id),
        "epoch": work.epoch,
        "branch": work.branch if work.head else None,
        "head_sha": work.head,
        "pull_request": work.pull_request,
    }


async def _read(
    tx: Transaction, scope: Scope, of: WorkList, after: Cursor | None, size: int
) -> Listing:
    items = await work_items.page(tx, scope, of.reasons, after, size + 1)
    count = None if of.name == "ended" else await work_items.count(tx, scope, of.reasons)
    last = items[size - 1].work if len(items) > size else None
    return Listing(of, items[:size], count, f"{last.since!r}-{last.work_id}" if last else None)


def _asked_list(visit: Visit) -> WorkList:
    if (name := visit.request.query.get("list", "attention")) not in LISTS:
        raise RefusalError(400, f"“list” must be one of {', '.join(LISTS)}.")
    return LISTS[name]


def _cursor(visit: Visit) -> Cursor | None:
    if (text := visit.request.query.get("after")) is None:
        return None
    if not (match := _CURSOR.fullmatch(text)):
        raise RefusalError(400, "“after” must be the “next” of an earlier page.")
    return float(match[1]), match[2]
