"""Candidates' bytes. They live here so that no recovery needs a worker's disk."""

from typing import Any

from sqlalchemy import Integer, Row, Text, bindparam, delete, exists, func, select

from bot.domain.artifacts import Artifact, Candidate
from bot.domain.records import Preview
from bot.ledger.database import Transaction
from bot.ledger.tables import artifacts, attempts

PREVIEW_CHARACTERS = 40_000
_IS_THIS = (artifacts.c.work_id == bindparam("work")) & (
    artifacts.c.artifact_version == bindparam("commit")
)
_WHOLE = select(artifacts).where(_IS_THIS)
_IS_NAMED = exists().where(
    attempts.c.work_id == artifacts.c.work_id,
    attempts.c.artifact_version == artifacts.c.artifact_version,
)
_DROP_UNNAMED = delete(artifacts).where(_IS_THIS, ~_IS_NAMED)
_ARTIFACT = select(*artifacts.c["tree", "base", "pack", "merged", "is_final"]).where(_IS_THIS)
# One more than is shown, to tell whether there is more.
_START = func.substr(artifacts.c.diff, 1, bindparam("characters", type_=Integer) + 1, type_=Text)
PREVIEWS = select(artifacts.c.paths, artifacts.c.diff_is_whole, _START.label("start"))
_PREVIEW = PREVIEWS.where(_IS_THIS)


async def store(tx: Transaction, work_id: str, candidate: Candidate) -> None:
    artifact = candidate.artifact
    row = {
        "work_id": work_id,
        "artifact_version": artifact.commit,
        "tree": artifact.tree,
        "base": artifact.base,
        "merged": artifact.merged,
        "is_final": artifact.is_final,
        "paths": [change.path for change in candidate.changes],
        "diff_is_whole": candidate.diff_is_whole,
        "diff": candidate.diff,
        "pack": artifact.pack,
    }
    await tx.store_later(artifacts, [row], overwrite=False)


async def store_twin(tx: Transaction, work_id: str, draft: str, twin: Artifact) -> None:
    """The draft goes, unless it is still some attempt's artifact."""
    row = (await tx.run(_WHOLE, work=work_id, commit=draft)).first()
    if row is None:
        return  # This is a repeat, after a commit whose answer was lost.
    changed = {"artifact_version": twin.commit, "pack": twin.pack, "is_final": True}
    await tx.store(artifacts, [{**row._asdict(), **changed}])
    await tx.run(_DROP_UNNAMED, work=work_id, commit=draft)


async def get(tx: Transaction, work_id: str, commit: str) -> Artifact:
    row = (await tx.run(_ARTIFACT, work=work_id, commit=commit)).one()
    return Artifact(commit, **row._asdict())


async def preview(
    tx: Transaction, work_id: str, commit: str, characters: int = PREVIEW_CHARACTERS
) -> Preview:
    row = (await tx.run(_PREVIEW, work=work_id, commit=commit, characters=characters)).one()
    return preview_in(row, characters)


def preview_in(row: Row[Any], characters: int) -> Preview:
    is_whole = row.diff_is_whole and len(row.start) <= characters
    return Preview(tuple(row.paths), row.start[:characters], is_whole)
