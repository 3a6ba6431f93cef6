"""The script, in Chromium."""

from dataclasses import replace

import pytest
from playwright.async_api import expect

from bot.domain.lifecycles import AttemptState, Reason
from bot.domain.records import Attempt
from bot.ledger import tables, transcripts, works
from bot.ledger.rows import to_row
from bot.web.dashboard.sessions import SESSION_SECONDS
from tests.support.boards import add_work
from tests.support.chromium import chromium_page

LONG_WORD = "unbroken" * 30


@pytest.fixture
def new_database(tmp_path):
    return lambda: tmp_path / "ledger.db"


async def test_pages_follow_the_ledger_and_keep_focus_scroll_and_folds(site, clock):
    async with site.ledger.transaction() as tx:
        queue = [await add_work(tx, site.ours, n, title=f"Task {n}") for n in range(1, 7)]
        key, work = await add_work(tx, site.ours, 9, Reason.WORKING, LONG_WORD)
        ids = ("attempt", work.work_id, 1, 1, work.ask, work.input_state_id)
        attempt = Attempt(*ids, "worker", "command", AttemptState.EXECUTING, tx.now, claim="Hello")
        await tx.store(tables.attempts, [to_row(attempt)])

    async def print_lines(count):
        async with site.ledger.transaction() as tx:
            await transcripts.store(tx, "attempt", "".join(f"<b>{n}</b>\n" for n in range(count)))

    async with chromium_page(viewport={"width": 360, "height": 500}) as page:
        await page.clock.install()

        async def visit(path):
            await page.goto(str(site.server.make_url(path)))
            assert await page.evaluate("document.documentElement.scrollWidth") == 360

        async def until_it_shows(selector, words):
            await page.clock.fast_forward(10_000)
            await expect(page.locator(selector)).to_contain_text(words, timeout=15_000)

        await visit(f"/?repository={site.ours}")
        await page.get_by_role("link", name="Sign in with GitHub").click()
        await page.get_by_role("button", name="Continue as maintainer").click()
        await expect(page.get_by_text("demo/project only")).to_be_visible()
        await page.wait_for_load_state()
        link = page.get_by_role("link", name="Task 6")
        await link.focus()
        async with site.ledger.transaction() as tx:
            await works.store(tx, queue[5][0], [replace(queue[5][1], reason=Reason.APPROVAL)])
        await until_it_shows("#attention", "Task 6")
        await expect(link).to_be_focused()

        await visit(f"/work/{work.work_id}")
        fold = page.get_by_text("The agent's last words")
        await fold.press("Enter")
        top = (await fold.bounding_box())["y"]
        async with site.ledger.transaction() as tx:
            await works.store(tx, key, [replace(work, reason=Reason.VERIFYING)])
        await until_it_shows("#status", "Verifying")
        await expect(fold).to_be_focused()
        await expect(page.get_by_text("Hello")).to_be_visible()
        assert (await fold.bounding_box())["y"] == pytest.approx(top, abs=2)

        await print_lines(100)
        await visit(f"/work/{work.work_id}/log")
        await print_lines(200)
        await until_it_shows("#log", "<b>199</b>")
        log = page.locator("#log")
        assert await log.evaluate("it => it.scrollHeight - it.scrollTop - it.clientHeight") < 8
        await log.evaluate("it => it.scrollTop = 50")
        await print_lines(300)
        await until_it_shows("#log", "<b>299</b>")
        assert await log.evaluate("it => it.scrollTop") == 50

        clock.now += SESSION_SECONDS
        await until_it_shows("h1", "Sign in")
