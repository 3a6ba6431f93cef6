"""A pipeline's and a backport's work on the dashboard, and after retention."""

from bot.services.janitor import Janitor
from tests.support.boards import Browser, dashboard
from tests.support.world import CONFIG

PIPELINE = f"{CONFIG}pipelines: {{jobcard: [triage, fix, review]}}\n"
EACH_STAGE = r"""
answer() { echo "{\"answer\": {$1}}" > "$JOBCARD_REPORT_FILE"; }
if grep -q 'Triage the issue' "$JOBCARD_TASK_FILE"; then
    answer '"category": "bug", "summary": "It is <b>one</b> short of #42."'
elif grep -q 'Review the change' "$JOBCARD_TASK_FILE"; then
    answer '"risk": "low", "summary": "Sound.", "findings": [{"text": "<i>No</i> test."}]'
else
    echo 42 > answer.txt; echo Fixed the answer.
fi
"""


async def test_a_reviewed_change_is_approved_backported_and_trimmed(world):
    await world.start(PIPELINE, EACH_STAGE)
    await world.maintainer.create_branch("v1")
    await world.label_issue(by=world.outsider)
    _, fix, _ = (await world.snapshot()).attempts

    async with dashboard(world.ledger, world.github) as server, Browser(server) as browser:
        await browser.sign_in(world.github, "maintainer")
        summary = await browser.follow("The answer is wrong")
        assert "Triage: bug It is <b>one</b> short of #42." in summary.text
        assert summary.text.count("low risk Sound. <i>No</i> test.") == 1
        await browser.follow("Read the diff and approve")
        await browser.press(f"Approve {fix.artifact_version[:7]}")
        await world.settle()
        assert world.head == fix.artifact_version

        await world.report()
        pull_request = await world.pull_request()
        await world.say("/jobcard backport v1", on=pull_request["number"])
        await world.wait(30)
        await browser.follow("Overview")
        backport = await browser.follow("Pull request #2")
        assert backport.links["Pull request #2"] == pull_request["html_url"]
        await world.maintainer.merge(2)
        await world.wait(30)
        assert "fix (backport) · no agent" in (await browser.reload()).text
        trends = await browser.api("/trends")
        assert (trends["pull_requests"], len(await world.maintainer.pull_requests())) == (1, 2)

        card = await world.card()
        world.clock.now += 91 * 86_400
        while await Janitor(world.ledger, retention_days=90).step():
            pass
        await browser.sign_in(world.github, "maintainer", f"{summary.url.path}/diff")
        assert "no longer kept" in browser.page.text
        assert "Sound." in (await browser.follow("Summary")).text
        assert "+42" in (await browser.open(f"{backport.url.path}/diff")).text
    await world.say("/jobcard status")
    assert await world.card() == card
