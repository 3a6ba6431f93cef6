"""The words for work that waits on its pull request or its branch."""

from bot.domain.lifecycles import Reason
from bot.domain.wording.reasons.parts import (
    MAINTAINER,
    RESOLVE,
    RETRY,
    US,
    Wording,
)

WORDING = {
    Reason.CHECKS: Wording(
        "⏳",
        "Waiting for checks",
        "Pull request {pull_request} is open. Jobcard is waiting for {checks} on {commit}.",
        "CI",
        "reports, and Jobcard marks the pull request ready if all is well.",
    ),
    Reason.CHECKS_RERUNNING: Wording(
        "🔁",
        "Running checks again",
        "{checks} did not pass on {commit} in pull request {pull_request}. It may be a flake.",
        US,
        "lets the workflow finish and re-runs it, before the agent is asked for a repair.",
    ),
    Reason.MERGEABILITY: Wording(
        "⏳",
        "Checking for conflicts",
        "GitHub is working out whether pull request {pull_request} merges cleanly.",
        US,
        "marks it ready if it does.",
    ),
    Reason.REVIEW: Wording(
        "✅",
        "Ready for review",
        "Pull request {pull_request} passed {passed} on {commit}.",
        MAINTAINER,
        "reviews and merges it.",
    ),
    Reason.CONFIRMATION: Wording(
        "✋",
        "Waiting for the reporter",
        "Pull request {pull_request} stays a draft until {commit} is confirmed to fix this.",
        "The reporter",
        "tries it, then comments `/jobcard confirm {sha}`.",
    ),
    Reason.UNVERIFIED: Wording(
        "⚠️",
        "Draft is unverified",
        "Nothing has tested pull request {pull_request}: "
        "this repository has no `verify` commands and no CI ran.",
        MAINTAINER,
        "tests and reviews it.",
    ),
    Reason.KEPT_AS_DRAFT: Wording(
        "✋",
        "Kept as a draft",
        "Someone turned pull request {pull_request} back into a draft.",
        MAINTAINER,
        "marks it ready when it is.",
    ),
    Reason.TAKEN_OVER: Wording(
        "👤",
        "In review, with a rewritten branch",
        "Someone force-pushed to pull request {pull_request}. Jobcard has not verified {detail}.",
        MAINTAINER,
        f"reviews and merges it. To have Jobcard verify that commit and carry on, {RESOLVE}.",
    ),
    Reason.BRANCH_UNFINISHED: Wording(
        "⛔",
        "The branch needs more work",
        "Jobcard has no accepted change for {branch}: {detail}.",
        MAINTAINER,
        f"finishes it or closes its pull request. For more attempts, {RETRY}.",
    ),
    Reason.CHECKS_FAILED: Wording(
        "❌",
        "Checks failed",
        "CI is red on pull request {pull_request}, and Jobcard has no repair: {detail}.",
        MAINTAINER,
        f"re-runs the check or closes the pull request. For another attempt, {RETRY}.",
    ),
    Reason.CHECKS_FAILING_ON_BASE: Wording(
        "⚠️",
        "Checks were failing already",
        "{checks} failed on {commit} in pull request {pull_request}, and on the base too.",
        MAINTAINER,
        "mends the base, which Jobcard then merges in, or reviews the pull request as it is.",
    ),
    Reason.CHECKS_CANCELLED: Wording(
        "⚠️",
        "Checks were cancelled",
        "{checks} ended with no result on {commit} in pull request {pull_request}.",
        MAINTAINER,
        "re-runs the check. Jobcard then carries on by itself.",
    ),
    Reason.CHECKS_INFRASTRUCTURE: Wording(
        "⚠️",
        "CI could not run",
        "{checks} broke down on {commit} in pull request {pull_request}. "
        "That does not show that the change is wrong.",
        MAINTAINER,
        "mends CI and re-runs the check. Jobcard then carries on by itself.",
    ),
    Reason.CHECKS_AWAITING_APPROVAL: Wording(
        "✋",
        "CI is waiting for approval",
        "{checks} will not run on {commit} in pull request {pull_request} until it is approved.",
        MAINTAINER,
        "approves the run. Jobcard then carries on by itself.",
    ),
    Reason.CHECKS_MISSING: Wording(
        "⚠️",
        "Checks have not started",
        "Jobcard expected {checks} on {commit} in pull request {pull_request}.",
        MAINTAINER,
        "starts CI, or reviews the pull request without it. "
        "If no CI runs on pull requests here, set `checks: {{required: []}}`.",
    ),
    Reason.CONFLICT: Wording(
        "⚠️",
        "The pull request has a conflict",
        "Jobcard could not merge the base into pull request {pull_request}: {detail}.",
        MAINTAINER,
        f"resolves the conflict. For more attempts, {RETRY}.",
    ),
    Reason.FOREIGN_COMMIT: Wording(
        "✋",
        "Someone else changed the branch",
        "{branch} is now at {detail}, which Jobcard did not put there and will not overwrite.",
        MAINTAINER,
        f"takes it from here. To have Jobcard verify that commit and carry on, {RESOLVE}.",
    ),
}
