import json
import random
from dataclasses import replace
from statistics import median

import pytest

from bot.domain.budget import work_account
from bot.domain.effects import Effect, OpenPullRequest
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.records import Decision, Event
from bot.ledger import snapshots, tables, tallies
from bot.ledger.boards.trends import Total
from bot.web.dashboard import diffs, lists
from bot.web.dashboard.figures import Figures
from tests.support.boards import AS_OPERATOR, add_work

DAY = 86_400


async def test_work_for_any_reason_is_in_one_list_and_has_a_page_on_which_markup_is_text(site):
    markup = "<img src=x onerror=alert(1)> ![a](//evil.example) [b](//evil.example) <//evil>"
    async with site.ledger.transaction() as tx:
        for number, reason in enumerate(Reason, 1):
            await add_work(tx, site.ours, number, reason, markup, detail=markup)
    operator = await site.browser("operator")

    listed = {name: (await operator.api(f"/work?list={name}"))["work"] for name in lists.LISTS}

    where = {item["reason"]: name for name, items in listed.items() for item in items}
    assert sum(map(len, listed.values())) == len(where) == len(Reason)
    samples = ("approval", "in_doubt", "retrying", "checks", "attempts_exhausted")
    assert [where[r] for r in samples] == ["attention", "attention", "queue", "progress", "ended"]
    assert operator.page.text.index("Needs a person") < operator.page.text.index("Queue")
    for item in (item for items in listed.values() for item in items):
        page = await operator.open(f"/work/{item['work_id']}")
        assert item["headline"] in page.text
        assert markup in page.text
        assert not any("evil" in str(each) or "onerror" in each for _, each in page.elements)


async def test_pages_miss_and_repeat_nothing_and_the_queue_shows_place_and_age(site, monkeypatch):
    monkeypatch.setattr(lists, "_PAGE_ROWS", 2)
    async with site.ledger.transaction() as tx:
        for number, age in enumerate((90, 300.25, 300.25, 7200, 5), 1):
            await add_work(tx, site.ours, number, title=f"Task {number}", since=tx.now - age)
            ended = {"since": tx.now - age, "kind": "backport:1.x"}
            await add_work(tx, site.ours, number, Reason.MERGED, **ended)
        await add_work(tx, site.theirs, 1, since=tx.now - 100)
        await add_work(tx, site.ours, 6, Reason.RECOVERING, not_before=tx.now + 60)
    maintainer = await site.browser("maintainer")

    async def walk(name):
        items, after = [], ""
        while after is not None:
            page = await maintainer.api(f"/work?list={name}{after}")
            items, after = items + page["work"], page["next"] and f"&after={page['next']}"
        return items

    queue, ended = await walk("queue"), await walk("ended")
    # Repositories take turns, so the neighbour's one task is second.
    assert [each["place"] for each in queue] == [1, 3, 4, 5, 6, None]
    assert [each["age_seconds"] for each in ended] == [5, 90, 300, 300, 7200]
    assert len({each["work_id"] for each in queue + ended}) == 11
    assert "Task 4 demo/project#4 · fix number 1 in line Queued 2h" in maintainer.page.text
    assert "starts in 1m" in maintainer.page.text
    await maintainer.open("/work?list=queue")
    await maintainer.follow("Next page")
    assert "backport:1.x" in (await maintainer.follow("Task 1")).text


async def add_costly_work(tx, repository_id, number, usd, **fields):
    key, work = await add_work(tx, repository_id, number, **fields)
    spent = {"key": work_account(work.work_id), "tokens": 1, "micro_usd": usd * 10**6}
    await tx.store(tables.accounts, [spent])
    return key, work


async def decide(tx, key, **changes):
    assert await snapshots.commit(tx, await snapshots.load(tx, key), Decision(**changes))


async def decide_twice(tx, key, **changes):
    """A later look may write a record again."""
    await decide(tx, key, **changes)
    await decide(tx, key, **changes)


