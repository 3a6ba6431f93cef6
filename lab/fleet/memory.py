"""The simulation's stage and ports with no chance in them, and GitHub's limits enforced."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from adapters.github.commits import GitHubNotary
from adapters.github.host import GitHub
from bot.domain.runs import AgentRun, Report, Run
from bot.ports import Assignment, Workspace
from bot.services.workshop import Workshop
from lab.fleet.backlog import CONFIG
from lab.github import Reply
from lab.simulation.checks.authority import AuthorityChecks
from lab.simulation.checks.follow_ups import FollowUpChecks
from lab.simulation.checks.stages import StageChecks
from lab.simulation.facts import Facts
from lab.simulation.jobs import running_job
from lab.simulation.network import Network
from lab.simulation.notary import SimulatedNotary
from lab.simulation.stage import VERIFY, Stage
from lab.simulation.subjects import file_of
from lab.simulation.workshop import make_workshop
from lab.simulation.workspaces import Checkout


class PlainStage(Stage):
    def _draw_config(self) -> str:
        return f"verify: {VERIFY}\n{CONFIG}"

    def _draw_settings(self) -> None:
        self.is_calm = True

    def _draw_behaviours(self) -> None:
        self.github.faults.enforce_quotas()
        self.github.behaviours.edits_count_as_creations = True

    def _draw_lag(self) -> None:
        pass


class CountingNetwork(Network):
    """Nothing goes wrong on it, and it takes no time."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        # Requests to the API, by method, and the replies that told of a limit.
        self.requests: Counter[str] = Counter()
        self.limits_met: list[str] = []

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        reply = await self._stage.github.handle(method, url, headers, body)
        if ".git/" not in url:
            self.requests["GraphQL" if url.endswith("/graphql") else method] += 1
        if reply.status in (403, 429) or b'"RATE_LIMITED"' in reply.body:
            self.limits_met.append(f"{method} {url}: {reply.status} {reply.body.decode()}")
        return reply


class _InstantAgent:
    name = "instant"

    def __init__(self, stage: Stage) -> None:
        self._repository = stage.repository

    async def work(self, workspace: Workspace, assignment: Assignment) -> AgentRun:
        assert isinstance(workspace, Checkout)
        workspace.edits = {file_of(self._repository, running_job().about.number): "fixed"}
        return AgentRun(Run("exited", 0, "", 0), Report(summary="Done."), None)


class _Drafts(SimulatedNotary):
    def signed_through(self, host: GitHub) -> GitHubNotary:
        return GitHubNotary(host, self._open_draft)


def workshop_on(stage: Stage, network: Network, host: GitHub) -> Workshop:
    """Its commits are signed through `host`, so that the governor sees those writes too."""

    async def carry_on(_call: str) -> None:
        pass

    facts = Facts(stage)
    checks = AuthorityChecks(stage, facts, FollowUpChecks(stage, facts))
    return replace(
        make_workshop(stage, network, carry_on, checks, StageChecks(stage, facts, checks)),
        agent=_InstantAgent(stage),
        notary=_Drafts(stage, network, checks).signed_through(host),
    )
