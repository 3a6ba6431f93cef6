"""Keeps an agent's transcript in the ledger, and its end there while it still grows."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from bot.domain.foreign_text import clean_log
from bot.ledger import transcripts
from bot.ledger.database import Transaction
from bot.ledger.waiting import wait_at_most
from bot.services.fence import Fence

_LIVE_CHARACTERS = 256 * 1024
_LIVE_SECONDS = 2


async def keep_transcript(
    fence: Fence, output: str, characters: int, quota_bytes: int | None = None
) -> None:
    text = await asyncio.to_thread(clean_log, output, characters)

    async def store(tx: Transaction) -> bool:
        is_held = await fence.is_held(tx, "result: transcript")
        if is_held:
            await transcripts.store(tx, fence.held.attempt.attempt_id, text, quota_bytes)
        return is_held

    await fence.write(store)


@asynccontextmanager
async def live_transcript(fence: Fence) -> AsyncIterator[Callable[[str], None]]:
    latest, has_grown, is_over = "", asyncio.Event(), asyncio.Event()

    def on_output(text: str) -> None:
        nonlocal latest
        latest = text
        has_grown.set()

    async def keep_up() -> None:
        while await has_grown.wait() and not is_over.is_set():
            has_grown.clear()
            # Twice what is kept, so that a secret which the cut goes through is not kept in part.
            await keep_transcript(fence, latest[-2 * _LIVE_CHARACTERS :], _LIVE_CHARACTERS)
            await wait_at_most(is_over, _LIVE_SECONDS)

    writer = asyncio.create_task(keep_up())
    try:
        yield on_output
    finally:
        # It is left to end by itself: cancelling it could cut a transaction in half.
        is_over.set()
        has_grown.set()
        await asyncio.gather(writer, return_exceptions=True)