async def test_the_plots_count_what_they_say(site):
    history = [
        # Days ago, reason, dollars, seconds to the pull request, CI's verdicts.
        (0, Reason.MERGED, 1, 60, ["passed"]),
        (0, Reason.REVIEW, 9, 120, ["failed", "flaky"]),
        (2, Reason.MERGED, 2, 600, ["passed"]),
        (2, Reason.ATTEMPTS_EXHAUSTED, 3, None, []),
        (6, Reason.DECLINED, 0, None, ["failed"]),
        (7, Reason.MERGED, 50, 9000, ["flaky"]),
    ]
    for number, (days, reason, usd, seconds, verdicts) in enumerate(history, 1):
        async with site.ledger.transaction() as tx:
            tx.now -= days * DAY + 3600
            key, work = await add_costly_work(tx, site.ours, number, usd)
            if seconds:
                request, at = OpenPullRequest("branch", "main", "", ""), tx.now + seconds
                id_, state = work.work_id, EffectState.COMMITTED
                opened = Effect(id_, id_, request.kind, "", request, state, at, None)
                await decide_twice(tx, key, effects={id_: opened})
            for verdict in verdicts:
                await decide(tx, key, events=[Event("ci", "look", verdict, detail=f"sha{number}")])
            await decide_twice(tx, key, works={work.work_id: replace(work, reason=reason)})
    async with site.ledger.transaction() as tx:
        key, triage = await add_costly_work(tx, site.ours, 1, 1, kind="triage")
        await decide(tx, key, works={triage.work_id: replace(triage, reason=Reason.DONE)})
    maintainer = await site.browser("maintainer")

    week = await maintainer.api("/trends?days=7")

    assert week["outcomes"] == {"completed": 3, "failed": 1, "cancelled": 1}
    assert (week["seconds_to_pull_request"], week["flake_rate"]) == (120, 0.25)
    assert week["micro_usd_per_merge"] == 3_000_000
    assert [day["merged"] for day in week["days"]] == [0, 0, 0, 0, 1, 0, 1]
    text = (await maintainer.open("/trends?days=7")).text
    assert all(figure in text for figure in ("2m median of 3", "25% 1 of 4", "$3.00 $6.00 on all"))


def test_the_median_wait_is_within_a_tenth_of_the_true_one():
    chance = random.Random(1)
    for size in (1, 2, 7, 500):
        waits = [chance.lognormvariate(6, 2) + 1 for _ in range(size)]
        marks = [tallies.wait(0, each) for each in waits]
        figures = Figures([Total(0, each.measure, 1, each.seconds) for each in marks])
        assert figures.seconds_to_pull_request == pytest.approx(median(waits), rel=0.1)


async def test_bad_input_is_refused_with_its_cause(site):
    async with site.ledger.transaction() as tx:
        _, work = await add_work(tx, site.ours, 1)
    client, here = await site.browser(), f"/api/work/{work.work_id}"
    as_json = {**AS_OPERATOR, "Content-Type": "application/json"}

    for path, body, status, cause in [
        ("/api/work?list=all", None, 400, "one of attention"),
        ("/api/work?after=nan-0", None, 400, "after"),
        (f"/api/work?repository={10**30}", None, 400, "whole number"),
        (f"/api/repositories?after={10**17}", None, 400, "9 digits"),
        ("/api/trends?days=0", None, 400, "7, 30, 90"),
        (f"{here}/log?run=3", None, 404, "nothing here"),
        (f"{here}/diff?commit=%00", None, 404, "nothing here"),
        (f"{here}/orders/order-1", None, 404, "nothing here"),
        (f"{here}/approve", '{"sha": "abcdef1"}', 400, "whole id"),
        (f"{here}/approve", '{"sha": 1}', 400, "strings"),
        (f"{here}/approve", "[" * 4000, 400, "cannot be read"),
        (f"{here}/stop", b"\xff", 400, "cannot be read"),
        (f"{here}/stop", " " * 5000, 413, "4096 bytes"),
    ]:
        reply = await client.send("POST" if body else "GET", path, data=body, headers=as_json)
        assert (reply.status, cause in json.loads(reply.source)["error"]) == (status, True), path


def test_a_diff_loses_no_line_that_looks_like_a_header_or_lies_past_a_page(monkeypatch):
    monkeypatch.setattr(diffs, "PAGE_LINES", 4)
    diff = (
        "diff --git a/a b.sql b/a b.sql\nindex 1..2 100644\n--- a/a b.sql\n+++ b/a b.sql\n"
        "@@ -7,2 +7,2 @@\n--- a comment\n+++ another\n same\n"
        "diff --git a/run b/run\nold mode 100644\nnew mode 100755\n"
    )

    first = diffs.part(diff, 0)
    second = diffs.part(diff, first.following)

    ((name, lines),) = [(each.name, each.lines[1:]) for each in first.files]
    assert name == "a b.sql"
    assert [(each.kind, each.text, each.old, each.new) for each in lines] == [
        ("removed", "--- a comment", 7, None),
        ("added", "+++ another", None, 7),
        ("kept", " same", 8, 8),
    ]
    assert [line.text for line in second.files[0].lines] == ["old mode 100644", "new mode 100755"]
    assert second.following is None
