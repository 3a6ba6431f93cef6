"""Everything that people and CI can do. Each act returns what it did, for the trace."""

from collections.abc import Awaitable, Callable

from lab.simulation.acts.branches import BranchActs
from lab.simulation.acts.ci import CiActs
from lab.simulation.acts.hands import NotPossibleError
from lab.simulation.acts.issues import IssueActs
from lab.simulation.acts.pulls import PullActs
from lab.simulation.acts.repository import RepositoryActs
from lab.simulation.acts.reviews import ReviewActs
from lab.simulation.acts.stages import StageActs

__all__ = ["Act", "Acts", "NotPossibleError"]


class Acts(BranchActs, CiActs, IssueActs, PullActs, RepositoryActs, ReviewActs, StageActs):
    pass


Act = Callable[[Acts], Awaitable[str]]
