"""The named points inside a process: the real services, subclassed to stop at them."""

import asyncio
import os
import signal
import socket
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from bot.domain.effects import EditComment, PostComment, Receipt, ReplyInThread, Request
from bot.ledger.attempts import Claim, Ending
from bot.ledger.database import Ledger, LedgerUnavailableError, Transaction
from bot.ledger.outbox import Taken
from bot.ports import RepositoryView
from bot.services.agent_runs import Runner
from bot.services.authoring import Draft
from bot.services.execution import Execution
from bot.services.publisher import Outcome, Publisher
from bot.services.worker import Worker
from lab.drill.messages import News, Report
from lab.drill.stories.story import HALFWAY_FILE
from lab.drill.trials import Blow, Point, Strike, Write

T = TypeVar("T")

_POLL_SECONDS = 0.02


class Switchboard:
    def __init__(self, channel: socket.socket, strikes: list[Strike], cues: Path) -> None:
        self.strikes = strikes
        self.open_transactions = 0
        self._channel = channel
        self._cues = cues
        self._stopped_in: str | None = None

    def tell(self, news: News, detail: object = "") -> None:
        line = Report(news=news, detail=str(detail)).model_dump_json()
        self._channel.sendall(f"{line}\n".encode())

    async def reach(self, point: Point, item_id: str, request: Request | None = None) -> None:
        for place, strike in enumerate(self.strikes):
            if strike.point is point and self._is_for(strike.write, request):
                await self._suffer(place, strike.blow, item_id)
                return

    def finish(self, item_id: str) -> None:
        if item_id == self._stopped_in:
            self._stopped_in = None
            self.tell(News.CARRIED_ON)

    async def _suffer(self, place: int, blow: Blow, item_id: str) -> None:
        # Frozen inside a transaction it would keep its locks, and nobody could take over from it.
        while blow is Blow.FREEZE and self.open_transactions:
            await asyncio.sleep(0.001)
        self.strikes, self._stopped_in = [], item_id
        self.tell(News.POINT_REACHED, place)
        os.kill(os.getpid(), signal.SIGKILL if blow is Blow.KILL else signal.SIGSTOP)

    def _is_for(self, write: Write | None, request: Request | None) -> bool:
        if write is None or request is None:
            return write is None and request is None
        if write.effect != request.kind or (write.cue and not (self._cues / write.cue).exists()):
            return False
        is_comment = isinstance(request, PostComment | EditComment | ReplyInThread)
        return not is_comment or write.containing in str(request)


def switched_ledger(board: Switchboard) -> type[Ledger]:
    class SwitchedLedger(Ledger):
        @asynccontextmanager
        async def transaction(self) -> AsyncIterator[Transaction]:
            board.open_transactions += 1
            try:
                async with super().transaction() as tx:
                    yield tx
            finally:
                board.open_transactions -= 1

    return SwitchedLedger


def switched_publisher(board: Switchboard, base: type[Publisher]) -> type[Publisher]:
    answered: set[Taken] = set()

    async def reach(point: Point, taken: Taken) -> None:
        await board.reach(point, taken.effect.effect_id, taken.effect.request)

    class SwitchedPublisher(Publisher):
        async def run(self, slots: int, stop: asyncio.Event) -> None:
            # Killed for one write, it must not take another past the point that awaits that one.
            # Frozen for one, it would freeze another at a point that the trial does not name.
            is_to_freeze = any(each.blow is Blow.FREEZE for each in board.strikes)
            await super().run(1 if len(board.strikes) > 1 or is_to_freeze else slots, stop)

        async def handle(self, taken: Taken) -> None:
            await super().handle(taken)
            board.finish(taken.effect.effect_id)

        async def _perform(self, taken: Taken, view: RepositoryView) -> Receipt:
            await reach(Point.BEFORE_SENDING, taken)
            receipt = await super()._perform(taken, view)
            await reach(Point.ANSWERED_UNRECORDED, taken)
            answered.add(taken)
            return receipt

        async def _check_claim(self, taken: Taken) -> None:
            await super()._check_claim(taken)
            await reach(Point.CLAIM_CHECKED, taken)

        async def _look_up(self, taken: Taken) -> Outcome:
            await reach(Point.RECOVERY_BEGUN, taken)
            outcome = await super()._look_up(taken)
            await reach(Point.RECOVERY_UNRECORDED, taken)
            return outcome

        async def _record(self, taken: Taken, outcome: Outcome) -> None:
            try:
                await super()._record(taken, outcome)
            except LedgerUnavailableError:
                board.tell(News.LEDGER_MISSED)
                raise
            if taken in answered:
                await reach(Point.RECORDED, taken)

    return type("Publisher", (SwitchedPublisher, base), {})


def switched_worker(board: Switchboard, data_dir: Path) -> type[Worker]:
    async def watching_the_agent(held: Claim, job: Awaitable[T]) -> T:
        async def watch() -> None:
            # Unlike Path.rglob, this bears with directories that vanish under it.
            while not any(HALFWAY_FILE in files for _, _, files in os.walk(data_dir)):
                await asyncio.sleep(_POLL_SECONDS)
            await board.reach(Point.MID_AGENT, held.attempt.attempt_id)

        if all(strike.point is not Point.MID_AGENT for strike in board.strikes):
            return await job
        watcher = asyncio.create_task(watch())
        try:
            return await job
        finally:
            watcher.cancel()

    class SwitchedWorker(Worker):
        async def handle(self, held: Claim) -> None:
            await watching_the_agent(held, super().handle(held))
            board.finish(held.attempt.attempt_id)

    return SwitchedWorker


def switched_runner(board: Switchboard) -> type[Runner]:
    class SwitchedRunner(Runner):
        async def run(self, *arguments: Any, **named: Any) -> Any:
            board.tell(News.AGENT_STARTED)
            return await super().run(*arguments, **named)

    return SwitchedRunner


def switched_execution(board: Switchboard) -> type[Execution]:
    class SwitchedExecution(Execution):
        async def _submit(self, draft: Draft) -> Any:
            await board.reach(Point.CANDIDATE_SEALED, self._held.attempt.attempt_id)
            return await super()._submit(draft)

        async def _judge(self, stored: Any) -> Ending:
            await board.reach(Point.CANDIDATE_STORED, self._held.attempt.attempt_id)
            return await super()._judge(stored)

        async def _sign(self, stored: Any) -> Any:
            signed = await super()._sign(stored)
            await board.reach(Point.CANDIDATE_SIGNED, self._held.attempt.attempt_id)
            return signed

    return SwitchedExecution
