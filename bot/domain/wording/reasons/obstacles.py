"""The words for work that something holds up."""

from bot.domain.lifecycles import Reason
from bot.domain.wording.reasons.parts import (
    MAINTAINER,
    OPERATOR,
    RESOLVE,
    RETRY,
    US,
    Wording,
)

WORDING = {
    Reason.CONFIG_INVALID: Wording(
        "⛔",
        "The configuration has a mistake",
        "Jobcard cannot use `.github/jobcard.yml`:\n\n{lines}",
        MAINTAINER,
        "fixes it on the default branch. Jobcard then carries on by itself.",
    ),
    Reason.TASK_UNAVAILABLE: Wording(
        "⛔",
        "Cannot start",
        "{own_words}",
        MAINTAINER,
        "removes the label and adds it again, once the issue and the repository are ready.",
    ),
    Reason.EARLIER_PULL_REQUEST: Wording(
        "✋",
        "An earlier pull request is still open",
        "Jobcard keeps one pull request open for an issue, and #{own_words} is that one.",
        MAINTAINER,
        "closes it. Jobcard then starts afresh.",
    ),
    Reason.QUEUE_FULL: Wording(
        "⏳",
        "The queue is full",
        "Jobcard has as much work waiting as it may.",
        US,
        "queues this once there is room.",
    ),
    Reason.STOOD_DOWN: Wording(
        "✋",
        "Someone has a pull request for this",
        "Pull request #{own_words} already closes this issue, so Jobcard does not open another.",
        MAINTAINER,
        f"reviews that one. Jobcard carries on if it is closed. To go ahead anyway, {RETRY}.",
    ),
    Reason.PULL_REQUEST_CAP: Wording(
        "⏳",
        "Waiting for reviews",
        "Jobcard has at most {own_words} pull requests open or under way in this repository.",
        MAINTAINER,
        "merges or closes one, or raises `max_open_pull_requests` in `.github/jobcard.yml`.",
    ),
    Reason.SETUP_FAILED: Wording(
        "⛔",
        "Setup failed",
        "The repository's `setup` failed before any change was made: {detail}.",
        MAINTAINER,
        f"fixes it. To go on, {RETRY}.",
    ),
    Reason.QUESTION: Wording(
        "❓",
        "The agent has a question",
        "{quoted}",
        MAINTAINER,
        "answers in a comment here, and the agent goes on.",
    ),
    Reason.NEEDS_INFORMATION: Wording(
        "❓",
        "More is needed",
        "{quoted}",
        "The reporter",
        "answers in a comment here, and the agent goes on.",
    ),
    Reason.NOT_REPRODUCED: Wording(
        "❓",
        "Could not reproduce",
        "Jobcard saw no test fail for this issue. What was tried:\n\n{quoted}",
        MAINTAINER,
        f"adds the steps that show it, and can then {RETRY}.",
    ),
    Reason.BLOCKED_BY: Wording(
        "⏳",
        "Waiting for another issue",
        "This issue is blocked by {own_words}.",
        MAINTAINER,
        f"closes that, and Jobcard starts. To go ahead anyway, {RETRY}.",
    ),
    Reason.NEEDS_A_PERSON: Wording(
        "✋",
        "The agent says that this needs a person",
        "{quoted}",
        MAINTAINER,
        f"takes it from here. To have the agent try anyway, add guidance and {RETRY}.",
    ),
    Reason.BUDGET_SPENT: Wording(
        "💸",
        "Out of budget",
        "The agent was stopped, because {own_words}. It has used {spend}.",
        MAINTAINER,
        "raises `budget` in `.github/jobcard.yml`, or asks the operator to raise the cap on it. "
        f"To go on, {RETRY}.",
    ),
    Reason.UNPRICED_MODEL: Wording(
        "⛔",
        "The model has no known price",
        "Jobcard cannot keep {detail} within a budget, so it did not call it.",
        OPERATOR,
        "sets `JOBCARD_MODEL_PRICES` or `JOBCARD_WORK_TOKENS`. "
        f"To go on, a maintainer can {RETRY}.",
    ),
    Reason.VERIFIER_INCONCLUSIVE: Wording(
        "⛔",
        "Could not verify",
        "`verify` gave no verdict, twice: {detail}. That does not show that the change is wrong.",
        MAINTAINER,
        f"checks the `verify` commands. To go on, {RETRY}.",
    ),
    Reason.INFRASTRUCTURE: Wording(
        "⛔",
        "Jobcard could not run",
        "Its own machinery failed repeatedly: {detail}.",
        OPERATOR,
        f"checks Jobcard's log. To go on, a maintainer can {RETRY}.",
    ),
    Reason.REFUSED_BY_GITHUB: Wording(
        "⛔",
        "GitHub refused the change",
        "GitHub said:\n\n{lines}",
        MAINTAINER,
        f"removes the cause. To send the same change again, {RESOLVE}; for a new one, {RETRY}.",
    ),
    Reason.ARCHIVED: Wording(
        "⛔", "Paused", "The repository is archived.", MAINTAINER, "unarchives it."
    ),
    Reason.NO_ACCESS: Wording(
        "⛔",
        "Paused",
        "Jobcard cannot reach the repository: {detail}.",
        "The repository's owner",
        "restores the App's installation.",
    ),
    Reason.ISSUE_HIDDEN: Wording(
        "⛔",
        "Paused",
        "GitHub does not show Jobcard this issue.",
        US,
        "keeps looking for a while, then takes it to be moved or deleted.",
    ),
    Reason.INTERNAL_ERROR: Wording(
        "⛔",
        "Jobcard hit an error",
        "Its own code failed on this issue: {detail}.",
        OPERATOR,
        "checks Jobcard's log. It keeps trying meanwhile.",
    ),
    Reason.IN_DOUBT: Wording(
        "❓",
        "Unsure what GitHub did",
        "GitHub has not confirmed a write ({detail}), and sending it blindly could repeat it.",
        US,
        f"keeps looking. If this lasts, a maintainer can {RESOLVE} to have it sent again.",
    ),
}
