from contextlib import asynccontextmanager
from datetime import UTC, datetime

import pytest
from pydantic import SecretStr

from bot.cli.wiring import make_rules
from bot.domain.budget import LEAST_OUTPUT_TOKENS
from bot.domain.policy.decide import decide_unseen
from bot.domain.seconds import DAY
from bot.domain.usage import Call, Usage
from bot.ledger import snapshots, spending
from bot.ledger.boards.trends import totals
from bot.ledger.database import LedgerUnavailableError
from bot.ports import CallRefusedError
from bot.services.meter import LedgerMeter
from bot.web.dashboard.figures import Figures
from lab.model import ScriptedModel
from tests.support.world import CONFIG, FIXES

# Each answer has 4,000 tokens, which at this price cost 4 cents.
PRICES = "house=1/10"
CALLER = """
import json, os, urllib.request
body = {"model": "house", "max_tokens": 4000, "messages": [{"role": "user", "content": "Hi"}]}
headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "content-type": "application/json"}
url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).read()
"""
CALL = "python3 call.py 2>/dev/null"
LOOPS = f"for i in $(seq 20); do {CALL} || exit; done"
A_CALL = Call("anthropic", "house", 1_000, 4_000)


@pytest.fixture
async def model():
    async with ScriptedModel(output_tokens=4_000) as model:
        yield model


async def start(world, model, agent, budget="{}", **settings):
    settings = {"model_prices": PRICES, "model_key": SecretStr(model.key), **settings}
    config = f"{CONFIG}budget: {budget}"
    await world.start(config, agent, {"call.py": CALLER}, model_url=model.url, **settings)


async def start_metered_attempt(world, model):
    await start(world, model, FIXES)
    worker = world.process.worker
    await world.label_issue(worker)
    shop, held = worker._shop, await worker.claim()
    return worker, held, LedgerMeter(world.ledger, held, shop.caps, shop.prices, worker._lease)


def billed_usd(model):
    served = model.served
    return (served.tokens + 9 * served.output_tokens) / 1e6


async def test_the_card_shows_what_the_provider_would_bill(world, model):
    await start(world, model, f"{CALL}; {CALL}; {FIXES}")
    await world.label_issue()

    spent = (await world.snapshot()).spent
    assert (spent.tokens, spent.micro_usd) == (model.served.tokens, round(billed_usd(model) * 1e6))
    assert f"`$0.08 of $5.00` and {spent.tokens:,} tokens" in await world.card()


async def test_the_cap_holds_across_parallel_calls_and_retries_until_it_is_raised(world, model):
    await start(world, model, f"for n in 1 2 3 4; do ({LOOPS}) & done; wait", "{usd: 0.15}")
    await world.label_issue()
    await world.say("/jobcard retry")

    assert 0.12 <= billed_usd(model) <= 0.15
    assert await world.causes() == ["work_budget"] * 2
    assert "raises `budget` in `.github/jobcard.yml`" in await world.card()

    await world.maintainer.commit_file(".github/jobcard.yml", f"{CONFIG}budget: {{usd: 1}}")
    await world.restart(agent=f"{CALL} && {FIXES}")
    await world.say("/jobcard retry")
    assert len(world.branches) == 1


async def test_calls_in_flight_make_another_wait_and_never_refuse_it_while_budget_remains(
    world, model
):
    """Each call sets 4 cents aside and costs almost nothing, and the budget has room for one."""
    model.output_tokens = 10
    calls = f"seq 6 | xargs -P6 -I@ {CALL}"
    await start(world, model, f"{calls} && {{ {FIXES}; }}", "{usd: 0.05}")
    await world.label_issue()

    assert await world.causes() == ["accepted"]
    assert [each.body["max_tokens"] for each in model.requests] == [4_000] * 6


async def test_the_operators_cap_binds_whatever_the_repository_asks_for(world, model):
    await start(world, model, LOOPS, "{usd: 1000}", work_usd=0.05)
    await world.label_issue()

    assert 0 < billed_usd(model) <= 0.05


