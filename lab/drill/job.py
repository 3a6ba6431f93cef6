"""One job, on a stand-in and a ledger of its own, with its trials' blows dealt along the way."""

import asyncio
import signal
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.cli.roles import Role
from lab.drill.books import Books
from lab.drill.databases import Database
from lab.drill.messages import News, Order
from lab.drill.processes import Child, ForkServer, TrialError
from lab.drill.stories import STORIES
from lab.drill.stories.story import STUCK_AGENT
from lab.drill.striker import Striker
from lab.drill.trials import WORKER, Point, Side, Strike, Trial
from lab.drill.verdict import Tally, judge
from lab.github import StandIn
from lab.install import app_settings

# Only a process that is to be struck gets a short lease. A worker's is the longer, because one
# that a busy machine made it lose would look like an agent paid twice.
_LEASE_SECONDS = {Role.WEB: 2, Role.WORKER: 8}
_PACE = {"JOBCARD_LAG_SECONDS": "0.5", "JOBCARD_SWEEP_SECONDS": "6"}
# From one blow to the next, or to the job's end. What has not come by then is lost.
PATIENCE_SECONDS = 90
_LOG_LINES = 5


@dataclass(frozen=True)
class Outcome:
    side: Side
    trials: Sequence[Trial]
    verdict: dict[str, Tally]
    # By trial: the point that it never reached.
    unreached: dict[Trial, Point]
    errors: list[str]


class Job:
    def __init__(
        self,
        side: Side,
        trials: Sequence[Trial],
        github: StandIn,
        database: Database,
        forks: ForkServer,
        directory: Path,
    ) -> None:
        self._side = side
        self._trials = trials
        self.github = github
        self._story = STORIES[trials[0].story](github)
        self._database = database
        self._forks = forks
        self._directory = directory
        self._environment = {
            **app_settings(github, directory / "key.pem"),
            **database.environment,
            **_PACE,
            "DATABASE_URL": database.url,
            "JOBCARD_DATA_DIR": str(directory / "data"),
            # Killed for one attempt, a worker must not waste another's run.
            "JOBCARD_WORKERS": "1",
            "PORT": "0",
        }
        self._web, self._worker = self._striker(Role.WEB), self._striker(Role.WORKER)

    async def run(
        self, on_blow: Callable[[], None], patience_seconds: float = PATIENCE_SECONDS
    ) -> Outcome:
        errors: list[str] = []

        def note_blow() -> None:
            patience.reschedule(asyncio.get_running_loop().time() + patience_seconds)
            on_blow()

        async with aclosing(Books(self._database.url)) as books:
            try:
                async with asyncio.timeout(patience_seconds) as patience:
                    await self._play(books, note_blow)
            except* TimeoutError:
                errors.append(f"the job had not ended {patience_seconds:g} s after the last blow")
            except* TrialError as group:
                errors += map(str, group.exceptions)
            finally:
                await self._kill_all()
            if errors:
                errors += self._last_words()
            if self._side is Side.GUARDED:
                errors += await books.faults(self._least_refusals())
        armed = [*self._web.armed, *self._worker.armed]
        unreached = {each.trial: each.strike.point for each in armed}
        return Outcome(self._side, self._trials, self._verdict(), unreached, errors)

    async def _play(self, books: Books, note_blow: Callable[[], None]) -> None:
        async def strike_all(striker: Striker) -> None:
            while striker.armed:
                await striker.strike_next()
                note_blow()

        await self._web.start()
        await self._worker.start()
        async with asyncio.TaskGroup() as group:
            group.create_task(strike_all(self._web))
            group.create_task(strike_all(self._worker))
            await self._story.play(self._cue)
            await self._story.until(self._has_ended)
            for hold in self._web.delayed:
                hold.release()
                await hold.finished.wait()
        await self._come_to_rest(books)
        for _, child in (*self._web.frozen, *self._worker.frozen):
            await child.wake()
            await child.hear(News.CARRIED_ON)
            await child.end(signal.SIGTERM)
            await self._come_to_rest(books)

    def _cue(self, name: str) -> None:
        (self._directory / name).touch()
        self._web.cue(name)

    def _has_ended(self) -> bool:
        return all(each.showing for each in self._story.count().values())

    def _is_settled(self) -> bool:
        """The control never tidies up, so nobody waits for it to."""
        is_tidy = all(each.showing <= 1 for each in self._story.count().values())
        return self._has_ended() and (is_tidy or self._side is Side.NAIVE)

    async def _come_to_rest(self, books: Books) -> None:
        """A resend that is still to come would make a duplicate that the verdict missed."""
        while True:
            await self._story.until(self._is_settled)
            await books.wait_until_idle()
            if self._is_settled():
                return

    def _verdict(self) -> dict[str, Tally]:
        late = Counter(t.subject for t in self._trials for each in t.strikes if each.sends_late)
        wasted = sum(each.wastes_the_agents_run for t in self._trials for each in t.strikes)
        runs = sum(len(child.reports[News.AGENT_STARTED]) for child in self._worker.children)
        verdict = judge(self._story.count(), late)
        needless = runs - wasted - self._story.agent_runs
        return {**verdict, WORKER: Tally(max(needless, 0), lost=int(needless < 0))}

    def _least_refusals(self) -> int:
        """One frozen with a result in hand must try to record it, and be refused."""
        frozen = (*self._web.frozen, *self._worker.frozen)
        return sum(s.holds_a_result and bool(child.reports[News.CARRIED_ON]) for s, child in frozen)

    def _last_words(self) -> list[str]:
        """The logs go when the drill ends, so a job that went wrong shows how they ended."""
        return [
            f"{log.name}: {line}"
            for log in sorted(self._directory.glob("*.log"))
            for line in log.read_text(errors="replace").splitlines()[-_LOG_LINES:]
        ]

    def _striker(self, role: Role) -> Striker:
        trials = [t for t in self._trials if (t.subject == WORKER) == (role is Role.WORKER)]
        return Striker(self.github, trials, partial(self._fork, role), self._database.server)

    def _fork(self, role: Role, strikes: list[Strike]) -> Child:
        is_stuck = any(strike.point is Point.MID_AGENT for strike in strikes)
        environment = {
            **self._environment,
            **({"JOBCARD_LEASE_SECONDS": str(_LEASE_SECONDS[role])} if strikes else {}),
            "JOBCARD_AGENT_COMMAND": STUCK_AGENT if is_stuck else self._story.agent,
        }
        order = Order(
            role=role,
            side=self._side,
            environment=environment,
            directory=self._directory,
            strikes=strikes,
        )
        return self._forks.fork(order)

    async def _kill_all(self) -> None:
        self.github.webhook_url = None
        for child in (*self._web.children, *self._worker.children):
            with suppress(TrialError):  # It never started.
                await child.end(signal.SIGKILL)
