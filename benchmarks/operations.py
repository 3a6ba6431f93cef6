"""Times the operator's tools on a large made-up ledger: python -m benchmarks.operations [WORK]"""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Boolean, LargeBinary, Text, cast, insert, literal, select, text

from bot.cli.backups import write_backup
from bot.ledger import figures, tables
from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from bot.services.janitor import Janitor
from lab.postgres import Cluster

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


async def measure(name, url, work, directory):
    ledger = Ledger(url)
    await migrate(ledger)
    await fill(ledger, work)
    scrapes, steps, backups = [], [], []
    for _ in range(9):
        with timed(scrapes):
            async with ledger.reading() as tx:
                await figures.read(tx)
        with timed(steps):
            assert await Janitor(ledger, 1).step()
    with timed(backups):
        rows = sum((await write_backup(ledger, directory / f"{name}.gz")).values())
    await ledger.close()
    print(f"{name}: scrape {median_ms(scrapes)}, step of retention {median_ms(steps)}, ", end="")
    print(f"backup of {rows:,} rows {backups[0]:.0f} s")


def median_ms(times):
    return f"{statistics.median(times) * 1000:.0f} ms"


def main(work=20_000):
    helps = []
    for _ in range(9):
        with timed(helps):
            subprocess.run([JOBCARD, "--help"], check=True, capture_output=True)
    print(f"jobcard --help: {median_ms(helps)}")
    with tempfile.TemporaryDirectory() as name, Cluster() as cluster:
        directory = Path(name)
        asyncio.run(measure("SQLite", directory / "ledger.db", work, directory))
        asyncio.run(measure("PostgreSQL", cluster.create_database(), work, directory))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
