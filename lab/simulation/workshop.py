"""What a simulated worker works with."""

from adapters.attestations import keys
from adapters.attestations.attestor import SigningAttestor
from adapters.prices import PriceList
from bot.cli.settings import AgentSettings
from bot.domain.artifacts import (
    SizeLimits,
)
from bot.domain.runs import RunLimits
from bot.services.workshop import Workshop
from lab.simulation.agent import SimulatedAgent
from lab.simulation.checks.authority import AuthorityChecks
from lab.simulation.checks.stages import StageChecks
from lab.simulation.git import SimulatedGit
from lab.simulation.network import Network, Pause
from lab.simulation.notary import SimulatedNotary
from lab.simulation.stage import LEASE, RULES, Stage, app_key
from lab.simulation.workspaces import SimulatedWorkspaces

_CAPS = AgentSettings.model_construct().caps


def make_workshop(
    stage: Stage, network: Network, pause: Pause, checks: AuthorityChecks, stages: StageChecks
) -> Workshop:
    git, limits = SimulatedGit(stage, network, checks), RunLimits(LEASE.period_seconds)
    workspaces = SimulatedWorkspaces(stage, git, pause, checks)
    return Workshop(
        agent=SimulatedAgent(stage, pause, checks, stages),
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
