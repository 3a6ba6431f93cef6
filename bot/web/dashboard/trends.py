"""The page of plots."""

from aiohttp import web

from bot.domain.seconds import DAY
from bot.ledger.boards.trends import totals
from bot.web.dashboard import plots
from bot.web.dashboard.figures import Figures, by_day
from bot.web.dashboard.surroundings import surroundings
from bot.web.dashboard.visits import RefusalError, Visit, as_json

PERIODS = (7, 30, 90)


async def trends(visit: Visit) -> web.Response:
    period = visit.number("days")
    if (period := 30 if period is None else period) not in PERIODS:
        raise RefusalError(400, f"“days” must be one of {', '.join(map(str, PERIODS))}.")
    async with visit.site.ledger.reading() as tx:
        around, today = await surroundings(tx, visit), int(tx.now // DAY)
        span = range(today + 1 - period, today + 1)
        found = await totals(tx, around.scope, span)
    whole, days = Figures(found), by_day(found, span)
    if visit.is_for_api:
        daily = [{"day": day.isoformat(), **_describe(each)} for day, each in days.items()]
        return as_json({**_describe(whole), "days": daily})
    return visit.page(
        "trends.html",
        around=around,
        periods=PERIODS,
        period=period,
        plots=plots.draw(whole, days),
    )


def _describe(figures: Figures) -> dict[str, object]:
    return {
        "outcomes": figures.outcomes,
        "pull_requests": figures.pull_requests,
        "seconds_to_pull_request": figures.seconds_to_pull_request,
        "commits": figures.commits,
        "flake_rate": figures.flake_rate,
        "merged": figures.merged,
        "micro_usd_per_merge": figures.micro_usd_per_merge,
    }
