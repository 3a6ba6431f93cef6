"""The page of plots."""

from datetime import UTC, datetime, time, timedelta

from aiohttp import web

from bot.ledger import boards_trends
from bot.web.dashboard import plots
from bot.web.dashboard.figures import OUTCOMES, Figures, day_of, tally
from bot.web.dashboard.surroundings import surroundings
from bot.web.dashboard.visits import RefusalError, Visit, as_json

PERIODS = (7, 30, 90)
MOST_RECORDS = 5_000


async def trends(visit: Visit) -> web.Response:
    period = visit.number("days")
    if (period := 30 if period is None else period) not in PERIODS:
        raise RefusalError(400, f"“days” must be one of {', '.join(map(str, PERIODS))}.")
    async with visit.site.ledger.reading() as tx:
        around, today = await surroundings(tx, visit), day_of(tx.now)
        first = today - timedelta(period - 1)
        start = datetime.combine(first, time(), UTC).timestamp()
        moved = await boards_trends.moved(tx, around.scope, start, MOST_RECORDS)
        judged = await boards_trends.judged(tx, around.scope, start, MOST_RECORDS)
    # Where the limit was reached, the day that it fell in is short of records, so it is left out.
    times = ([each.since for each in moved], [each.at for each in judged])
    cuts = [day_of(min(each)) + timedelta(1) for each in times if len(each) == MOST_RECORDS]
    whole, days = tally(min(max([first, *cuts]), today), today, moved, judged)
    if visit.is_for_api:
        daily = [{"day": day.isoformat(), **_describe(each)} for day, each in days.items()]
        return as_json({**_describe(whole), "is_cut": bool(cuts), "days": daily})
    return visit.page(
        "trends.html",
        around=around,
        periods=PERIODS,
        period=period,
        limit=MOST_RECORDS if cuts else None,
        plots=plots.draw(whole, days),
    )


def _describe(figures: Figures) -> dict[str, object]:
    return {
        "outcomes": {state: figures.outcomes[state] for state in OUTCOMES},
        "pull_requests": len(figures.waits),
        "seconds_to_pull_request": figures.seconds_to_pull_request,
        "commits": figures.commits,
        "flake_rate": figures.flake_rate,
        "merged": figures.merged,
        "micro_usd_per_merge": figures.micro_usd_per_merge,
    }
