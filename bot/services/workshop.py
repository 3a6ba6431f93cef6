"""What a worker works with."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.domain.admission import Limits
from bot.domain.artifacts import SizeLimits
from bot.domain.budget import Caps
from bot.domain.policy.attempts import attempts_used
from bot.domain.records import Attempt, Work
from bot.domain.runs import RunLimits
from bot.domain.stages import Stage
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
    limits: Limits = field(default_factory=Limits)
    notary: Notary | None = None
    attestor: Attestor | None = None

    def agent_for(self, work: Work, earlier: Sequence[Attempt], stage: Stage) -> Agent:
        is_time = stage.agent == "second" or attempts_used(work, earlier) >= self.escalate_after
        return self.escalation if self.escalation and is_time else self.agent
