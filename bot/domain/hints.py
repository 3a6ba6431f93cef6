"""What a webhook means: only where to look."""

from dataclasses import dataclass

from bot.domain.kinds import FIX
from bot.domain.records import Installed


@dataclass(frozen=True)
class IssueHint:
    installed: Installed
    number: int
    # False for news that matters only on an issue that Jobcard already follows.
    may_start_work: bool
    # The look at the fix finds any other kind of work that is asked for.
    kind: str = FIX


@dataclass(frozen=True)
class PullRequestHint:
    repository_id: int
    number: int


@dataclass(frozen=True)
class CommitHint:
    repository_id: int
    commit: str


@dataclass(frozen=True)
class RecheckHint(CommitHint):
    """Someone pressed Re-run on Jobcard's check. GitHub lets only those with write access."""

    actor: str


@dataclass(frozen=True)
class InstallationHint:
    installation_id: int


Hint = IssueHint | PullRequestHint | CommitHint | InstallationHint


@dataclass(frozen=True)
class Delivery:
    delivery_id: str
    event: str
    hint: Hint | None
