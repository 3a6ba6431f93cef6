"""Statements that SQLAlchemy compiles once, and that then go straight to the driver.

Building and dispatching a statement costs several times what the database spends on it.
"""

from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Boolean, Dialect, Executable, LargeBinary, TypeDecorator

Values = Mapping[str, Any]


class Rows(list[Any]):
    """Named tuples."""

    def first(self) -> Any:
        return self[0] if self else None

    def one(self) -> Any:
        (row,) = self
        return row

    def scalar(self) -> Any:
        return self[0][0] if self else None


class Shape:
    """Turns what a driver returns for a statement into named tuples."""

    def __init__(self, dialect: Dialect, statement: Any) -> None:
        columns = list(statement.exported_columns)
        fields = [str(column.key) for column in columns]
        self._row: Any = namedtuple("Row", fields, rename=True)  # type: ignore[misc]
        # The drivers give every other type as we want it.
        self._decoders = _by_place(
            column.type.dialect_impl(dialect).result_processor(dialect, None)
            if isinstance(column.type, TypeDecorator | Boolean)
            else None
            for column in columns
        )

    def row(self, record: Iterable[Any]) -> Any:
        return self._row._make(_converted(list(record), self._decoders))


class Prepared:
    def __init__(self, dialect: Dialect, statement: Any, names: tuple[str, ...]) -> None:
        compiled = _compiler(dialect)(dialect, statement, column_keys=names, for_executemany=True)
        self.sql: str = compiled.string
        self.table: str | None = statement.table.name if statement.is_dml else None
        # It writes nothing, locks nothing, and returns no artifact's bytes.
        self.is_light_read = self.sql.startswith(("SELECT", "WITH")) and not (
            statement.is_dml
            or " FOR " in self.sql
            or "pg_advisory" in self.sql
            or any(isinstance(each.type, LargeBinary) for each in statement.exported_columns)
        )
        self._order: Sequence[str] = compiled.positiontup
        self._encoders = _by_place(
            compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect)
            for name in self._order
        )
        self._shape = Shape(dialect, statement)

    def arguments(self, values: Values) -> list[Any]:
        return _converted([values[name] for name in self._order], self._encoders)

    def rows(self, records: Iterable[Iterable[Any]]) -> Rows:
        return Rows(map(self._shape.row, records))


@lru_cache(maxsize=8)
def _compiler(dialect: Dialect) -> Any:
    class SpellingOutConstants(dialect.statement_compiler):  # type: ignore[misc,name-defined]
        """Only then can a plan that is made once use a partial index."""

        def visit_bindparam(self, bind: Any, **options: Any) -> Any:
            return super().visit_bindparam(bind, **{**options, "literal_binds": not bind.required})

    return SpellingOutConstants


_Converters = list[tuple[int, Callable[[Any], Any]]]


def _by_place(converters: Iterable[Callable[[Any], Any] | None]) -> _Converters:
    return [(place, convert) for place, convert in enumerate(converters) if convert]


def _converted(values: list[Any], converters: _Converters) -> list[Any]:
    for place, convert in converters:
        values[place] = convert(values[place])
    return values


@lru_cache(maxsize=512)
def prepared(dialect: Dialect, statement: Executable, names: tuple[str, ...]) -> Prepared:
    return Prepared(dialect, statement, names)
