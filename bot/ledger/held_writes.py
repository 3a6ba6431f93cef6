"""Writes that go to PostgreSQL as one statement, since each round trip costs more than they do.

The parts of such a statement do not see each other and run in no fixed order, so no two of them
write to one table. Foreign keys are checked at its end.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from bot.ledger.prepared import Prepared, Values

# Each number of rows makes another statement for the server to plan and keep.
_MOST_ROWS = 6
_INSERT = re.compile(r"(INSERT .*? VALUES )(\(.*?\))( ON CONFLICT [^$]*|)")
_PARAMETER = re.compile(r"\$(\d+)")


class HeldWrites:
    def __init__(self) -> None:
        self._rows: dict[Prepared, list[list[Any]]] = {}

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, query: Prepared, batch: Sequence[Values]) -> bool:
        """False if it cannot go with those that are held."""
        # Only a plain insert is sure not to meet a row of its earlier self.
        is_appended = query in self._rows and " ON CONFLICT " not in query.sql
        if not is_appended and any(each.table == query.table for each in self._rows):
            return False
        rows = [*self._rows.get(query, ()), *map(query.arguments, batch)]
        if len(rows) > (_MOST_ROWS if query.sql.startswith("INSERT") else 1):
            return False
        self._rows[query] = rows
        return True

    def take(self) -> list[Any]:
        """The statement, and then its arguments."""
        held, self._rows = self._rows, {}
        sql = _joined(tuple((query.sql, len(rows), len(rows[0])) for query, rows in held.items()))
        return [sql, *(value for rows in held.values() for row in rows for value in row)]


@lru_cache(maxsize=512)
def _joined(writes: tuple[tuple[str, int, int], ...]) -> str:
    parts, used = [], 0
    for sql, rows, width in writes:
        insert = _INSERT.fullmatch(sql)
        assert insert or rows == 1
        start, row, end = insert.groups() if insert else ("", sql, "")
        parts.append(start + ", ".join(_shifted(row, used + n * width) for n in range(rows)) + end)
        used += rows * width
    *others, last = parts
    named = ", ".join(f"write_{n} AS ({part})" for n, part in enumerate(others))
    return f"WITH {named} {last}" if others else last


def _shifted(sql: str, by: int) -> str:
    return _PARAMETER.sub(lambda match: f"${int(match[1]) + by}", sql)
