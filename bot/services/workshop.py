"""What a worker works with."""

from dataclasses import dataclass

from bot.domain.artifacts import SizeLimits
from bot.domain.budget import Caps
from bot.domain.runs import RunLimits
from bot.ports import Agent, Attestor, Git, Notary, Prices, Workspaces


@dataclass(frozen=True)
class Workshop:
    agent: Agent
    git: Git
    workspaces: Workspaces
    agent_limits: RunLimits
    verify_limits: RunLimits
    sizes: SizeLimits
    caps: Caps
    prices: Prices
    transcript_quota_bytes: int
    # Takes over once this many attempts were rejected.
    escalation: Agent | None = None
    escalate_after: int = 1
    notary: Notary | None = None
    attestor: Attestor | None = None

    def agent_after(self, rejections: int) -> Agent:
        is_time = rejections >= self.escalate_after
        return self.escalation if self.escalation and is_time else self.agent
