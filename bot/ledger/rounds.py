"""An issue's latest round of work, as both a look and a claim read it."""

import json
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter

from sqlalchemy import Text, bindparam, select, type_coerce

from bot.domain.inputs import Manifest
from bot.domain.records import Attempt, Installed, Work
from bot.ledger.bundles import Query
from bot.ledger.prepared import Rows
from bot.ledger.rows import from_row, from_values
from bot.ledger.tables import attempts, input_states, repositories
from bot.ledger.works import LATEST, LATEST_ID

# For a bundle that is read with `this_issue`.
QUERIES: dict[str, Query] = {
    "installed": select(repositories).where(
        repositories.c.repository_id == bindparam("this_repository_id")
    ),
    "work": select(LATEST),
    "manifest": select(type_coerce(input_states.c.manifest, Text)).where(
        input_states.c.input_state_id == select(LATEST.c.input_state_id).scalar_subquery()
    ),
    "attempts": select(attempts).where(attempts.c.work_id == LATEST_ID),
}


@dataclass(frozen=True)
class Round:
    installed: Installed
    work: Work | None
    manifest: Manifest | None
    attempts: tuple[Attempt, ...]


# Checking its configuration is slow, and one is read by several looks in a row.
@lru_cache(maxsize=32)
def _parsed(manifest: str) -> Manifest:
    return from_values(Manifest, json.loads(manifest))


def round_in(found: dict[str, Rows]) -> Round:
    work, manifest = found["work"].first(), found["manifest"].scalar()
    made = sorted(found["attempts"], key=attrgetter("number"))
    return Round(
        from_row(Installed, found["installed"].one()),
        from_row(Work, work) if work else None,
        _parsed(manifest) if manifest else None,
        tuple(from_row(Attempt, row) for row in made),
    )
