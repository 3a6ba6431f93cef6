"""One history: a stormy part, then a calm one in which everything must settle."""

import asyncio
from copy import deepcopy
from typing import Any

from bot.domain import invariants
from bot.domain.dossier import Dossier
from bot.domain.records import IssueKey
from bot.ledger import dossiers
from lab.simulation.checks.authority import AuthorityChecks
from lab.simulation.checks.ending import EndingChecks
from lab.simulation.checks.follow_ups import FollowUpChecks
from lab.simulation.checks.ledger import Knowledge, LedgerChecks
from lab.simulation.checks.stages import StageChecks
from lab.simulation.checks.writes import WriteChecks
from lab.simulation.crowd import Crowd
from lab.simulation.facts import Facts
from lab.simulation.fleet import Fleet
from lab.simulation.journal import Outcome
from lab.simulation.loop import VirtualLoop
from lab.simulation.stage import RULES, Stage
from lab.simulation.standing import standing_of
from lab.simulation.witness import Witness

# The longest wait between two acts: none, a moment, more than the lag, more than a lease.
_GAPS_SECONDS = {0: 1, 3: 2, 30: 4, 150: 2}
# The chance that the faults hold off until there is a pull request to follow up.
_QUIET_STARTS = {**dict.fromkeys(("ci", "review", "base", "courtesy"), 0.8), "backport": 0.4}
_PATIENT_ACTS = 5
_PATIENT_WAITS = 12
_SETTLING_SECONDS = 4 * 3600
_MOST_STEPS_AT_ONCE = 300
_NEWEST_LINES = """
    SELECT repository_id, issue_number, work_kind, max(sequence) FROM events GROUP BY 1, 2, 3
"""


class _FailedError(Exception):
    pass


def run_history(seed: int) -> Outcome:
    loop = VirtualLoop()
    history = _History(seed, loop)
    journal = history.stage.journal
    with journal.reading_the_log(), asyncio.Runner(loop_factory=lambda: loop) as runner:
        try:
            runner.run(history.play())
        except _FailedError:
            pass
        except Exception as error:
            journal.crashed(error)
    return journal.outcome


