"""Looks at one issue: reads the ledger, then GitHub, decides, and records the decision."""

from contextlib import suppress
from dataclasses import replace

import structlog
from structlog.contextvars import bind_contextvars

from bot.domain.lifecycles import Reason, WorkState
from bot.domain.observations import Observation, UnreadError
from bot.domain.policy.decide import decide, decide_parked, decide_unseen
from bot.domain.records import Decision, Snapshot
from bot.domain.rules import Rules, backoff_seconds
from bot.ledger import issues, line, repositories, snapshots
from bot.ledger.census import Census
from bot.ledger.database import Ledger, LedgerUnavailableError, Topic
from bot.ledger.issues import Look
from bot.ports import (
    CodeHost,
    HostUnavailableError,
    InfrastructureError,
    IssueGoneError,
    NoAccessError,
    RefusedError,
)
from bot.services.leases import Lease
from bot.services.service import BatchService

log = structlog.get_logger()

_CRASHES_BEFORE_PARKING = 3
_REFUSALS_BEFORE_BELIEF = 4
_SLOWEST_RETRY_SECONDS = 300


class Scheduler(BatchService[Look]):
    topic = Topic.LOOK

    def __init__(self, ledger: Ledger, host: CodeHost, rules: Rules, lease: Lease) -> None:
        super().__init__(ledger)
        self._host = host
        self._rules = rules
        self._lease = lease
        self._census = Census()

    async def claim_some(self, most: int) -> list[Look]:
        async with self.ledger.transaction() as tx:
            return await issues.claim_looks(tx, self._lease.seconds, most)

    async def handle(self, look: Look) -> None:
        try:
            await self._lease.keep(lambda: self._hold(look, self._lease.seconds), self._look(look))
        except LedgerUnavailableError:
            raise
        except InfrastructureError as error:
            log.warning("could not read the issue", error=str(error))
            wait = error.retry_after_seconds if isinstance(error, HostUnavailableError) else None
            await self._back_off(look, wait)
        except Exception as error:
            log.exception("the look at an issue crashed")
            await self._back_off(look)
            if look.failures + 1 >= _CRASHES_BEFORE_PARKING:
                await self._park(look, type(error).__name__)

    async def hand_over(self, look: Look) -> None:
        await self._hold(look, 0)

    async def _look(self, look: Look) -> None:
        # The ledger is read first, so GitHub's answers are at least as new as the snapshot.
        async with self.ledger.transaction() as tx:
            snapshot = await snapshots.load(tx, look.key, self._census)
        bind_contextvars(repository=snapshot.installed.full_name)
        seen = Observation()
        try:
            decision = await self._decide(snapshot, seen)
            if _needs_the_line_counted(snapshot, decision):
                async with self.ledger.transaction() as tx:
                    crowd = await line.counted(tx, snapshot.crowd, look.key, snapshot.work)
                decision = await self._decide(replace(snapshot, crowd=crowd), seen)
            installed = replace(snapshot.installed, full_name=seen.repository().full_name)
        except (IssueGoneError, NoAccessError, RefusedError) as error:
            conflict = "issue_gone" if isinstance(error, IssueGoneError) else "access_lost"
            if isinstance(error, RefusedError):
                # A new issue answers 404 for a moment, so one refusal shows nothing.
                if look.failures < _REFUSALS_BEFORE_BELIEF:
                    raise
                is_hidden = (
                    error.status == 404 and ("issue", (look.key.number,)) not in seen.answers
                )
                conflict = "issue_hidden" if is_hidden else conflict
            decision = decide_unseen(snapshot, self._rules, conflict, str(error))
            installed = snapshot.installed
        async with self.ledger.transaction() as tx:
            if installed != snapshot.installed:
                await repositories.remember(tx, [installed])
            is_recorded = await snapshots.commit(tx, snapshot, decision)
            again_at = decision.look_again_at if is_recorded else snapshot.now
            # Counted from the look's end: after a slow one, the issue must not be due at once.
            await issues.finish_look(tx, look, again_at and again_at + (tx.now - snapshot.now))
            touched = filter(None, (snapshot.work, *decision.works.values()))
            if any(each.state in (WorkState.ELIGIBLE, WorkState.OWNED) for each in touched):
                tx.topics.add(Topic.ATTEMPT)  # It may start now, or have left a slot free.
        if is_recorded:
            await self._pass_on_place(snapshot, decision)

    async def _pass_on_place(self, snapshot: Snapshot, decision: Decision) -> None:
        """In a transaction of its own, which locks only the other issue. It only spares a wait."""
        was = snapshot.work
        now = decision.works.get(was.work_id) if was else None
        if was and now and was.has_place and not (now.is_live and now.has_place):
            async with self.ledger.transaction() as tx:
                repository_id = snapshot.key.repository_id
                await issues.wake(
                    tx, await line.longest_held_back(tx, repository_id, Reason.PULL_REQUEST_CAP)
                )

    async def _decide(self, snapshot: Snapshot, seen: Observation) -> Decision:
        view = self._host.view(snapshot.installed)
        while True:
            try:
                return decide(snapshot, seen, self._rules)
            except UnreadError as unread:
                question = unread.question
            name, arguments = question
            seen.answers[question] = await getattr(view, name)(*arguments)

    async def _hold(self, look: Look, seconds: float) -> bool:
        async with self.ledger.transaction() as tx:
            await issues.extend_look(tx, look.key, seconds)
        return True

    async def _back_off(self, look: Look, seconds: float | None = None) -> None:
        failures = look.failures + 1
        wait = backoff_seconds(failures, vars(look.key), most=_SLOWEST_RETRY_SECONDS)
        async with self.ledger.transaction() as tx:
            await issues.hold(tx, look.key, max(wait, seconds or 0), failures)

    async def _park(self, look: Look, detail: str) -> None:
        with suppress(Exception):  # The crash is logged; the records themselves may be its cause.
            async with self.ledger.transaction() as tx:
                snapshot = await snapshots.load(tx, look.key)
                await snapshots.commit(tx, snapshot, decide_parked(snapshot, self._rules, detail))


def _needs_the_line_counted(snapshot: Snapshot, decision: Decision) -> bool:
    """Work that was read with no count of the queue turns out to join it, or to begin anew."""
    was = snapshot.work
    if was is None or line.matters_to(was):
        return False
    changed = decision.works.values()
    return any(line.matters_to(each) or each.work_id != was.work_id for each in changed)
