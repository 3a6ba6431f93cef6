"""The words for work that has ended."""

from bot.domain.lifecycles import Reason
from bot.domain.wording.reasons.parts import (
    MAINTAINER,
    NOBODY,
    RETRY,
    Wording,
)

_AGAIN = f"needs to act. To start again, a maintainer can {RETRY}."

WORDING = {
    Reason.MERGED: Wording(
        "🎉", "Merged", "Pull request {pull_request} was merged.", NOBODY, "needs to act."
    ),
    Reason.DONE: Wording(
        "✅", "Done", "An agent did this, and can be wrong.", NOBODY, "needs to act."
    ),
    Reason.ALREADY_THERE: Wording(
        "✅", "Nothing to do", "The base branch has the change already.", NOBODY, "needs to act."
    ),
    Reason.NO_ANSWER: Wording(
        "❌",
        "No usable answer",
        "Every attempt was rejected, the last because: {detail}. Nothing was published.",
        MAINTAINER,
        f"takes it from here. For more attempts, {RETRY}.",
    ),
    Reason.ATTEMPTS_EXHAUSTED: Wording(
        "❌",
        "No fix found",
        "Every attempt was rejected, the last because: {detail}. Nothing was pushed.",
        MAINTAINER,
        f"adds guidance or fixes it by hand. For more attempts, {RETRY}.",
    ),
    Reason.NO_CHANGE: Wording(
        "🤷",
        "No change",
        "The agent changed no files, so there is no pull request.",
        MAINTAINER,
        f"decides whether a change is needed. To try again, add guidance and {RETRY}.",
    ),
    Reason.STOPPED: Wording("⏹️", "Stopped", "A maintainer stopped it.{left}", NOBODY, _AGAIN),
    Reason.UNLABELLED: Wording("⏹️", "Cancelled", "The label was removed.{left}", NOBODY, _AGAIN),
    Reason.ISSUE_CLOSED: Wording(
        "⏹️", "Cancelled", "The issue was closed.{left}", NOBODY, "needs to act."
    ),
    Reason.ISSUE_GONE: Wording(
        "⏹️", "Cancelled", "The issue was moved or deleted.{left}", NOBODY, "needs to act."
    ),
    Reason.DECLINED: Wording(
        "⏹️", "Declined", "Pull request {pull_request} was closed unmerged.", NOBODY, _AGAIN
    ),
    Reason.BRANCH_DELETED: Wording("⏹️", "Cancelled", "{branch} was deleted.", NOBODY, _AGAIN),
    Reason.SUPERSEDED: Wording(
        "⏹️", "Superseded", "A later round took its place.", NOBODY, "needs to act."
    ),
}
