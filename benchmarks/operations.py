"""Times the operator's tools on a large made-up ledger."""

import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Boolean, LargeBinary, Text, cast, insert, literal, select, text

from benchmarks.rig import DATABASES, row
from bot.cli.backups import write_backup
from bot.ledger import figures, tables
from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from bot.services.janitor import Janitor

WORK = 20_000
ROWS_PER_WORK = {
    "input_states": 1,
    "work": 1,
    "attempts": 2,
    "artifacts": 1,
    "effects": 5,
    "accounts": 1,
    "events": 10,
}
STATES = {"work": "completed", "attempts": "success", "effects": "committed"}
JOBCARD = Path(sys.executable).with_name("jobcard")


def made_up(table, column, number, work):
    if column.name == "state":
        return literal(STATES.get(table.name, "committed"))
    if column.name == "cause":
        return literal("accepted")
    if column.nullable:
        return None
    if column.foreign_keys:
        return cast(number % work, Text)
    if isinstance(column.type, tables.Json):
        return literal("[]")
    if isinstance(column.type, Boolean | LargeBinary):
        return literal(True if isinstance(column.type, Boolean) else bytes(2_000))
    return cast(number, Text) if isinstance(column.type, Text | tables.Words) else number


async def fill(ledger, work):
    for name, each in ROWS_PER_WORK.items():
        table = tables.metadata.tables[name]
        numbers = select(literal(0).label("n")).cte(recursive=True)
        numbers = numbers.union_all(select(numbers.c.n + 1).where(numbers.c.n + 1 < work * each))
        values = {c.name: made_up(table, c, numbers.c.n, work) for c in table.columns}
        values = {name: value for name, value in values.items() if value is not None}
        async with ledger.transaction() as tx:
            await tx.execute(insert(table).from_select(list(values), select(*values.values())))
            await tx.execute(text(f"ANALYZE {name}" if tx.is_postgresql else "SELECT 1"))


@contextmanager
def timed(times):
    start = time.perf_counter()
    yield
    times.append(time.perf_counter() - start)


async def time_tools(rig, kind):
    ledger = Ledger(rig.new_database(kind))
    await migrate(ledger)
    await fill(ledger, WORK)
    scrapes, steps, backups = [], [], []
    for _ in range(9):
        with timed(scrapes):
            async with ledger.reading() as tx:
                await figures.read(tx)
        with timed(steps):
            assert await Janitor(ledger, 1).step()
    with timed(backups):
        rows = sum((await write_backup(ledger, rig.new_path(".gz"))).values())
    await ledger.close()
    name = f"A scrape, a step of retention and a backup, {rows:,} rows, {kind}"
    return row(name, f"{median_ms(scrapes)}, {median_ms(steps)}, {backups[0]:.0f} s")


def median_ms(times):
    return f"{statistics.median(times) * 1000:.0f} ms"


async def measure(rig):
    helps = []
    for _ in range(9):
        with timed(helps):
            subprocess.run([JOBCARD, "--help"], check=True, capture_output=True)
    yield row("`jobcard --help`", median_ms(helps))
    for kind in DATABASES:
        yield await time_tools(rig, kind)
