"""Two web and four worker processes work through a backlog, while one blow follows another."""

import asyncio
import math
import resource
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from bot.cli.roles import Role
from bot.domain.polling import ALWAYS_SWEPT
from bot.ledger.database import Ledger
from lab.drill.bench import unkind_github
from lab.drill.books import is_idle
from lab.drill.processes import TrialError, fork_server
from lab.drill.stories import story
from lab.drill.verdict import Tally
from lab.fleet import claims
from lab.fleet.backlog import CONFIG, Backlog, is_clean, table
from lab.fleet.blows import Blows
from lab.fleet.hosts import Hosts
from lab.fleet.relay import Relay
from lab.install import app_settings, create_repository
from lab.loopback import LOOPBACK
from lab.postgres import Cluster

ROLES = (Role.WEB,) * 2 + (Role.WORKER,) * 4

_PACE = {"JOBCARD_LAG_SECONDS": "1", "JOBCARD_CHECKS_GRACE_SECONDS": "0", "JOBCARD_WORKERS": "1"}
_POLL_SECONDS = 0.5
_SHOWN = 10
# With no blow dealt and no issue finished for this long, what is left is lost.
_PATIENCE_SECONDS = 180


@dataclass(frozen=True)
class Outcome:
    issues: int
    blows: Counter[str]
    verdict: dict[str, Tally]
    audit: claims.Audit
    errors: list[str]

    @property
    def faults(self) -> list[str]:
        audit = self.audit
        found = [*self.errors, *map(str, audit.stale_accepted + audit.other_violations)]
        if not audit.stale_refused:
            found.append("no stale write was tried, so the fences were not tested")
        return found if is_clean(self.verdict) else [*found, "something is duplicated or lost"]

    def __str__(self) -> str:
        refused = self.audit.stale_refused
        reasons = ", ".join(f"{count} {why}" for why, count in sorted(refused.items()))
        return "\n".join(
            [
                *(f"{count} x {name}" for name, count in self.blows.items()),
                table(self.verdict),
                f"Stale writes accepted: {len(self.audit.stale_accepted)}",
                f"Stale writes refused: {refused.total()} ({reasons})",
                *(f"FAILED: {each}" for each in self.faults),
            ]
        )


async def run_storm(
    issues: int, repositories: int, rounds: int, lease_seconds: float, say: Callable[[str], None]
) -> Outcome:
    async with AsyncExitStack() as stack:
        cluster = stack.enter_context(Cluster())
        forks = stack.enter_context(fork_server())
        url = cluster.create_database()
        github = unkind_github(forks.directory / "github")
        project = create_repository(forks.directory / "project", story.files(CONFIG))
        # In a larger installation, a lost webhook could outwait our patience for its sweep.
        owners = math.ceil(repositories / ALWAYS_SWEPT)
        names = [f"demo-{each % owners}/project-{each}" for each in range(repositories)]
        backlog = Backlog(github, [await github.add_repository(name, project) for name in names])
        await stack.enter_async_context(github.listening())
        environment = {
            **app_settings(github, forks.directory / "key.pem"),
            **_PACE,
            "JOBCARD_LEASE_SECONDS": str(lease_seconds),
            "JOBCARD_AGENT_COMMAND": story.FIX,
        }
        hosts = Hosts(stack, forks, url, environment)
        balancer = await stack.enter_async_context(Relay(hosts.next_web_port))
        github.webhook_url = f"http://{LOOPBACK}:{balancer.port}/webhook"
        ledger = Ledger(url)
        stack.push_async_callback(ledger.close)
        storm = _Storm(issues, backlog, say)
        blows = Blows(hosts, cluster, ledger, storm.feed)
        errors = []
        try:
            await asyncio.gather(*map(hosts.start, ROLES))
            await storm.play(blows, rounds, ledger)
        except TimeoutError:
            errors.append(f"nothing moved for {_PATIENCE_SECONDS} s")
            errors += [f"not done: {each}" for each in backlog.unfinished()[:_SHOWN]]
        except TrialError as error:
            errors.append(str(error))
        finally:
            await hosts.kill_all()
        cluster.start()
        verdict, audit = backlog.verdict(blows.held_up), await claims.audit(ledger)
        errors += [line for log in hosts.logs for line in _crashes(log)]
        outcome = Outcome(len(backlog.issues), blows.dealt, verdict, audit, errors)
        if outcome.faults:
            say(f"The processes' logs are kept in {_keep(hosts.logs)}")
        return outcome


class _Storm:
    def __init__(self, issues: int, backlog: Backlog, say: Callable[[str], None]) -> None:
        self._issues = issues
        self._backlog = backlog
        self._say = say
        self._patience = asyncio.timeout(_PATIENCE_SECONDS)
        self._done = 0
        self._counted_at = 0.0

    async def play(self, blows: Blows, rounds: int, ledger: Ledger) -> None:
        """Each blow comes with its share of the issues, once those of the last but one are done."""
        backlog, plan, earlier = self._backlog, list(blows.each) * rounds, 0
        async with self._patience:
            for turn, name in enumerate(plan, 1):
                await self._wait_for(earlier)
                earlier = len(backlog.issues)
                await backlog.label(self._issues * turn // len(plan) - earlier)
                await blows.each[name]()
                blows.dealt[name] += 1
                self._be_patient()
                self._say(f"{name}; {self._done} of {self._issues} issues done")
            await self._wait_for(len(backlog.issues))
            # A resend that is still to come would make a duplicate that the verdict missed.
            while not await is_idle(ledger):
                await asyncio.sleep(_POLL_SECONDS)

    async def feed(self) -> None:
        """A blow that has found all its issues done gets one more."""
        if time.monotonic() > self._counted_at + _POLL_SECONDS:
            await self._backlog.label(int(self._count() == len(self._backlog.issues)))

    async def _wait_for(self, done: int) -> None:
        while self._count() < done:
            await asyncio.sleep(_POLL_SECONDS)

    def _count(self) -> int:
        before, self._done = self._done, self._backlog.count_done()
        self._counted_at = time.monotonic()
        if self._done > before:
            self._be_patient()
        return self._done

    def _be_patient(self) -> None:
        self._patience.reschedule(asyncio.get_running_loop().time() + _PATIENCE_SECONDS)


def _keep(logs: list[Path]) -> Path:
    kept = Path(tempfile.mkdtemp(prefix="jobcard-storm-"))
    for log in logs:
        shutil.copy(log, kept / f"{log.parent.name}.log")
    return kept


def _crashes(log: Path) -> list[str]:
    """The services catch their own bugs, so only the log shows one."""
    lines = log.read_text(errors="replace").splitlines()
    return [f"{log.parent.name}: {line}" for line in lines if "Traceback" in line]


def cpu_seconds() -> float:
    """Of this process, and of those that it has waited for."""
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in used)
