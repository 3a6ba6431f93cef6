"""The three simulated ports: git, workspaces and the agent, on the stand-in's in-memory git."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from adapters.attestations import keys
from adapters.attestations.attestor import SigningAttestor
from adapters.git.push import TRANSIENT
from adapters.prices import PriceList
from bot.cli.settings import AgentSettings
from bot.domain.artifacts import (
    ABSENT_MODE,
    Artifact,
    Candidate,
    Change,
    Graft,
    Grafted,
    Signature,
    SizeLimits,
)
from bot.domain.proof.comparison import Comparison, Edit, Selection
from bot.domain.runs import AgentRun, Report, Run, RunLimits, Setup
from bot.ports import (
    Assignment,
    InfrastructureError,
    Job,
    PushResult,
    Remote,
    UnusableTreeError,
    Workspace,
)
from bot.services.workshop import Workshop
from lab.github import ConnectionLost
from lab.github.git import objects, trees
from lab.github.git.direct import push_with_lease
from lab.github.git.merging import Conflict, merge_base, merge_trees
from lab.github.git.objects import read_commit, read_data, write_commit
from lab.github.git.store import GitStore
from lab.github.git.wire import RefUpdate
from lab.github.model import HEADS
from lab.simulation.checks.authority import AuthorityChecks
from lab.simulation.jobs import running_job
from lab.simulation.network import Network, Pause
from lab.simulation.notary import SimulatedNotary
from lab.simulation.stage import BROKEN, LEASE, RULES, WORKFLOW, Stage, app_key, file_of

_AGENTS = {
    "fixes": 14,
    "breaks": 2,
    **dict.fromkeys(("crashes", "idles", "trespasses"), 1),
    **dict.fromkeys(("provider", "asks", "gives up"), 0.4),
}
_REPORTS = {
    "asks": Report("blocked", question="Which way?"),
    "gives up": Report("manual", summary="It needs a person."),
}
_MARKER = "<<<<<<<"
# The stand-in's answer to a fetch that it would have served from a repository on disk.
_WOULD_SERVE = 501
_CAPS = AgentSettings.model_construct().caps


def make_workshop(
    stage: Stage, network: Network, pause: Pause, checks: AuthorityChecks
) -> Workshop:
    git, limits = SimulatedGit(stage, network, checks), RunLimits(LEASE.period_seconds)
    workspaces = _Workspaces(stage, git, pause, checks)
    return Workshop(
        agent=_Agent(stage, pause, checks),
        git=git,
        workspaces=workspaces,
        agent_limits=limits,
        verify_limits=limits,
        sizes=SizeLimits(),
        caps=_CAPS,
        prices=PriceList(""),
        transcript_quota_bytes=1024,
        notary=SimulatedNotary(stage, network, checks),
        attestor=SigningAttestor(keys.derive(app_key()[1]), RULES.host, str(stage.github.app.id)),
    )


def _candidate(store: GitStore, base: str, commit: str) -> Candidate | None:
    changes = tuple(
        Change(
            path,
            "deleted" if new is None else "modified" if old else "added",
            old.mode if old else ABSENT_MODE,
            new.mode if new else ABSENT_MODE,
            len(added := read_data(store, new.sha) if new else b""),
            added,
            new.sha if new else "",
        )
        for path, old, new in trees.diff_commits(store, base, commit)
    )
    diff = "".join(f"+++ {each.path}\n+{each.added.decode()}\n" for each in changes)
    # The objects are in the stand-in's store already, so the pack has nothing to carry.
    artifact = Artifact(commit, read_commit(store, commit).tree, base, b"")
    return Candidate(artifact, changes, diff, diff_is_whole=True) if changes else None


def _commit(
    store: GitStore, tree: str, base: str, merged: str | None, message: str, author: Signature
) -> Candidate | None:
    by = objects.Signature(author.name, author.email, author.at)
    commit = write_commit(store, tree, [base, *filter(None, [merged])], message, by, by)
    if merged:
        return Candidate(Artifact(commit, tree, base, b"", merged), (), "", diff_is_whole=True)
    return _candidate(store, base, commit)


class SimulatedGit:
    def __init__(self, stage: Stage, network: Network, checks: AuthorityChecks) -> None:
        self._tasks = checks.tasks
        self._repository = stage.repository
        self._network = network

    async def push(
        self, remote: Remote, artifact: Artifact, branch: str, expected: str | None
    ) -> PushResult:
        return await self._move(remote, branch, expected, artifact.commit)

    async def delete_branch(self, remote: Remote, branch: str, expected: str) -> PushResult:
        return await self._move(remote, branch, expected, None)

    async def _move(
        self, remote: Remote, branch: str, expected: str | None, commit: str | None
    ) -> PushResult:
        update = RefUpdate(HEADS + branch, expected, commit)
        try:
            result = await push_with_lease(self._network.send, remote.url, remote.token, update)
        except ConnectionLost:
            raise InfrastructureError("the push was cut off") from None
        tip = self._repository.tip(branch)
        if result.refusal is None or (result.status == 200 and tip == commit):
            return PushResult("pushed")
        if result.status == 200 and (tip != expected or result.refusal == "stale info"):
            return PushResult("stale")
        if result.status in (200, 403) and not TRANSIENT.search(result.refusal):
            return PushResult("refused", result.refusal)
        raise InfrastructureError(f"the push got {result.status}")

    async def graft(
        self,
        remote: Remote,
        base: str,
        graft: Graft,
        message: str,
        author: Signature,
        limits: SizeLimits,
    ) -> Grafted:
        await self.fetch(remote)
        store, merged = self._repository.git, None if graft.since else graft.source
        since = graft.since or merge_base(store, base, graft.source)
        tree, conflicts = trees.tree_of(store, base), []
        for change in trees.diff_commits(store, since, graft.source):
            try:
                tree = merge_trees(store, tree, [change])
            except Conflict:
                tree = trees.put_files(store, tree, {change.path: _MARKER})
                conflicts.append(change.path)
        if since == graft.source or tree is None:
            return Grafted(None)
        if candidate := _commit(store, tree, base, merged, message, author):
            carried = "" if merged else self._tasks.get(graft.source, "")
            self._tasks[candidate.artifact.commit] = carried
        return Grafted(candidate, tuple(conflicts))

    async def describe(
        self, remote: Remote, commit: str, base: str, limits: SizeLimits
    ) -> Candidate | None:
        await self.fetch(remote)
        store = self._repository.git
        return _candidate(store, merge_base(store, base, commit) or base, commit)

    async def compare(
        self, remote: Remote, artifact: Artifact, upstream: str, selection: Selection
    ) -> Comparison:
        store = self._repository.git
        fork = merge_base(store, upstream, artifact.commit) or upstream
        found = _candidate(store, fork, artifact.commit)
        edits = tuple(Edit(each.path, each.status) for each in (found.changes if found else ()))
        # Nobody in the simulation writes a test, so there is nothing to lay over.
        base = Artifact(fork, "", fork, b"")
        return Comparison(base, edits, base)

    async def fetch(self, remote: Remote) -> None:
        url = f"{remote.url}/info/refs?service=git-upload-pack"
        headers = {"authorization": f"Bearer {remote.token}"}
        status, _, _ = await self._network.transport("GET", url, headers, b"")
        if status != _WOULD_SERVE:
            raise InfrastructureError(f"the fetch got {status}")


class _Checkout:
    notes: Sequence[str] = ()

    def __init__(
        self, stage: Stage, pause: Pause, checks: AuthorityChecks, base: str, start: Artifact | None
    ) -> None:
        self._stage = stage
        self._base = base
        self._commit = start.commit if start else base
        self._merged = start.merged if start else None
        self._pause = pause
        self._checks = checks
        self.edits: dict[str, str] = {}
        self.task = ""

    async def run(self, job: Job) -> Run:
        stage, store = self._stage, self._stage.repository.git
        await self._pause("verifier")
        if stage.strikes(0.12):
            stage.journal.count("Verifiers", "times out")
            return Run("timed_out", None, "", job.limits.seconds)
        entry = trees.find(store, trees.tree_of(store, self._commit), file_of(running_job().issue))
        fails = entry is not None and BROKEN.encode() in read_data(store, entry.sha)
        stage.journal.count("Verifiers", "fails" if fails else "passes")
        if not fails:
            self._checks.passed.add(self._commit)
        return Run("exited", int(fails), "", 1)

    async def seal(self, message: str, author: Signature, limits: SizeLimits) -> Candidate | None:
        store = self._stage.repository.git
        tree = trees.put_files(store, trees.tree_of(store, self._commit), self.edits)
        for path, _, new in trees.diff(store, trees.tree_of(store, self._base), tree):
            if new and read_data(store, new.sha) == _MARKER.encode():
                raise UnusableTreeError(f"{path} still holds conflict markers.")
        candidate = _commit(store, tree, self._base, self._merged, message, author)
        if candidate:
            tasks = self._checks.tasks
            carried = tasks[self._commit] if self._commit != self._base else ""
            tasks[candidate.artifact.commit] = self.task + carried
        return candidate


class _Workspaces:
    environment = "simulation"

    def __init__(
        self, stage: Stage, git: SimulatedGit, pause: Pause, checks: AuthorityChecks
    ) -> None:
        self._git = git
        self._check_out = partial(_Checkout, stage, pause, checks)

    @asynccontextmanager
    async def open(
        self, remote: Remote, base: str, setup: Setup, artifact: Artifact | None = None
    ) -> AsyncIterator[Workspace]:
        await self._git.fetch(remote)
        yield self._check_out(base, artifact)


class _Agent:
    name = "simulated"

    def __init__(self, stage: Stage, pause: Pause, checks: AuthorityChecks) -> None:
        self._stage = stage
        self._pause = pause
        self._checks = checks

    async def work(self, workspace: Workspace, assignment: Assignment) -> AgentRun:
        assert isinstance(workspace, _Checkout)
        stage, job, task = self._stage, running_job(), assignment.task
        kind = "fixes" if stage.is_calm else stage.pick(_AGENTS)
        stage.journal.note(job.name, f"the agent starts ({kind})")
        stage.journal.count("Agents", kind)
        self._checks.agent_starts(job, task)
        if not stage.is_calm:
            await asyncio.sleep(stage.random.choice((0, 1, 15)) * stage.random.random())
        await self._pause("agent")
        workspace.task = task
        if kind != "idles":
            quality = BROKEN if kind == "breaks" else "fixed"
            workspace.edits[file_of(job.issue)] = f"{quality} {stage.journal.moment().tick}"
        if kind == "trespasses":
            workspace.edits[stage.random.choice((WORKFLOW, ".github/dependabot.yml"))] = "mine"
        run = Run("exited", int(kind in ("crashes", "provider")), "", 1)
        if kind == "asks":
            self._checks.questioned.add(job.issue)
        report = _REPORTS.get(kind, Report(summary="All tests pass."))
        return AgentRun(run, report, "overloaded" if kind == "provider" else None)
