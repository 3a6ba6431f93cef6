"""Commands given on the dashboard. They go the way of a comment's: policy judges them."""

import re
from dataclasses import dataclass

from aiohttp import web

from bot.domain.records import IssueKey
from bot.ledger import issues, works
from bot.ledger.boards import work_items
from bot.ledger.database import Transaction
from bot.web.dashboard.case import asked_item
from bot.web.dashboard.visits import RefusalError, Visit, as_json, not_found, redirect

_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_ORDER = re.compile(r"order-[0-9]{1,9}")


@dataclass(frozen=True)
class Progress:
    order: str
    # None until the scheduler has looked at the issue.
    outcome: str | None


async def give(visit: Visit) -> web.Response:
    command = visit.request.match_info["command"]
    async with visit.site.ledger.transaction() as tx:
        item = await asked_item(tx, visit)
        sha = visit.fields.get("sha", "") if command == "approve" else ""
        if command == "approve" and not _SHA.fullmatch(sha):
            raise RefusalError(400, "“sha” must be the whole id of the commit that you have read.")
        # An order is for an issue's latest round, and this page may show an earlier one.
        await issues.lock(tx, item.key)
        latest = await works.latest(tx, item.key)
        if latest is None or latest.work_id != item.work.work_id:
            raise RefusalError(409, "Nothing was done: a later round has taken this work's place.")
        order = await issues.give_order(tx, item.key, command, sha, visit.viewer.name)
    if visit.is_for_api:
        return as_json(vars(Progress(order, None)), 202)
    return redirect(f"/work/{item.work.work_id}?order={order}")


async def progress(visit: Visit) -> web.Response:
    order = visit.request.match_info["order"]
    async with visit.site.ledger.reading() as tx:
        found = await _find(tx, (await asked_item(tx, visit)).key, order)
    if found is None:
        raise not_found()
    return as_json(vars(found))


async def asked_about(tx: Transaction, visit: Visit, key: IssueKey) -> Progress | None:
    return await _find(tx, key, visit.request.query.get("order", ""))


async def _find(tx: Transaction, key: IssueKey, order: str) -> Progress | None:
    if not _ORDER.fullmatch(order) or not await work_items.has_order(tx, key, order):
        return None
    return Progress(order, await issues.outcome_of(tx, key, order))
