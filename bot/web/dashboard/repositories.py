"""The repositories, and pausing them."""

from aiohttp import web

from bot.ledger import switches
from bot.ledger.boards import repositories
from bot.ledger.switches import WHOLE_APP, Pause
from bot.web.dashboard.surroundings import permitted, surroundings
from bot.web.dashboard.visits import RefusalError, Visit, as_json, local_path, redirect

_PAGE_ROWS = 100
_LOGGED_PAUSES = 10


async def listing(visit: Visit) -> web.Response:
    skipped = visit.skipped
    async with visit.site.ledger.reading() as tx:
        around = await surroundings(tx, visit)
        found = await repositories.page(tx, around.scope, skipped, _PAGE_ROWS + 1)
        names = {each.repository_id: each.full_name for each in found[:_PAGE_ROWS]}
        log = await repositories.pause_log(tx, [WHOLE_APP, *names], _LOGGED_PAUSES)
    following = skipped + _PAGE_ROWS if len(found) > _PAGE_ROWS else None
    if visit.is_for_api:
        listed = [
            {"repository_id": id_, "repository": name, "pause": _describe(around.pauses.get(id_))}
            for id_, name in names.items()
        ]
        whole = _describe(around.pauses.get(WHOLE_APP))
        return as_json({"pause": whole, "repositories": listed, "next": following})
    return visit.page(
        "repositories.html", around=around, names=names, log=log, following=following, now=tx.now
    )


async def switch(visit: Visit) -> web.Response:
    viewer, route = visit.viewer, visit.request.match_info
    is_pausing = route["switch"] == "pause"
    async with visit.site.ledger.transaction() as tx:
        if "repository_id" in route:
            target = (await permitted(tx, visit, int(route["repository_id"]))).repository_id
        elif viewer.is_operator:
            target = WHOLE_APP
        else:
            raise RefusalError(403, "Only the operator can pause or resume the whole App.")
        if is_pausing:
            await switches.pause(tx, viewer.name, target)
        elif not await switches.resume(tx, target, viewer.name):
            raise RefusalError(403, "The operator paused this, and only the operator resumes it.")
    if visit.is_for_api:
        return as_json({"paused": is_pausing})
    return redirect(local_path(visit.fields.get("next")))


def _describe(pause: Pause | None) -> dict[str, object] | None:
    return {"actor": pause.actor, "since": pause.since} if pause else None
