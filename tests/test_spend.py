"""The real Claude Code, behind `jobcard serve`."""

from adapters.prices import PriceList
from bot.domain.usage import Call
from lab.model import ScriptedModel
from tests.support.processes import JOBCARD, eventually, spawn, started
from tests.support.served import labelled_issue, take_an_issue_to_a_pull_request


async def test_the_metered_tokens_are_those_that_the_model_served(tmp_path, app_key):
    await take_an_issue_to_a_pull_request(tmp_path, app_key, "claude-code")


async def test_a_looping_agent_stays_under_the_cap_through_a_kill_and_a_restart(tmp_path, app_key):
    async with (
        ScriptedModel(["true"], loops=True, output_tokens=8_000) as model,
        labelled_issue(tmp_path, app_key, "budget: {usd: 3}", "claude-code", model) as served,
    ):
        settings = {**served.settings, "JOBCARD_LEASE_SECONDS": 8}

        async def has_spent_some():
            return len(model.usages) >= 3

        first = await spawn([*JOBCARD, "serve"], settings)
        try:
            await eventually(has_spent_some)
        finally:
            first.kill()
            await first.wait()
        async with started("ready", "serve", **settings):
            snapshot = await served.until("blocked", "failed")

    call = Call("anthropic", settings["JOBCARD_MODEL"], 0, 0)
    billed = sum(PriceList("").cost(call, usage) for usage in model.usages)
    assert [attempt.cause for attempt in snapshot.attempts] == ["lease_expired", "work_budget"]
    assert 1_500_000 < billed <= snapshot.spent.micro_usd <= 3_000_000
