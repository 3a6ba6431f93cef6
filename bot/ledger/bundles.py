"""Several queries as one statement: one round trip, and all of it as of one moment."""

from collections import Counter
from functools import lru_cache
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, Dialect, Select, cast, literal, null, type_coerce, union_all
from sqlalchemy.types import TypeDecorator, TypeEngine

from bot.ledger.database import Transaction
from bot.ledger.prepared import Rows, Shape

Query = Select[*tuple[Any, ...]]
# A column of the union, which the queries share: a type, and which one of that type.
_Slot = tuple[type[TypeEngine[Any]], int]


class Bundle:
    """Built only once. Each query's rows come in no particular order."""

    def __init__(self, **queries: Query) -> None:
        self._queries = queries
        slotted = {name: _slotted(query) for name, query in queries.items()}
        slots = list(dict.fromkeys(slot for each in slotted.values() for slot in each))
        self._pickers = {
            name: itemgetter(*(slots.index(slot) for slot in own), -1)
            for name, own in slotted.items()
        }

        def widened(name: str) -> Query:
            cells = [
                type_coerce(slotted[name][slot], slot[0])
                if slot in slotted[name]
                else cast(null(), slot[0])
                for slot in slots
            ]
            named = (cell.label(f"c{n}") for n, cell in enumerate([*cells, literal(name)]))
            return queries[name].with_only_columns(*named, maintain_column_froms=True)

        self._union = union_all(*map(widened, queries))

    async def read(self, tx: Transaction, **values: Any) -> dict[str, Rows]:
        found = {name: Rows() for name in self._queries}
        for record in await tx.run(self._union, **values):
            *cells, name = self._pickers[record[-1]](record)
            found[name].append(_shape(tx.connection.dialect, self._queries[name]).row(cells))
        return found


def _slotted(query: Query) -> dict[_Slot, ColumnElement[Any]]:
    taken = Counter[type[TypeEngine[Any]]]()
    slots = {}
    for column in query.selected_columns:
        kind = column.type
        stored = type(kind.impl_instance if isinstance(kind, TypeDecorator) else kind)
        taken[stored] += 1
        slots[stored, taken[stored]] = column
    return slots


@lru_cache(maxsize=512)
def _shape(dialect: Dialect, query: Query) -> Shape:
    return Shape(dialect, query)
