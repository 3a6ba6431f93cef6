"""`jobcard logs`."""

import asyncio
import json

from bot.cli.records import find_work
from bot.cli.storage import existing_ledger
from bot.domain.records import Attempt
from bot.domain.wording.reasons import wording_for
from bot.ledger import attempts, transcripts

_POLL_SECONDS = 0.5
_ANCHOR_CHARACTERS = 4_000
_GAP = "[…]\n"


async def logs(issue: str, kind: str | None, follows: bool, as_json: bool) -> None:
    printer = _Printer(as_json)
    async with existing_ledger() as ledger:
        while True:
            async with ledger.reading() as tx:
                key, work = await find_work(tx, issue, kind)
                made = await attempts.of_work(tx, work.work_id)
                unread = [each for each in made if each.attempt_id not in printer.finished]
                kept = [(each, await transcripts.get(tx, each.attempt_id)) for each in unread]
            for attempt, text in kept:
                printer.show(attempt, text, expects_more=follows and attempt.state.is_live)
            if not follows or not work.state.is_under_way:
                break
            kind = key.kind
            await asyncio.sleep(_POLL_SECONDS)
    if follows and not as_json:
        print(f"=== {work.state}: {wording_for(work.reason, work.kind).headline}")


def unseen(shown: str, text: str) -> str:
    """What `text` adds to `shown`. Each is the end of a transcript whose start may have gone."""
    if text.startswith(shown):
        return text[len(shown) :]
    _, anchor, rest = text.rpartition(shown[-_ANCHOR_CHARACTERS:])
    if anchor:
        return rest
    # Its last line may have been rewritten, having turned out to hold a secret.
    whole_lines = shown[: shown.rfind("\n") + 1]
    return _GAP + text if whole_lines == shown else "\n" + unseen(whole_lines, text)


class _Printer:
    def __init__(self, as_json: bool) -> None:
        self.finished: set[str] = set()
        self._as_json = as_json
        self._shown: dict[str, str] = {}

    def show(self, attempt: Attempt, text: str | None, *, expects_more: bool) -> None:
        is_first = attempt.attempt_id not in self._shown
        shown = self._shown.get(attempt.attempt_id, "")
        latest = text or shown
        added, self._shown[attempt.attempt_id] = unseen(shown, latest), latest
        if latest and not expects_more:
            added += "\n"
        if not expects_more:
            self.finished.add(attempt.attempt_id)
        if self._as_json:
            if added or is_first or not expects_more:
                names = ("attempt_id", "number", "stage", "agent", "state", "cause")
                print(
                    json.dumps({**{name: getattr(attempt, name) for name in names}, "text": added}),
                    flush=True,
                )
            return
        run = f"Run {attempt.number} ({attempt.stage}), {attempt.agent}"
        heading = f"=== {run}: {attempt.cause or attempt.state}\n"
        is_missing = text is None and not shown and not expects_more
        body = "(no transcript)\n" if is_missing else added
        ending = heading if not is_first and not expects_more else ""
        print(heading * is_first + body + ending, end="", flush=True)
