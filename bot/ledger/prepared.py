"""Statements that SQLAlchemy compiles once, and that then go straight to the driver.

Building and dispatching a statement costs several times what the database spends on it.
"""

from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Boolean, Dialect, Executable, TypeDecorator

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


class Prepared:
    def __init__(self, dialect: Dialect, statement: Any, names: tuple[str, ...]) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=names, for_executemany=True)
        expanded = compiled.construct_expanded_state(dict.fromkeys(names))
        self.sql: str = expanded.statement
        self._constants = expanded.parameters
        self._order: Sequence[str] = expanded.positiontup
        encoders = {
            name: bind.type.dialect_impl(dialect).bind_processor(dialect)
            for name, bind in compiled.binds.items()
        }
        self._encoders = _by_place(map({**encoders, **expanded.processors}.get, self._order))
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

    def arguments(self, values: Values) -> list[Any]:
        known = {**self._constants, **values}
        return _converted([known[name] for name in self._order], self._encoders)

    def rows(self, records: Iterable[Iterable[Any]]) -> Rows:
        return Rows([self._row._make(_converted(list(each), self._decoders)) for each in records])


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
