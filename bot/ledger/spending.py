"""Calls to models, and the running total of each account. A reservation counts as spent."""

from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import bindparam, delete, select, update

from bot.domain.budget import Account, Amount
from bot.domain.records import Attempt
from bot.domain.usage import Usage
from bot.ledger import tables, tallies
from bot.ledger.database import Transaction
from bot.ledger.tables import accounts, attempts, calls

_ACCOUNT = select(accounts).where(accounts.c.key == bindparam("key"))
_RELEASE = (
    delete(calls)
    .where(calls.c.call_id == bindparam("id"))
    .returning(*calls.c["accounts", "tokens", "micro_usd"])
)


async def balances(tx: Transaction, wanted: Sequence[Account]) -> list[tuple[Account, Amount]]:
    """Locked until the transaction ends, so that parallel calls cannot share what is left."""
    totals = await _lock(tx, [account.key for account in wanted])
    return [(account, totals[account.key]) for account in wanted]


async def _lock(tx: Transaction, keys: Sequence[str]) -> dict[str, Amount]:
    empty = [{"key": key, **asdict(Amount())} for key in sorted(keys)]
    await tx.store(accounts, empty, overwrite=False)
    found = select(accounts).where(accounts.c.key.in_(keys)).order_by(accounts.c.key)
    rows = await tx.execute(found.with_for_update())
    return {row.key: Amount(row.tokens, row.micro_usd) for row in rows}


async def spent(tx: Transaction, key: str) -> Amount:
    row = (await tx.run(_ACCOUNT, key=key)).first()
    return Amount(row.tokens, row.micro_usd) if row else Amount()


async def has_calls_in_flight(tx: Transaction, key: str) -> bool:
    """Those of an attempt that has ended will never settle, so they do not count."""
    live = select(calls.c.accounts).join(attempts).where(attempts.c.lease_until.is_not(None))
    return any(key in keys for keys in (await tx.execute(live.where(calls.c.is_open))).scalars())


async def reserve(
    tx: Transaction, call_id: str, attempt: Attempt, model: str, keys: Sequence[str], most: Amount
) -> None:
    row = {
        "call_id": call_id,
        "attempt_id": attempt.attempt_id,
        "at": tx.now,
        "model": model,
        "accounts": keys,
        "is_open": True,
        "usage": None,
        **asdict(most),
    }
    await tx.store(calls, [row])
    await _add(tx, keys, most)


async def release(tx: Transaction, call_id: str) -> None:
    """Undo the reservation, if there is one, for a call that was never made."""
    for row in await tx.run(_RELEASE, id=call_id):
        await _lock(tx, row.accounts)
        await _add(tx, row.accounts, Amount(-row.tokens, -row.micro_usd))


async def settle(tx: Transaction, call_id: str, used: tuple[Usage, Amount] | None) -> None:
    """Not fenced: the money is spent whoever holds the work now. A repeat changes nothing."""
    this = (calls.c.call_id == call_id) & calls.c.is_open
    row = (await tx.execute(select(calls).where(this).with_for_update())).first()
    if row is None:
        return
    values = {"usage": asdict(used[0]), **asdict(used[1])} if used else {}
    await tx.execute(update(calls).where(this).values(is_open=False, **values))
    if used:
        await _lock(tx, row.accounts)
        change = Amount(used[1].tokens - row.tokens, used[1].micro_usd - row.micro_usd)
        await _add(tx, row.accounts, change)
        await tallies.count_late_cost(tx, row.attempt_id, change.micro_usd)


async def _add(tx: Transaction, keys: Sequence[str], amount: Amount) -> None:
    totals = {name: accounts.c[name] + value for name, value in asdict(amount).items()}
    await tx.execute(update(accounts).where(accounts.c.key.in_(keys)).values(totals))


async def models(tx: Transaction, work_id: str) -> list[str]:
    """Those that have answered a call for this work."""
    made = (
        select(calls.c.model, calls.c.usage)
        .join(tables.attempts)
        .where(tables.attempts.c.work_id == work_id)
    )
    return sorted({row.model for row in await tx.execute(made) if row.usage})
