"""`jobcard status`."""

import json
import sys

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bot.cli import pausing
from bot.cli.storage import MissingLedgerError, existing_ledger
from bot.domain.foreign_text import one_line
from bot.domain.wording.amounts import duration
from bot.domain.wording.reasons import wording_for
from bot.ledger import switches, works
from bot.ledger.works import Listed

MOST_ENDED = 1_000


async def status(as_json: bool, everything: bool = False) -> None:
    try:
        async with existing_ledger() as ledger, ledger.reading() as tx:
            found = await works.current(tx, None if everything else MOST_ENDED)
            pauses = await pausing.in_force(tx)
    except MissingLedgerError as error:
        # Before the first `serve` this is no failure: there is no work.
        print(f"jobcard: {error}", file=sys.stderr)
        print("[]" if as_json else "No work.")
        return
    listed = list(found)
    if not everything and sum(not item.work.is_live for item in listed) == MOST_ENDED:
        print(f"jobcard: of ended work, the last {MOST_ENDED:,} only; see --all", file=sys.stderr)
    if as_json:
        paused = {each.repository_id for each in pauses}
        print(json.dumps([_describe(item, tx.now, paused) for item in listed]))
        return
    if listed:
        Console().print(_table(listed, tx.now))
    else:
        print("No work yet. Add the label to an issue to start some.")
    if pauses:
        print(pausing.in_words(pauses))


def _describe(item: Listed, now: float, paused: set[int]) -> dict[str, object]:
    work = item.work
    return {
        "work_id": work.work_id,
        "repository": item.repository,
        "issue": item.key.number,
        "kind": item.key.kind,
        "round": work.round,
        "state": work.state,
        "reason": work.reason,
        "detail": work.detail,
        "next": wording_for(work.reason, work.kind).owner.lower(),
        "age_seconds": round(now - work.since),
        "epoch": work.epoch,
        "branch": work.branch if work.head else None,
        "head_sha": work.head,
        "pull_request": work.pull_request,
        "is_paused": work.is_live
        and not paused.isdisjoint((switches.WHOLE_APP, item.key.repository_id)),
    }


def _table(listed: list[Listed], now: float) -> Table:
    table = Table("Issue", "Kind", "State", "Why", "For", "Next", "PR", box=None, pad_edge=False)
    for item in listed:
        work, wording = item.work, wording_for(item.work.reason, item.work.kind)
        cells = (
            one_line(f"{item.repository}#{item.key.number}", 100),
            one_line(item.key.kind, 100),
            work.state,
            wording.headline,
            duration(now - work.since),
            wording.owner if work.is_live else "",
            f"#{work.pull_request}" if work.pull_request else "",
        )
        table.add_row(*map(Text, cells))
    return table
