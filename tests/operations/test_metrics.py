import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.domain.budget import Amount, Cap, Caps, accounts
from bot.domain.config import Budget
from bot.ledger import spending
from bot.ledger.database import Ledger
from bot.web.app import add_metrics, build_app
from bot.web.metrics import Metrics

TOKEN = "the-token-of-the-operator"


def samples(text):
    return {
        " ".join([each.name.removeprefix("jobcard_"), *each.labels.values()]): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }


@pytest.fixture
def scraper(aiohttp_client):
    async def of(ledger, metrics=None):
        app = build_app(ledger, "secret")
        add_metrics(app, ledger, metrics or Metrics(), TOKEN)
        client = await aiohttp_client(app)

        async def scrape(token=TOKEN):
            reply = await client.get("/metrics", headers={"Authorization": f"Bearer {token}"})
            return samples(await reply.text()) if reply.status == 200 else reply.status

        return scrape

    return of


async def test_any_process_reports_the_whole_ledger_in_a_fixed_set_of_series(
    world, scraper, open_ledger, new_database
):
    await world.start()
    scrape = await scraper(await open_ledger(new_database.urls[0]))
    empty = await scrape()
    assert await scrape("another") == 401

    world.faults.fail("POST", "*/pulls", status=502)
    await world.label_issue(world.process.worker)
    await world.label_issue(world.process.worker)
    await world.process.worker.step()
    await world.settle(world.process.worker)
    world.clock.now += 5
    world.number = 1
    (attempt,) = (await world.snapshot()).attempts
    charged = accounts(Caps(*[Cap(1)] * 3), Budget(), "w", 1, 1, 0)
    keys = [each.key for each in charged]
    async with world.ledger.transaction() as tx:
        await spending.balances(tx, charged)
        await spending.reserve(tx, "call", attempt, "house", keys, Amount(700, 250_000))
    seen = await scrape()

    assert seen.keys() == empty.keys()
    assert (seen["queue_depth"], seen["queue_oldest_seconds"]) == (1, 5)
    assert (seen["work eligible"], seen["work waiting"], seen["effects unknown"]) == (1, 0, 1)
    assert (seen["attempts_total accepted success"], seen["attempts_running"]) == (1, 0)
    assert (seen["spend_usd"], seen["spend_tokens"]) == (0.25, 700)


async def test_the_quota_is_the_lowest_until_it_refills_even_with_the_ledger_down(
    scraper, clock, tmp_path
):
    (tmp_path / "ledger.db").write_text("Not a database")
    metrics, ledger = Metrics(clock), Ledger(tmp_path / "ledger.db")
    scrape = await scraper(ledger, metrics)
    for left, seconds in ((4_000, 3_000), (12, 60), (13, 60)):
        numbers = {"resource": "core", "remaining": left, "reset": int(clock.now + seconds)}
        metrics.note_reply(200, {f"x-ratelimit-{k}": str(v) for k, v in numbers.items()})
    metrics.note_reply(None, {})

    seen = await scrape()
    assert (seen["github_quota_remaining core"], seen["ledger_up"]) == (12, 0)
    assert (seen["github_replies_total 2xx"], seen["github_replies_total none"]) == (3, 1)
    clock.now += 61
    assert (await scrape())["github_quota_remaining core"] == 4_000
    await ledger.close()
