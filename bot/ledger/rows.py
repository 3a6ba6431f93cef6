"""Between the domain's records and the tables' rows."""

from collections.abc import Hashable
from functools import cache, lru_cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Row, Table, and_, bindparam

from bot.domain.records import IssueKey

T = TypeVar("T")

_KEY = ("repository_id", "issue_number", "work_kind")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def from_values(kind: type[T], values: object) -> T:
    record: T = _adapter(cast(Hashable, kind)).validate_python(values)
    return record


def from_row(kind: type[T], row: Row[Any]) -> T:
    return from_values(kind, dict(zip(row._fields, row, strict=True)))


def to_row(record: object, key: IssueKey | None = None) -> dict[str, Any]:
    values: dict[str, Any] = _adapter(cast(Hashable, type(record))).dump_python(record)
    return {**values, **key_values(key)} if key else values


def key_values(key: IssueKey) -> dict[str, int | str]:
    return dict(zip(_KEY, (key.repository_id, key.number, key.kind), strict=True))


def key_columns(table: Table) -> list[ColumnElement[Any]]:
    return [table.c[name] for name in _KEY]


def key_of(row: Row[Any]) -> IssueKey:
    return IssueKey(row.repository_id, row.issue_number, row.work_kind)


# Building a condition costs more than running it.
@lru_cache(maxsize=4096)
def of_issue(table: Table, key: IssueKey) -> ColumnElement[bool]:
    return and_(*(table.c[name] == value for name, value in key_values(key).items()))


@cache
def of_this_issue(table: Table) -> ColumnElement[bool]:
    """For a statement that is built once, and run with `this_issue`."""
    return and_(*(table.c[name] == bindparam(f"this_{name}") for name in _KEY))


def this_issue(key: IssueKey) -> dict[str, int | str]:
    return {f"this_{name}": value for name, value in key_values(key).items()}


def same_issue(one: Table, other: Table) -> ColumnElement[bool]:
    return and_(*(one.c[name] == other.c[name] for name in _KEY))