@pytest.mark.parametrize(
    ("cap", "renewal"),
    [
        ("day_usd", datetime(2027, 1, 16, tzinfo=UTC)),
        ("month_usd", datetime(2027, 2, 1, tzinfo=UTC)),
    ],
)
async def test_issues_share_a_cap_and_wait_for_it_to_renew(world, model, cap, renewal):
    await start(world, model, f"{CALL} && {FIXES}", **{cap: 0.05})
    await world.label_issue()
    await world.label_issue()
    await world.wait(3)
    assert await world.standing() == ("eligible", "budget_renewal")
    assert f"starts again at {renewal:%Y-%m-%d} 00:00 UTC" in await world.card()
    assert len(model.usages) == 1

    world.clock.now = renewal.timestamp()
    await world.settle()
    assert len(world.branches) == 2


async def test_a_model_with_no_price_is_never_free(world, model):
    await start(world, model, LOOPS, "{tokens: 1000000}", model_prices="")
    await world.label_issue()
    assert model.requests == []
    assert "`JOBCARD_MODEL_PRICES` or `JOBCARD_WORK_TOKENS`" in await world.card()

    world.settings.work_tokens = 10_000
    await world.restart()
    await world.say("/jobcard retry")
    assert 10_000 - 2 * LEAST_OUTPUT_TOKENS <= model.served.tokens <= 10_000
    assert "of 10,000 tokens, at no known price" in await world.card()


async def test_a_bad_key_uses_no_attempt_and_tells_the_operator(world, model):
    await start(world, model, CALL, "{attempts: 1}", model_key=SecretStr("the-wrong-key"))
    await world.label_issue()
    await world.wait(20)

    assert await world.causes() == ["provider"] * 3
    assert "**Next:** The operator" in await world.card()
    assert (await world.snapshot()).spent.tokens == 0


async def test_a_dead_attempts_calls_stay_charged_and_its_key_buys_nothing_more(world, model):
    worker, held, meter = await start_metered_attempt(world, model)
    _, answered = await meter.reserve(A_CALL), await meter.reserve(A_CALL)
    await world.wait(60, worker)

    with pytest.raises(CallRefusedError):
        await meter.reserve(A_CALL)
    await meter.settle(answered, Usage(10, 20))
    assert (await world.snapshot()).spent.tokens == 5_000 + 30
    async with world.ledger.transaction() as tx:
        assert not await spending.has_calls_in_flight(tx, f"work {held.work.work_id}")


async def test_a_call_is_charged_once_though_the_ledgers_answers_are_lost(world, model):
    _, _, meter = await start_metered_attempt(world, model)

    def lose_the_next_answer():
        @asynccontextmanager
        async def commit_and_fail():
            del world.ledger.transaction
            async with world.ledger.transaction() as tx:
                yield tx
            raise LedgerUnavailableError

        world.ledger.transaction = commit_and_fail

    lose_the_next_answer()
    grant = await meter.reserve(A_CALL)
    lose_the_next_answer()
    await meter.settle(grant, Usage(10, 20))

    assert (await world.snapshot()).spent.tokens == 30


async def test_the_plots_have_the_true_cost_of_work_that_ended_during_calls(world, model):
    _, _, meter = await start_metered_attempt(world, model)
    answered_late = await meter.reserve(A_CALL)
    read_before_a_call = await world.snapshot()
    await meter.reserve(A_CALL)
    decision = decide_unseen(read_before_a_call, make_rules(world.settings), "issue_gone", "")
    async with world.ledger.transaction() as tx:
        assert await snapshots.commit(tx, read_before_a_call, decision)
    await meter.settle(answered_late, Usage(10, 20))

    async with world.ledger.reading() as tx:
        today = int(tx.now // DAY)
        plotted = Figures(await totals(tx, None, range(today, today + 1)))
    assert plotted.micro_usd == (await world.snapshot()).spent.micro_usd
