import asyncio
import json
from functools import partial

import pytest

from bot.cli import orders, transcripts
from bot.cli.transcripts import unseen
from bot.domain.lifecycles import Reason
from bot.domain.records import Installed, IssueKey, Work
from bot.ledger import repositories, works
from bot.ledger.transcripts import store

ISSUE = "demo/project#1"


@pytest.fixture
def jobcard(command, new_database, monkeypatch):
    monkeypatch.setattr(orders, "_POLL_SECONDS", 0.02)
    monkeypatch.setattr(transcripts, "_POLL_SECONDS", 0.02)
    return lambda *arguments: command(*arguments, database=new_database.urls[0])


async def served(world, running):
    """The command's result, with the App at work meanwhile."""
    task = asyncio.ensure_future(running)
    while not (await asyncio.wait([task], timeout=0.05))[0]:
        await world.settle(world.process.worker)
    await world.settle()
    return task.result()


async def test_the_operator_pauses_approves_stops_and_retries(world, jobcard):
    await world.start()
    order = partial(served, world)
    assert "knows no repository" in (await jobcard("pause", "demo/other"))[2]
    await jobcard("pause")
    await jobcard("pause", "Demo/Project")
    await world.label_issue(by=world.outsider)
    assert "Paused: demo/project (by operator)" in (await jobcard("resume"))[1]
    await world.wait(120)
    (listed,) = json.loads((await jobcard("status", "--json"))[1])
    assert (listed["state"], listed["kind"], listed["is_paused"]) == ("eligible", "fix", True)
    assert (world.tasks, len(await world.cards())) == ([], 1)

    assert await jobcard("resume", "demo/project", "--json") == (0, "[]\n", "")
    await world.settle()
    change = json.loads((await jobcard("diff", ISSUE, "--json"))[1])
    assert (change["paths"], "+42" in change["diff"]) == (["answer.txt"], True)
    assert "is not a commit" in (await jobcard("approve", ISSUE, "main"))[2]
    code, _, errors = await order(jobcard("approve", ISSUE, "0000000"))
    assert (code, "approve was refused" in errors, world.branches) == (1, True, [])
    assert await order(jobcard("approve", ISSUE, change["commit"][:7])) == (0, "Approved.\n", "")
    assert (await world.pull_request())["head"]["sha"] == change["commit"]

    stopped = json.loads((await order(jobcard("stop", ISSUE, "--json")))[1])
    assert (stopped["outcome"], stopped["reason"]) == ("obeyed", "stopped")
    assert "nothing to stop" in (await jobcard("stop", ISSUE))[2]
    assert await order(jobcard("retry", ISSUE)) == (0, "Retrying.\n", "")
    assert [work.round for work in await world.all_work()] == [1, 2]
    assert {each.actor for each in await world.logged("approval")} == {"operator"}


async def test_logs_follows_a_run_to_its_end(world, jobcard, monkeypatch):
    await world.start(agent="echo Reading; echo Writing; echo 42 > answer.txt")
    await world.label_issue(world.process.worker)
    seen, show = asyncio.Queue(), transcripts._Printer.show
    loop = asyncio.get_running_loop()

    def show_and_tell(printer, attempt, text, **options):
        show(printer, attempt, text, **options)
        loop.call_soon_threadsafe(seen.put_nowait, text)

    async def print_half():
        (attempt,) = (await world.snapshot()).attempts
        async with world.ledger.transaction() as tx:
            await store(tx, attempt.attempt_id, "Read")
        while await seen.get() != "Read":
            pass

    monkeypatch.setattr(transcripts._Printer, "show", show_and_tell)
    world.while_agent_works = print_half
    following = asyncio.create_task(jobcard("logs", "-f", ISSUE))
    await world.settle()

    first, *lines, ended, standing = (await following)[1].splitlines()
    assert first.startswith("=== Run 1 (fix), command: ")
    assert (lines, ended) == (["Reading", "Writing"], "=== Run 1 (fix), command: accepted")
    assert standing.startswith("=== waiting: ")
    whole = json.loads((await jobcard("logs", ISSUE, "--json"))[1])
    assert (whole["cause"], whole["text"]) == ("accepted", "Reading\nWriting\n")


def test_following_keeps_its_place_when_a_transcript_loses_its_start_or_its_last_line():
    lines = [f"line {number}\n" for number in range(3_000)]
    shown = "".join(lines[:2_000])

    assert unseen(shown, "…" + "".join(lines[1_000:])) == "".join(lines[2_000:])
    assert unseen(f"{shown}Key: gh", f"{shown}Key: [removed]") == "\nKey: [removed]"
    assert unseen(shown, "".join(lines[2_500:])) == "[…]\n" + "".join(lines[2_500:])


async def test_a_command_means_the_fix_or_the_only_work_unless_told(open_ledger, jobcard):
    ledger = await open_ledger()

    async def add(kind, reason):
        work = Work(kind, kind, 1, "branch", "jobcard", "ask", "maintainer", reason, 0)
        async with ledger.transaction() as tx:
            await repositories.remember(tx, [Installed(1, 1, "demo/project")])
            await works.store(tx, IssueKey(1, 1, kind), [work])

    async def meant(*options):
        return (await jobcard("resolve", ISSUE, *options))[2].strip()

    await add("triage", Reason.QUEUED)
    assert (await meant()).endswith("is eligible")
    await add("backport:v1", Reason.STOPPED)
    assert (await meant()).endswith("several kinds of work; give --kind backport:v1 or triage")
    await add("fix", Reason.MERGED)
    assert (await meant()).endswith("is completed")
    assert (await meant("--kind", "backport:v1")).endswith("is cancelled")
    assert "has no work of kind 'review'" in await meant("--kind", "review")
    assert "backport:v1" in (await jobcard("status"))[1]
