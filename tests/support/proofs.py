"""A verifier on real git and the real sandbox, with no ledger, and pytest to run in there."""

import os
import shlex
import subprocess
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

from adapters.git.mirror import Mirrors
from bot.cli.settings import AgentSettings
from bot.cli.workshop import make_workshop
from bot.domain.config import Config
from bot.domain.inputs import Manifest, Task
from bot.domain.proof.findings import Findings
from bot.ports import Remote
from bot.services.verifier import Verifier
from lab.install import create_repository, git

# Lends the sandbox the Python that runs these tests.
TOOLCHAINS = ":".join(each for each in (sys.prefix, sys.base_prefix) if each != "/usr")
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"


def writes(files):
    """A shell script that writes these files, and deletes those that are None."""
    return "\n".join(
        f"rm ./{shlex.quote(path)}"
        if text is None
        else f"mkdir -p ./{shlex.quote(os.path.dirname(path))}\n"  # noqa: PTH120
        f"printf %s {shlex.quote(text)} > ./{shlex.quote(path)}"
        for path, text in files.items()
    )


class Bench:
    def __init__(self, root, files):
        self._root = root
        self._source = create_repository(root / "source", files)
        self.git = partial(git, self._source)
        self.base = self.git("rev-parse", "HEAD")
        self.sandboxes = 0

    def commit(self, files, on=None):
        self.git("checkout", "-q", "--detach", on or self.base)
        subprocess.run(["sh", "-ec", writes(files)], cwd=self._source, check=True)
        self.git("add", "--all")
        self.git("commit", "-qm", "Change")
        return self.git("rev-parse", "HEAD")

    async def judge(self, files, **config):
        return await self.ask(Verifier.judge, self.commit(files), config)

    async def confirm_failure(self, files, **config):
        return await self.ask(Verifier.confirm_failure, self.commit(files), config)

    async def ask(self, question, commit, config, *, parent=None, merged=None, default=None):
        """Returns the judgement, and the findings of its last verification."""
        seconds = config.pop("seconds", 60)
        settings = AgentSettings.model_construct(
            agent_command="true", toolchains=TOOLCHAINS, verify_seconds=seconds
        )
        shop = await make_workshop(settings, Mirrors(self._root / "mirrors"))
        self._count_sandboxes(shop.workspaces)
        remote, parent = Remote(1, self._source.as_uri(), ""), parent or self.base
        self.git("branch", "-f", "candidate", commit)
        candidate = await shop.git.describe(remote, commit, parent, shop.sizes)
        manifest = Manifest(1, parent, Task("", "", False), Config(**config), default)
        attempt = SimpleNamespace(attempt_id="attempt", input_state_id=manifest.input_state_id)
        artifact = replace(candidate.artifact, merged=merged)
        judgement = await question(Verifier(shop, attempt, manifest), remote, artifact)
        stored = judgement.verifications[-1].findings if judgement.verifications else None
        return judgement, Findings.model_validate(stored) if stored else None

    def _count_sandboxes(self, workspaces):
        self.sandboxes, open_ = 0, workspaces.open

        def counting(*arguments, **options):
            self.sandboxes += 1
            return open_(*arguments, **options)

        workspaces.open = counting
