"""The fleet's verdict sees what is lost and what is doubled, and its cable can be pulled."""

import asyncio
from collections import Counter

import pytest

from bot.domain.invariants import Violation
from lab.drill.verdict import Tally
from lab.fleet.backlog import SUBJECTS, Backlog, is_clean
from lab.fleet.claims import Audit
from lab.fleet.relay import LOOPBACK, Relay
from lab.fleet.storm import Outcome
from lab.github import StandIn
from lab.install import REPOSITORY
from lab.people import Person

CARD = "<!-- jobcard round=1 reason=review -->"


async def test_the_verdict_counts_each_issues_own_copies(tmp_path):
    github = StandIn(tmp_path)
    repository = github.add_memory_repository(REPOSITORY, {"answer.txt": "41"})
    backlog, bot = Backlog(github, [repository]), Person.at(github, "maintainer")
    await backlog.label(2)
    assert backlog.verdict() == dict.fromkeys(SUBJECTS, Tally(lost=2))

    bot.token = github.installation_token(REPOSITORY)
    for branch in ("jobcard/1-a", "jobcard/1-b"):
        commit = github.create_commit(REPOSITORY, repository.tip("main"), {"a": branch}, "Fix")
        await github.push(REPOSITORY, branch, commit, expected=None, token=bot.token)
        await bot.request("POST", "check-runs", {"name": "jobcard", "head_sha": commit})
        await bot.open_pull_request(branch, "Fix", draft=True)
        card = await bot.comment(1, CARD)
    await bot.delete_comment(card["id"])

    doubled = dict.fromkeys(SUBJECTS, Tally(duplicates=1, lost=1))
    assert backlog.verdict() == {**doubled, "ready": Tally(lost=2)}
    assert backlog.verdict(held_up=backlog.issues)["card"] == Tally(lost=1, converged=1)
    assert backlog.count_done() == 1
    assert not is_clean(backlog.verdict())


def test_a_run_fails_when_a_stale_write_was_accepted_or_none_was_tried():
    def faults(refused, accepted):
        return Outcome(1, Counter(), {}, Audit(Counter(refused), accepted, []), []).faults

    assert faults(["old_epoch"], []) == []
    assert faults(["old_epoch"], [Violation("I2", "check", "wrote")]) == ["I2 check: wrote"]
    assert "not tested" in faults([], [])[0]


async def test_a_cut_relay_holds_back_what_was_sent_until_it_is_mended():
    async def echo(reader, writer):
        writer.write(await reader.readline())
        writer.close()

    server = await asyncio.start_server(echo, LOOPBACK, 0)
    async with server, Relay(lambda: server.sockets[0].getsockname()[1]) as relay:
        reader, writer = await asyncio.open_connection(LOOPBACK, relay.port)
        relay.cut()
        writer.write(b"late\n")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(reader.read(), 0.2)

        relay.mend()
        assert await reader.read() == b"late\n"
        writer.close()
