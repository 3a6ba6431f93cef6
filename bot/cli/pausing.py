"""`jobcard pause` and `jobcard resume`."""

import json
from dataclasses import dataclass

from bot.cli.errors import UsageError
from bot.cli.storage import existing_ledger
from bot.domain.foreign_text import one_line, visible
from bot.ledger import repositories, switches
from bot.ledger.database import Transaction


@dataclass(frozen=True)
class NamedPause(switches.Pause):
    # None for the whole App.
    repository: str | None


async def switch(repository: str | None, as_json: bool, *, is_pause: bool) -> None:
    async with existing_ledger() as ledger, ledger.transaction() as tx:
        for scope in await _scopes(tx, repository):
            await (
                switches.pause(tx, switches.OPERATOR, scope)
                if is_pause
                else switches.resume(tx, scope)
            )
        pauses = await in_force(tx)
    print(json.dumps([vars(each) for each in pauses]) if as_json else in_words(pauses))


async def _scopes(tx: Transaction, repository: str | None) -> list[int]:
    if repository is None:
        return [switches.WHOLE_APP]
    if named := await repositories.named(tx, visible(repository.strip())):
        return [each.repository_id for each in named]
    raise UsageError(f"the ledger knows no repository {repository!r}; write it as OWNER/REPO")


async def in_force(tx: Transaction) -> list[NamedPause]:
    named = []
    for each in sorted(await switches.listing(tx), key=lambda each: each.repository_id):
        is_all = each.repository_id == switches.WHOLE_APP
        name = None if is_all else (await repositories.get(tx, each.repository_id)).full_name
        named.append(NamedPause(**vars(each), repository=name))
    return named


def in_words(pauses: list[NamedPause]) -> str:
    if not pauses:
        return "Nothing is paused."
    names = (f"{each.repository or 'the whole App'} (by {each.actor})" for each in pauses)
    return f"Paused: {', '.join(one_line(name, 200) for name in names)}. No new attempt starts."
