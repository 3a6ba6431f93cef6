"""Moves a checkout to another commit, at a cost that goes by the difference between the two."""

import asyncio
import os
import time
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from adapters.git.candidates import Entry
from adapters.git.process import nul_terminated
from adapters.sandbox.baseline import PENDING, Touched, refuse_ignored_path, stage
from adapters.sandbox.environment import Environment
from adapters.sandbox.layers import Layer
from adapters.sandbox.trusted import BASELINE, COMMITS, TRUSTED, Trusted
from adapters.sandbox.userland import CHECKOUT

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
# No program has run since this .git was made, so it is still ours to trust.
PROGRAMS_INDEX = {"GIT_INDEX_FILE": f"{CHECKOUT}/.git/index"}
# The clock that stamps files may be a tick behind ours.
CLOCK_SLACK_SECONDS = 0.1

POINT_HEAD = f"""
echo "$1" >.git/refs/heads/jobcard
for pack in {COMMITS}/objects/pack/*; do [ ! -f "$pack" ] || cp -f "$pack" .git/objects/pack; done
"""
# Git reads again each file that is as new as its index, which may be thousands.
VOUCH_FOR_INDEX = "touch .git/index"
# An index of only the entries on standard input. Git, unlike rm or cp, follows no link.
SMALL_INDEX = f"""
export GIT_INDEX_FILE={TRUSTED}/switching-index
git update-index -z --index-info
"""
REMOVE = f"""{SMALL_INDEX}
git ls-files -z --stage | sed -z 's/^[0-7]*/0/' >>{PENDING}
git read-tree --reset -u {EMPTY_TREE}
"""
# With $1, the files get that time. The programs' index is large, so it is read and written
# alongside the other steps.
WRITE = f"""
written={TRUSTED}/written
mkfifo $written
GIT_INDEX_FILE=.git/index git update-index -z --info-only --add --replace --stdin <$written &
exec 4>$written
{SMALL_INDEX}
git checkout-index --force --all
[ -z "$1" ] || git ls-files -z | sed -z 's|^|./|' | xargs -0r touch -h -d "@$1" --
git ls-files -z >&4
exec 4>&-
git ls-files -z | GIT_DIR={BASELINE} git update-index -z --info-only --stdin
git ls-files -z --stage >>{PENDING}
rm "$GIT_INDEX_FILE" $written
wait $!
"""
CLEAN = "GIT_INDEX_FILE=.git/index xargs -0 git --literal-pathspecs clean -fxq --"


async def switch(
    trusted: Trusted, layer: Layer, environment: Environment, commit: str, changes: Sequence[Entry]
) -> Touched:
    """Whatever `setup` left at the changed paths gives way."""
    removed = [entry for entry in changes if entry.status == "deleted"]
    written = [entry for entry in changes if entry.status != "deleted"]
    touched = Touched(
        [os.fsencode(entry.path) for entry in removed],
        [os.fsencode(entry.path) for entry in written],
    )
    is_too_soon = time.time() < environment.fresh_from + CLOCK_SLACK_SECONDS

    await trusted.script(POINT_HEAD + VOUCH_FOR_INDEX, commit)
    # Bytecode can be made to never check its source, or to stand in for one that is gone.
    if bytecode := await asyncio.to_thread(_bytecode_of, changes, layer):
        await trusted.script(CLEAN, stdin=nul_terminated(bytecode))
    if removed:
        lines = (f"{entry.old_mode} {entry.old_id}\t{entry.path}" for entry in removed)
        await trusted.script(REMOVE, stdin=nul_terminated(lines))
        await stage(trusted.commits, Touched(touched.removed, []), PROGRAMS_INDEX)
    if written:
        lines = (entry.index_line for entry in written)
        # Other caches go by size and whole seconds, so no file may keep the second that setup saw.
        stamp = str(environment.fresh_from) if is_too_soon else ""
        refuse_ignored_path(await trusted.script(WRITE, stamp, stdin=nul_terminated(lines)))
    return touched


def _bytecode_of(changes: Iterable[Entry], layer: Layer) -> list[str]:
    sources = [PurePosixPath(entry.path) for entry in changes if entry.path.endswith(".py")]
    places = {path for name in sources for path in (f"{name}c", f"{name.parent}/__pycache__")}
    return list(filter(layer.was_made_with, places))
