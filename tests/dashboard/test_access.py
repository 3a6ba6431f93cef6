"""Who sees and does what. Routes come from the router, so a new one is tested unasked."""

import re

import pytest
from sqlalchemy import select

from bot.domain.lifecycles import Reason
from bot.ledger import switches, tables, tallies
from bot.web.dashboard.access import ACCESS_SECONDS
from tests.support.boards import AS_OPERATOR, TOKEN, add_work

OPEN = re.compile(r"/(healthz|readyz|webhook|static/.+|signin(/link|/github|/callback)?)")
SHA = "a" * 40


def routes(server, work, repository_id):
    values = {
        "work_id": [work.work_id],
        "repository_id": [repository_id],
        "command": ["approve", "resolve", "retry", "stop"],
        "switch": ["pause", "resume"],
        "order": ["order-1"],
    }
    for route in server.app.router.routes():
        paths = [route.resource.canonical]
        for name in re.findall(r"{(\w+)}", paths[0]):
            paths = [p.replace(f"{{{name}}}", str(v)) for p in paths for v in values[name]]
        yield from ((route.method, path) for path in paths)


async def everything_in(ledger):
    async with ledger.transaction() as tx:
        kept = [table for table in tables.metadata.sorted_tables if table is not tables.sessions]
        return [(await tx.execute(select(table))).all() for table in kept]


async def add_secrets(site):
    """Something for every list and plot."""
    async with site.ledger.transaction() as tx:
        reasons = (Reason.MERGED, Reason.WORKING, Reason.QUEUED, Reason.APPROVAL)
        for number, reason in enumerate(reasons, 1):
            _, work = await add_work(tx, site.theirs, number, reason, "A secret plan")
        marks = [tallies.Mark(tx.now, each) for each in ("completed", tallies.COMMITS)]
        await tallies.add(tx, site.theirs, marks)
        await switches.pause(tx, "neighbour", site.theirs)
    return work


async def test_a_stranger_sees_and_does_nothing_on_any_route(site):
    work = await add_secrets(site)
    stranger, before = await site.browser(), await everything_in(site.ledger)
    guesses = ({}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {TOKEN[:-1]}"})
    guarded = 0

    for method, path in routes(site.server, work, site.theirs):
        for headers in (*guesses, {"Cookie": f"jobcard={TOKEN}"}):
            data = {"sha": SHA, "csrf": ""} if method == "POST" else None
            reply = await stranger.send(
                method, path, headers=headers, data=data, allow_redirects=False
            )
            assert "secret" not in reply.source
            assert "jobcard=" not in reply.headers.get("Set-Cookie", "")
            if not OPEN.fullmatch(path):
                is_sent_to_sign_in = reply.headers.get("Location", "").startswith("/signin?")
                assert reply.status == 401 or is_sent_to_sign_in, (method, path)
        if method == "GET" and not OPEN.fullmatch(path) and "/orders/" not in path:
            assert (await stranger.send("GET", path, headers=AS_OPERATOR)).status == 200
            guarded += 1

    assert guarded >= 16
    assert await everything_in(site.ledger) == before


async def test_a_maintainer_can_neither_see_nor_touch_another_repositorys_work(site):
    async with site.ledger.transaction() as tx:
        _, ours = await add_work(tx, site.ours, 1, Reason.QUESTION, "Our own task")
    # Being able to read it is not enough.
    site.github.acts.set_role("demo/secret", "maintainer", "read")
    maintainer = await site.browser("maintainer")
    views = [path for method, path in routes(site.server, ours, site.ours) if method == "GET"]
    views = [path for path in views if not OPEN.fullmatch(path)]
    lists = ("queue", "progress", "ended")
    views += [f"{prefix}/work?list={name}" for prefix in ("", "/api") for name in lists]
    alone = [(await maintainer.send("GET", path)).source for path in views]

    theirs = await add_secrets(site)
    before = await everything_in(site.ledger)

    assert "Our own task" in maintainer.page.links
    assert [(await maintainer.send("GET", path)).source for path in views] == alone
    assert not any("demo/secret" in source for source in alone)
    form = {"csrf": maintainer.csrf_token, "sha": SHA}
    for method, path in routes(site.server, theirs, site.theirs):
        if theirs.work_id in path or f"/{site.theirs}/" in path:
            reply = await maintainer.send(method, path, data=form if method == "POST" else None)
            assert reply.status == 404, (method, path)
    for path in ("/", "/work", "/trends", "/repositories", "/api/work", "/api/trends"):
        assert (await maintainer.send("GET", f"{path}?repository={site.theirs}")).status == 404
    for path in ("/pause", "/resume", "/api/pause"):
        assert (await maintainer.send("POST", path, data=form)).status == 403
    assert await everything_in(site.ledger) == before
    neighbours = (await site.browser("neighbour")).page.links
    assert "A secret plan" in neighbours
    assert "Our own task" not in neighbours


@pytest.mark.parametrize("login", ["maintainer", "operator"])
async def test_another_site_cannot_act_with_a_persons_cookie(site, login):
    async with site.ledger.transaction() as tx:
        _, work = await add_work(tx, site.ours, 1)
    victim, other_session = await site.browser(login), await site.browser(login)
    before = await everything_in(site.ledger)

    for method, path in routes(site.server, work, site.ours):
        if method == "POST" and not OPEN.fullmatch(path):
            for forged in ({}, {"csrf": other_session.csrf_token}):
                reply = await victim.send("POST", path, data={"sha": SHA, **forged})
                assert reply.status == 403, path
            assert (await victim.send("GET", path)).status in (404, 405)

    assert await everything_in(site.ledger) == before
    header = {"X-CSRF-Token": victim.csrf_token}
    stopped = await victim.send("POST", f"/api/work/{work.work_id}/stop", headers=header)
    assert stopped.status == 202


async def test_lost_write_access_stops_actions_at_once_and_reading_within_minutes(site, clock):
    async with site.ledger.transaction() as tx:
        _, work = await add_work(tx, site.ours, 1)
    reader, actor = await site.browser("maintainer"), await site.browser("maintainer")
    await reader.follow("A task")
    await actor.follow("A task")

    site.github.acts.set_role("demo/project", "maintainer", "triage")

    assert (await actor.press("Stop")).status == 404
    assert (await actor.open(f"/work/{work.work_id}")).status == 404
    clock.now += ACCESS_SECONDS
    assert (await reader.reload()).status == 404


async def test_the_operators_pause_outranks_a_maintainers_and_each_is_on_record(site):
    maintainer, operator = await site.browser("maintainer"), await site.browser("operator")
    await maintainer.follow("Repositories")
    await maintainer.press("Pause demo/project")
    assert "Resume demo/project" in maintainer.page.forms

    await operator.send("POST", f"/api/repositories/{site.ours}/pause", headers=AS_OPERATOR)
    await operator.press("Pause Jobcard")

    assert (await maintainer.press("Resume demo/project")).status == 403
    page = await maintainer.open("/repositories")
    assert list(page.forms) == ["Sign out"]
    assert "Jobcard is paused. operator paused it" in page.text
    assert "maintainerpaused demo/project" in page.text
    await operator.press("Resume")
    listed = await maintainer.api("/repositories")
    assert listed["pause"] is None
    assert [each["pause"]["actor"] for each in listed["repositories"]] == ["operator"]
