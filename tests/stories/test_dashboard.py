"""A maintainer runs real work from the dashboard, in a browser without JavaScript."""

from contextlib import asynccontextmanager

from tests.support.boards import Browser, dashboard

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(1)></pre></title>"


@asynccontextmanager
async def signed_in(world):
    async with dashboard(world.ledger, world.github) as server, Browser(server) as browser:
        await browser.sign_in(world.github, "maintainer")
        yield browser


async def test_a_maintainer_reads_an_outsiders_change_as_text_and_approves_that_commit(world):
    hidden = r"\342\200\256"
    agent = f"printf '42 {hidden}{MARKUP}\\n' > answer.txt; printf '\\033[31m{MARKUP}'"
    await world.start(agent=agent)
    await world.label_issue(title=MARKUP, by=world.outsider)
    commit = (await world.snapshot()).attempts[-1].artifact_version

    async with signed_in(world) as browser:
        pages = [browser.page, await browser.follow(MARKUP)]
        pages += [await browser.follow(tab) for tab in ("Audit", "Log", "Summary")]
        pages.append(await browser.follow("Read the diff and approve"))
        for page in pages:
            assert MARKUP in page.text
            sources = [each.get("src") for tag, each in page.elements if tag in ("script", "img")]
            assert all(source and source.startswith("/static/") for source in sources)
            assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert pages[3].text.endswith(f"success {MARKUP}")
        assert f"+42 \\u202e{MARKUP}" in browser.page.text
        assert commit in browser.page.text
        assert "data-live-seconds" not in browser.page.source

        await browser.press(f"Approve {commit[:7]}", sha="0" * 40)
        await world.settle()
        assert "Nothing was done" in (await browser.reload()).text
        assert world.branches == []

        await browser.follow("Diff")
        assert "Recorded." in (await browser.press(f"Approve {commit[:7]}")).text
        await world.settle()
        page = await browser.reload()
        described = await browser.api(page.url.path)

    pull_request = await world.pull_request()
    assert pull_request["head"]["sha"] == described["head_sha"] == commit
    assert [(each.actor, each.detail) for each in await world.logged("approval")] == [
        ("maintainer", commit)
    ]
    assert "Done." in page.text
    assert page.links[f"PR #{pull_request['number']}"] == pull_request["html_url"]
    drawn = page.text.partition("Timeline")[2].partition("Time since the ask")[0]
    assert all(lane in drawn for lane in ("epoch 1", "Run 1", "pass: verify", "committed: push"))


async def test_a_maintainer_pauses_stops_retries_and_resolves(world):
    await world.start()
    async with signed_in(world) as browser:
        await browser.follow("Repositories")
        await browser.press("Pause demo/project")
        await world.label_issue()
        assert world.tasks == []

        await browser.follow("Overview")
        await browser.follow("The answer is wrong")
        await browser.press("Stop")
        await world.settle()
        assert await world.standing() == ("cancelled", "stopped")

        first_round = await browser.reload()
        await browser.press("Retry")
        await world.settle()
        await browser.reload()
        await browser.follow("Go to round 2")
        action, fields = first_round.forms["Retry"]
        stale = await browser.send("POST", action.replace("retry", "stop"), data=fields)
        assert stale.status == 409
        world.faults.fail("POST", "/repos/*/pulls", status=403)
        await browser.press("Resume")
        await world.settle()
        assert await world.standing() == ("blocked", "refused_by_github")

        await browser.reload()
        await browser.press("Resolve")
        await world.settle()
        audit = await browser.api(f"{browser.page.url.path}/audit")

    assert await world.standing() == ("waiting", "checks")
    orders = [each for each in await world.logged("act") if each.detail.startswith("order-")]
    assert [(each.actor, each.state) for each in orders] == [("maintainer", "obeyed")] * 3
    assert audit["violations"] == []
    assert orders[-1].detail in [line["detail"] for line in audit["timeline"]]
