"""Makes an environment in an empty layer: checks a commit out, and runs `setup` on it."""

import asyncio
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import replace

from adapters.git.candidates import list_entries
from adapters.git.runner import PLAIN_ATTRIBUTES
from adapters.sandbox.baseline import list_ignored, mark_baseline
from adapters.sandbox.checkout import Checkout
from adapters.sandbox.copies import find_copied
from adapters.sandbox.environment import Environment
from adapters.sandbox.pointers import notes_on
from adapters.sandbox.switching import EMPTY_TREE, POINT_HEAD
from adapters.sandbox.trusted import BASELINE, COMMITS, MIRROR_OBJECTS, Trusted
from bot.domain.artifacts import SUBMODULE_MODE, Artifact
from bot.domain.runs import ANY_PUBLIC_HOST, Run, Setup
from bot.ports import InfrastructureError, Job, SetupFailedError, UnusableTreeError

LISTING_BYTES = 1024**3
# Ranked below the repository's own .gitignore, which can take any of them back.
CACHES = (
    "__pycache__/",
    "*.pyc",
    ".coverage",
    ".eslintcache",
    ".hypothesis/",
    ".mypy_cache/",
    ".nox/",
    ".nyc_output/",
    ".pytest_cache/",
    ".ruff_cache/",
    ".tox/",
    ".venv/",
)

# All that git needs of a git directory, for a fraction of the cost of `git init`.
CREATE = f"""
create() {{
    mkdir -p "$1/info" "$1/objects/info" "$1/objects/pack" "$1/refs/heads" "$1/refs/tags"
    echo 'ref: refs/heads/jobcard' >"$1/HEAD"
    echo {MIRROR_OBJECTS} >"$1/objects/info/alternates"
    printf '%s\\n' '{"' '".join(CACHES)}' >"$1/info/exclude"
}}
"""
CREATE_TRUSTED = f"""{CREATE}
create {COMMITS}
create {BASELINE}
echo '{PLAIN_ATTRIBUTES}' >{COMMITS}/info/attributes
echo '* -text -eol -crlf -ident -working-tree-encoding' >{BASELINE}/info/attributes
"""
# Gives programs a .git of their own, at commit $1. Of one that `setup` had, only what it
# fetched for submodules stays.
CREATE_DOT_GIT = f"""{CREATE}
if [ -d .git ] && [ ! -L .git ]; then
    chmod -R u+rwX .git
    find .git -mindepth 1 -maxdepth 1 ! -name modules -exec rm -rf {{}} +
else
    rm -f .git
fi
create .git
printf '[user]\\nname = Jobcard\\nemail = jobcard@localhost\\n[gc]\\nauto = 0\\n' >.git/config
cp -p {COMMITS}/index .git/index
{POINT_HEAD}
"""
WRITE_FILES = 'git -c checkout.workers=0 read-tree -u --reset "$1"'
CHECK_OUT = f"""
{WRITE_FILES}
cp -p {COMMITS}/index {BASELINE}/index
{CREATE_DOT_GIT}
"""


async def build_on_base(checkout: Checkout, base: str, setup: Setup) -> Environment:
    return await _Builder(checkout, setup, [ANY_PUBLIC_HOST]).build(base)


async def build_on_artifact(
    checkout: Checkout, artifact: Artifact, setup: Setup, reached_hosts: Sequence[str]
) -> Environment:
    """An agent wrote what this runs, so it reaches only the hosts that the base needed."""
    hosts = list(dict.fromkeys([*reached_hosts, *setup.hosts]))
    return await _Builder(checkout, setup, hosts, artifact).build(artifact.commit)


class _Builder:
    def __init__(
        self,
        checkout: Checkout,
        setup: Setup,
        hosts: Sequence[str],
        artifact: Artifact | None = None,
    ) -> None:
        self._checkout = checkout
        self._setup = setup
        self._hosts = hosts
        self._artifact = artifact

    async def build(self, commit: str) -> Environment:
        async with self._checkout.trusted(writes_files=True) as trusted:
            await trusted.script(CREATE_TRUSTED)
            if self._artifact and self._artifact.pack:
                await trusted.commits.import_pack(self._artifact.pack)
            await trusted.script(CHECK_OUT, commit)
            await mark_baseline(trusted, self._checkout.layer)
            environment = Environment(commit, commit, await notes_on(trusted.commits))
        if not self._setup.commands:
            return environment

        runs = await self._run_commands()
        environment = replace(
            environment,
            fresh_from=int(time.time()) + 1,
            reached_hosts=sorted({host for run in runs for host in run.reached_hosts}),
        )
        try:
            async with self._checkout.trusted(writes_files=True) as trusted:
                return await self._take_stock(trusted, environment)
        except UnusableTreeError as error:
            output = f"{runs[-1].output}\nJobcard cannot use what setup left. {error}".strip()
            raise self._failure(
                self._setup.commands[-1], replace(runs[-1], output=output)
            ) from None

    async def _run_commands(self) -> list[Run]:
        runs = []
        limits = self._setup.limits
        for command in self._setup.commands:
            run = await self._checkout.run(Job(["sh", "-ec", command], limits, hosts=self._hosts))
            if run.exit_code != 0:
                raise self._failure(command, run)
            runs.append(run)
            limits = replace(limits, seconds=max(0, limits.seconds - run.seconds))
        return runs

    def _failure(self, command: str, run: Run) -> SetupFailedError:
        return SetupFailedError(command, run, is_on_candidate=self._artifact is not None)

    async def _take_stock(self, trusted: Trusted, environment: Environment) -> Environment:
        touched = await mark_baseline(trusted, self._checkout.layer)
        ignored = await list_ignored(trusted)
        await trusted.script(CREATE_DOT_GIT, environment.commit)
        tracked = await list_entries(
            trusted.commits, EMPTY_TREE, environment.commit, sys.maxsize, LISTING_BYTES
        )
        if tracked is None:
            raise InfrastructureError("The repository has too many files to list.")
        files = {entry.path: entry for entry in tracked if entry.new_mode != SUBMODULE_MODE}
        rewritten = map(os.fsdecode, touched.removed + touched.modified)
        return replace(
            environment,
            rewritten=[files[path] for path in rewritten if path in files],
            copied=await asyncio.to_thread(find_copied, self._checkout.layer.directory, files),
            ignored=list(map(os.fsdecode, ignored)),
            repositories=list(map(os.fsdecode, touched.repositories)),
        )
