"""The words for work on its way to a pull request."""

from bot.domain.lifecycles import Reason
from bot.domain.wording.reasons.parts import (
    MAINTAINER,
    RETRY,
    US,
    Wording,
)

WORDING = {
    Reason.ASKED: Wording("⏳", "Accepted", "A maintainer asked for this.", US, "queues it."),
    Reason.QUEUED: Wording(
        "⏳",
        "Queued",
        "This issue is {place} in line.",
        US,
        "starts when a worker is free.",
    ),
    Reason.RETRYING: Wording(
        "🔁",
        "Trying again",
        "The last attempt was rejected: {detail}. This issue is {place} in line.",
        US,
        "gives the agent that result and starts {attempt}.",
    ),
    Reason.RECOVERING: Wording(
        "🔁",
        "Resuming",
        "The last run gave no result, which uses up no attempt. This issue is {place} in line.",
        US,
        "picks it up again.",
    ),
    Reason.WORKING: Wording("🛠️", "Working", "{working}", US, "checks its result."),
    Reason.VERIFYING: Wording(
        "🔍",
        "Verifying",
        "Jobcard is checking {commit} in a fresh sandbox.",
        US,
        "publishes it if it passes.",
    ),
    Reason.PUBLISHING: Wording(
        "📤", "Publishing", "The result for {commit} is on its way.", US, "updates this card."
    ),
    Reason.APPROVAL: Wording(
        "✋",
        "Waiting for approval",
        "A change is ready. Pushing it would run this repository's CI, and {why_approval}.",
        MAINTAINER,
        "reads the diff below, then comments `/jobcard approve {sha}`.",
    ),
    Reason.AWAITING_MERGE: Wording(
        "⏳",
        "Waiting for the merge",
        "A backport starts from what was merged.",
        MAINTAINER,
        "merges this pull request.",
    ),
    Reason.BUDGET_RENEWAL: Wording(
        "💸",
        "Waiting for budget",
        "The agent was stopped, because {own_words}.",
        US,
        f"starts again at {{resumes}}. If the operator raises the cap sooner, {RETRY}.",
    ),
}
