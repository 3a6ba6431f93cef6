"""The things that GitHub keeps. Times are seconds on GitHub's clock."""

from lab.github.model.accounts import Account, App, Consent, Installation
from lab.github.model.checks import ACTIONS, CheckRun, CheckSuite, Status, WorkflowRun
from lab.github.model.issues import (
    Comment,
    Event,
    Issue,
    Label,
    Place,
    PullRequest,
    Reaction,
    Review,
    ReviewComment,
    Revision,
)
from lab.github.model.repositories import (
    HEADS,
    TAGS,
    Protection,
    Repository,
    RequiredCheck,
    Role,
    Ruleset,
)

__all__ = [
    "ACTIONS",
    "HEADS",
    "TAGS",
    "Account",
    "App",
    "CheckRun",
    "CheckSuite",
    "Comment",
    "Consent",
    "Event",
    "Installation",
    "Issue",
    "Label",
    "Place",
    "Protection",
    "PullRequest",
    "Reaction",
    "Repository",
    "RequiredCheck",
    "Review",
    "ReviewComment",
    "Revision",
    "Role",
    "Ruleset",
    "Status",
    "WorkflowRun",
]