class _History:
    def __init__(self, seed: int, loop: VirtualLoop) -> None:
        self._loop = loop
        self.stage = stage = Stage(seed, loop.clock)
        self._facts = facts = Facts(stage)
        follow_ups = FollowUpChecks(stage, facts)
        authority = AuthorityChecks(stage, facts, follow_ups)
        stages, witness = StageChecks(stage, facts, authority), Witness(stage, facts)
        writes = WriteChecks(stage, facts, witness, authority, stages)
        self._ledger_checks = LedgerChecks(stage, writes, follow_ups)
        self._ending = EndingChecks(stage, facts, writes)
        self._crowd = Crowd(stage, facts, witness, writes)
        self._fleet = Fleet(
            stage, authority, stages, writes, self._ledger_checks, self._crowd.interfere
        )
        self._loses_ledger = stage.strikes(0.2)
        self._audited: set[tuple[Any, ...]] = set()
        self._backups: list[tuple[float, bytes, Knowledge]] = []

    async def play(self) -> None:
        await self.stage.database.empty()
        await self._storm()
        await self._settle()
        await self._audit()
        self._ending.check(self._crowd.subjects)

    async def _storm(self) -> None:
        stage = self.stage
        is_themed = stage.theme != "anything"
        if stage.strikes(0.9 if is_themed else 0.5):
            # Left to chance, people would end most work before it had a pull request.
            stage.is_calm = stage.strikes(_QUIET_STARTS.get(stage.theme, 0))
            await self._crowd.open_subject(is_wanted=True)
            for _ in range(_PATIENT_ACTS):
                await self._wait_for_a_turn()
                if not await self._crowd.help_to_publish():
                    break
            stage.is_calm = False
        for _ in range(stage.random.randint(3, 11)):
            await self._crowd.act()
            if stage.strikes(0.05):
                self._fleet.network.change_weather()
            if self._loses_ledger and stage.strikes(0.15):
                await self._replace_ledger()
            await self._wait(stage.pick(_GAPS_SECONDS) * stage.random.random())
            if is_themed and stage.strikes(0.6):
                await self._wait_for_a_turn()

    async def _wait_for_a_turn(self) -> None:
        """Until it is a person's turn, or they lose patience."""
        for _ in range(_PATIENT_WAITS):
            await self._wait(self.stage.random.uniform(5, 40))
            if self._crowd.has_a_turn:
                return

    async def _settle(self) -> None:
        stage = self.stage
        stage.is_calm = True
        stage.github.faults.clear()
        stage.journal.note("calm", "the faults stop")
        await self._fleet.network.deliver()
        await self._crowd.make_amends()
        deadline, quiet_since = stage.clock.now + _SETTLING_SECONDS, stage.clock.now
        while stage.clock.now < deadline:
            await self._do_what_is_due()
            if await self._crowd.follow_cards():
                continue
            if self._fleet.is_busy:
                quiet_since = stage.clock.now
            elif stage.clock.now > quiet_since + RULES.sweep_seconds:
                return
            self._advance(deadline)
        works = filter(None, (standing_of(stage, each) for each in self._crowd.subjects))
        standings = ", ".join(f"{work.subject} is {work.reason}" for work in works)
        stage.journal.fail("settles", f"the services never come to rest: {standings}")

    async def _do_what_is_due(self) -> None:
        stage = self.stage
        for _ in range(_MOST_STEPS_AT_ONCE):
            await self._fleet.network.deliver()
            await self._loop.idle()
            if stage.journal.outcome.failure:
                raise _FailedError
            await self._audit_what_changed()
            if self._loses_ledger and stage.strikes(0.05):
                knowledge = deepcopy(self._ledger_checks.knowledge)
                self._backups.append((self._loop.time(), stage.database.back_up(), knowledge))
            if not await self._fleet.start_a_job():
                return
            await self._loop.idle()
        stage.journal.fail("settles", "the services keep finding work while no time passes")
        raise _FailedError

    async def _wait(self, seconds: float) -> None:
        end = self.stage.clock.now + seconds
        while self.stage.clock.now < end:
            await self._do_what_is_due()
            self._advance(end)

    def _advance(self, end: float) -> None:
        clock = self.stage.clock
        times = [self._loop.next_timer(), *self._fleet.timers]
        clock.now = min([end, *(at for at in times if at and at > clock.now)])

    async def _replace_ledger(self) -> None:
        stage = self.stage
        await self._fleet.network.deliver()
        await self._loop.idle()
        down_seconds = RULES.lag_seconds + stage.random.uniform(1, 100)
        self._fleet.stop_all(down_seconds)
        self._ending.ledger_replaced_until = stage.clock.now + down_seconds
        await self._loop.idle()
        await self._audit()
        if self._backups and stage.strikes(0.5):
            kind, (taken_at, backup, knowledge) = "old_backup", stage.random.choice(self._backups)
            stage.database.restore(backup)
            stage.journal.note("operator", f"restores the ledger as it was at {taken_at:.2f}")
        else:
            kind, knowledge = "lost_ledger", Knowledge()
            await stage.database.empty()
            stage.journal.note("operator", "loses the ledger")
        stage.journal.count("Mishaps", kind)
        self._facts.adoptable_branches |= set(stage.repository.branches)
        self._ledger_checks.replaced(deepcopy(knowledge))

    async def _audit_what_changed(self) -> None:
        """Every change of state writes to the log, so an issue with no new line is as it was."""
        lines = set(map(tuple, self.stage.database.rows(_NEWEST_LINES)))
        for *key, _ in sorted(lines - self._audited):
            async with self._fleet.ledger.transaction() as tx:
                self._check(await dossiers.load(tx, IssueKey(*key)))
        self._audited = lines

    def _check(self, dossier: Dossier) -> None:
        for violation in invariants.violations(dossier):
            self.stage.journal.fail("ledger_contracts", str(violation))

    async def _audit(self) -> None:
        async with self._fleet.ledger.transaction() as tx:
            found = await dossiers.load_all(tx)
        for dossier in found:
            self._check(dossier)
