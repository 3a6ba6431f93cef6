"""For each reason: what is happening, why, and who acts next."""

from bot.domain import kinds
from bot.domain.lifecycles import Reason
from bot.domain.wording.reasons import endings, obstacles, progress, pull_request
from bot.domain.wording.reasons.parts import RETRY, Wording

WORDING = progress.WORDING | pull_request.WORDING | obstacles.WORDING | endings.WORDING

_IF_REOPENED = f"needs to act. If it is reopened, a maintainer can {RETRY}."
_OF_BACKPORTS = {
    Reason.TASK_UNAVAILABLE: {
        "action": "creates it, and Jobcard carries on. To give up, comment `/jobcard stop`."
    },
    Reason.ISSUE_CLOSED: {"why": "This pull request was closed unmerged.", "action": _IF_REOPENED},
    Reason.ALREADY_THERE: {"why": "That branch has the change already."},
}
_OF_KINDS = {
    kinds.TRIAGE: {Reason.ASKED: {"why": "An agent will read this issue."}},
    kinds.REVIEW: {
        Reason.ISSUE_CLOSED: {"why": "This pull request was closed.", "action": _IF_REOPENED}
    },
}


def wording_for(reason: Reason, kind: str) -> Wording:
    changes = _OF_BACKPORTS if kinds.backport_target(kind) else _OF_KINDS.get(kind, {})
    return WORDING[reason]._replace(**changes.get(reason, {}))
