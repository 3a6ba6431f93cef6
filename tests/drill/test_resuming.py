"""Plain `jobcard serve` processes, with no switches in them. The ledger's clock is the judge."""

import asyncio
import json
import os
import signal
import sys

import pytest

from bot.domain.lifecycles import Cause
from bot.ledger import dossiers
from bot.ledger.database import Ledger
from lab.drill.processes import clean_environment
from lab.drill.stories.opening import Opening
from lab.drill.stories.story import STUCK_AGENT
from lab.github import StandIn
from lab.install import app_settings, create_repository, install
from lab.people import Person


class Fleet:
    def __init__(self, github, database_url, directory):
        self.github = github
        self.story = Opening(github)
        self.ledger = Ledger(database_url)
        self.processes, self.logs = [], []
        self.environment = {
            **clean_environment(),
            **app_settings(github, directory / "key.pem"),
            "DATABASE_URL": database_url,
            "JOBCARD_DATA_DIR": str(directory / "data"),
            "JOBCARD_AGENT_COMMAND": STUCK_AGENT,
            "JOBCARD_LAG_SECONDS": "0",
            "PORT": "0",
        }

    async def serve(self, lease_seconds):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot.cli", "serve"),
            env={**self.environment, "JOBCARD_LEASE_SECONDS": str(lease_seconds)},
            stderr=asyncio.subprocess.PIPE,
        )
        self.processes.append(process)
        while (line := json.loads(await process.stderr.readline()))["event"] != "ready":
            pass
        # A full pipe would stop it.
        self.logs.append(asyncio.create_task(process.stderr.read()))
        return process, line["webhook"]

    async def start_work(self, lease_seconds):
        """Returns a process that is running the agent and sending the card. Another stands by."""
        (first, self.github.webhook_url), (standby, _) = await asyncio.gather(
            self.serve(lease_seconds), self.serve(lease_seconds)
        )
        # Stopped, it cannot take the work. Our transaction keeps it from holding SQLite's lock.
        async with self.ledger.transaction():
            standby.send_signal(signal.SIGSTOP)
            await asyncio.to_thread(os.waitid, os.P_PID, standby.pid, os.WSTOPPED)
        sending = self.github.faults.hold("POST", "*/comments", "before")
        await Person.at(self.github, "maintainer").open_issue("Wrong answer", labels=["jobcard"])
        await sending.arrived.wait()
        await self.until(lambda dossier: dossier.attempts)
        standby.send_signal(signal.SIGCONT)
        self.github.webhook_url = None
        return first

    async def until(self, look):
        while True:
            async with self.ledger.transaction() as tx:
                (dossier,) = await dossiers.load_all(tx)
            if look(dossier):
                return dossier
            await asyncio.sleep(0.2)

    async def resumed(self):
        await self.story.until(self.story.card)
        return await self.until(lambda dossier: len(dossier.attempts) == 2)


@pytest.fixture
async def fleet(tmp_path, app_key, new_database):
    github = StandIn(tmp_path / "github", private_key_pem=app_key)
    await install(github, create_repository(tmp_path / "project", Opening.files))
    async with github.listening():
        fleet = Fleet(github, new_database(), tmp_path)
        yield fleet
        for process in fleet.processes:
            if process.returncode is None:
                process.kill()
            await process.wait()
        print(b"".join(await asyncio.gather(*fleet.logs)).decode())
        await fleet.ledger.close()


async def test_after_sigkill_work_resumes_within_one_lease_period(fleet):
    # A quarter of the period is left for noticing the death, which is ample on a busy machine.
    period = 16
    first = await fleet.start_work(period)

    first.kill()
    await first.wait()
    killed_at = (await fleet.until(bool)).now
    dossier = await fleet.resumed()

    lost, successor = dossier.attempts
    assert lost.cause is Cause.LEASE_EXPIRED
    assert successor.epoch == lost.epoch + 1
    assert killed_at < successor.started_at < killed_at + period
    doubted_at = next(line.at for line in dossier.log if line.event.state == "unknown")
    assert killed_at < doubted_at < killed_at + period


async def test_after_sigterm_work_resumes_without_waiting_for_any_lease(fleet):
    # No lease this long runs out before the test's own time does.
    first = await fleet.start_work(lease_seconds=86_400)

    first.terminate()
    assert await first.wait() == 0
    dossier = await fleet.resumed()

    handed_over, successor = dossier.attempts
    assert handed_over.cause is Cause.HANDED_OVER
    assert successor.executor != handed_over.executor
    assert len(fleet.story.own_comments()) == 1
