"""For each reason: what is happening, why, and who acts next."""

from typing import NamedTuple

from bot.domain import kinds
from bot.domain.lifecycles import Reason


class Wording(NamedTuple):
    icon: str
    headline: str
    # Markdown. The fields are filled in by `cards`.
    why: str
    owner: str
    action: str


_US, _MAINTAINER, _OPERATOR, _NOBODY = "Jobcard", "A maintainer", "The operator", "Nobody"
_RETRY = "comment `/jobcard retry`"
_RESOLVE = "comment `/jobcard resolve`"
_AGAIN = f"needs to act. To start again, a maintainer can {_RETRY}."

WORDING = {
    Reason.ASKED: Wording("⏳", "Accepted", "A maintainer asked for this.", _US, "queues it."),
    Reason.QUEUED: Wording(
        "⏳",
        "Queued",
        "This issue is {place} in line.",
        _US,
        "starts when a worker is free.",
    ),
    Reason.RETRYING: Wording(
        "🔁",
        "Trying again",
        "The last attempt was rejected: {detail}. This issue is {place} in line.",
        _US,
        "gives the agent that result and starts {attempt}.",
    ),
    Reason.RECOVERING: Wording(
        "🔁",
        "Resuming",
        "The last run gave no result, which uses up no attempt. This issue is {place} in line.",
        _US,
        "picks it up again.",
    ),
    Reason.WORKING: Wording("🛠️", "Working", "{working}", _US, "checks its result."),
    Reason.VERIFYING: Wording(
        "🔍",
        "Verifying",
        "Jobcard is checking {commit} in a fresh sandbox.",
        _US,
        "publishes it if it passes.",
    ),
    Reason.PUBLISHING: Wording(
        "📤", "Publishing", "The result for {commit} is on its way.", _US, "updates this card."
    ),
    Reason.APPROVAL: Wording(
        "✋",
        "Waiting for approval",
        "A change is ready. Pushing it would run this repository's CI, and {why_approval}.",
        _MAINTAINER,
        "reads the diff below, then comments `/jobcard approve {sha}`.",
    ),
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
        _US,
        "lets the workflow finish and re-runs it, before the agent is asked for a repair.",
    ),
    Reason.MERGEABILITY: Wording(
        "⏳",
        "Checking for conflicts",
        "GitHub is working out whether pull request {pull_request} merges cleanly.",
        _US,
        "marks it ready if it does.",
    ),
    Reason.REVIEW: Wording(
        "✅",
        "Ready for review",
        "Pull request {pull_request} passed {passed} on {commit}.",
        _MAINTAINER,
        "reviews and merges it.",
    ),
    Reason.CONFIRMATION: Wording(
        "✋",
        "Waiting for the reporter",
        "Pull request {pull_request} stays a draft until {commit} is confirmed to fix this.",
        "The reporter",
        "tries it, then comments `/jobcard confirm {sha}`.",
    ),
    Reason.AWAITING_MERGE: Wording(
        "⏳",
        "Waiting for the merge",
        "A backport starts from what was merged.",
        _MAINTAINER,
        "merges this pull request.",
    ),
    Reason.UNVERIFIED: Wording(
        "⚠️",
        "Draft is unverified",
        "Nothing has tested pull request {pull_request}: "
        "this repository has no `verify` commands and no CI ran.",
        _MAINTAINER,
        "tests and reviews it.",
    ),
    Reason.KEPT_AS_DRAFT: Wording(
        "✋",
        "Kept as a draft",
        "Someone turned pull request {pull_request} back into a draft.",
        _MAINTAINER,
        "marks it ready when it is.",
    ),
    Reason.TAKEN_OVER: Wording(
        "👤",
        "In review, with a rewritten branch",
        "Someone force-pushed to pull request {pull_request}. Jobcard has not verified {detail}.",
        _MAINTAINER,
        f"reviews and merges it. To have Jobcard verify that commit and carry on, {_RESOLVE}.",
    ),
    Reason.CONFIG_INVALID: Wording(
        "⛔",
        "The configuration has a mistake",
        "Jobcard cannot use `.github/jobcard.yml`:\n\n{lines}",
        _MAINTAINER,
        "fixes it on the default branch. Jobcard then carries on by itself.",
    ),
    Reason.TASK_UNAVAILABLE: Wording(
        "⛔",
        "Cannot start",
        "{own_words}",
        _MAINTAINER,
        "removes the label and adds it again, once the issue and the repository are ready.",
    ),
    Reason.EARLIER_PULL_REQUEST: Wording(
        "✋",
        "An earlier pull request is still open",
        "Jobcard keeps one pull request open for an issue, and #{own_words} is that one.",
        _MAINTAINER,
        "closes it. Jobcard then starts afresh.",
    ),
    Reason.QUEUE_FULL: Wording(
        "⏳",
        "The queue is full",
        "Jobcard has as much work waiting as it may.",
        _US,
        "queues this once there is room.",
    ),
    Reason.STOOD_DOWN: Wording(
        "✋",
        "Someone has a pull request for this",
        "Pull request #{own_words} already closes this issue, so Jobcard does not open another.",
        _MAINTAINER,
        f"reviews that one. Jobcard carries on if it is closed. To go ahead anyway, {_RETRY}.",
    ),
    Reason.PULL_REQUEST_CAP: Wording(
        "⏳",
        "Waiting for reviews",
        "Jobcard has at most {own_words} pull requests open or under way in this repository.",
        _MAINTAINER,
        "merges or closes one, or raises `max_open_pull_requests` in `.github/jobcard.yml`.",
    ),
    Reason.SETUP_FAILED: Wording(
        "⛔",
        "Setup failed",
        "The repository's `setup` failed before any change was made: {detail}.",
        _MAINTAINER,
        f"fixes it. To go on, {_RETRY}.",
    ),
    Reason.QUESTION: Wording(
        "❓",
        "The agent has a question",
        "{quoted}",
        _MAINTAINER,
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
        _MAINTAINER,
        f"adds the steps that show it, and can then {_RETRY}.",
    ),
    Reason.BLOCKED_BY: Wording(
        "⏳",
        "Waiting for another issue",
        "This issue is blocked by {own_words}.",
        _MAINTAINER,
        f"closes that, and Jobcard starts. To go ahead anyway, {_RETRY}.",
    ),
    Reason.NEEDS_A_PERSON: Wording(
        "✋",
        "The agent says that this needs a person",
        "{quoted}",
        _MAINTAINER,
        f"takes it from here. To have the agent try anyway, add guidance and {_RETRY}.",
    ),
    Reason.BUDGET_SPENT: Wording(
        "💸",
        "Out of budget",
        "The agent was stopped, because {own_words}. It has used {spend}.",
        _MAINTAINER,
        "raises `budget` in `.github/jobcard.yml`, or asks the operator to raise the cap on it. "
        f"To go on, {_RETRY}.",
    ),
    Reason.BUDGET_RENEWAL: Wording(
        "💸",
        "Waiting for budget",
        "The agent was stopped, because {own_words}.",
        _US,
        f"starts again at {{resumes}}. If the operator raises the cap sooner, {_RETRY}.",
    ),
    Reason.UNPRICED_MODEL: Wording(
        "⛔",
        "The model has no known price",
        "Jobcard cannot keep {detail} within a budget, so it did not call it.",
        _OPERATOR,
        "sets `JOBCARD_MODEL_PRICES` or `JOBCARD_WORK_TOKENS`. "
        f"To go on, a maintainer can {_RETRY}.",
    ),
    Reason.VERIFIER_INCONCLUSIVE: Wording(
        "⛔",
        "Could not verify",
        "`verify` gave no verdict, twice: {detail}. That does not show that the change is wrong.",
        _MAINTAINER,
        f"checks the `verify` commands. To go on, {_RETRY}.",
    ),
    Reason.INFRASTRUCTURE: Wording(
        "⛔",
        "Jobcard could not run",
        "Its own machinery failed repeatedly: {detail}.",
        _OPERATOR,
        f"checks Jobcard's log. To go on, a maintainer can {_RETRY}.",
    ),
    Reason.BRANCH_UNFINISHED: Wording(
        "⛔",
        "The branch needs more work",
        "Jobcard has no accepted change for {branch}: {detail}.",
        _MAINTAINER,
        f"finishes it or closes its pull request. For more attempts, {_RETRY}.",
    ),
    Reason.REFUSED_BY_GITHUB: Wording(
        "⛔",
        "GitHub refused the change",
        "GitHub said:\n\n{lines}",
        _MAINTAINER,
        f"removes the cause. To send the same change again, {_RESOLVE}; for a new one, {_RETRY}.",
    ),
    Reason.CHECKS_FAILED: Wording(
        "❌",
        "Checks failed",
        "CI is red on pull request {pull_request}, and Jobcard has no repair: {detail}.",
        _MAINTAINER,
        f"re-runs the check or closes the pull request. For another attempt, {_RETRY}.",
    ),
    Reason.CHECKS_FAILING_ON_BASE: Wording(
        "⚠️",
        "Checks were failing already",
        "{checks} failed on {commit} in pull request {pull_request}, and on the base too.",
        _MAINTAINER,
        "mends the base, which Jobcard then merges in, or reviews the pull request as it is.",
    ),
    Reason.CHECKS_CANCELLED: Wording(
        "⚠️",
        "Checks were cancelled",
        "{checks} ended with no result on {commit} in pull request {pull_request}.",
        _MAINTAINER,
        "re-runs the check. Jobcard then carries on by itself.",
    ),
    Reason.CHECKS_INFRASTRUCTURE: Wording(
        "⚠️",
        "CI could not run",
        "{checks} broke down on {commit} in pull request {pull_request}. "
        "That does not show that the change is wrong.",
        _MAINTAINER,
        "mends CI and re-runs the check. Jobcard then carries on by itself.",
    ),
    Reason.CHECKS_AWAITING_APPROVAL: Wording(
        "✋",
        "CI is waiting for approval",
        "{checks} will not run on {commit} in pull request {pull_request} until it is approved.",
        _MAINTAINER,
        "approves the run. Jobcard then carries on by itself.",
    ),
    Reason.CHECKS_MISSING: Wording(
        "⚠️",
        "Checks have not started",
        "Jobcard expected {checks} on {commit} in pull request {pull_request}.",
        _MAINTAINER,
        "starts CI, or reviews the pull request without it. "
        "If no CI runs on pull requests here, set `checks: {{required: []}}`.",
    ),
    Reason.CONFLICT: Wording(
        "⚠️",
        "The pull request has a conflict",
        "Jobcard could not merge the base into pull request {pull_request}: {detail}.",
        _MAINTAINER,
        f"resolves the conflict. For more attempts, {_RETRY}.",
    ),
    Reason.ARCHIVED: Wording(
        "⛔", "Paused", "The repository is archived.", _MAINTAINER, "unarchives it."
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
        _US,
        "keeps looking for a while, then takes it to be moved or deleted.",
    ),
    Reason.INTERNAL_ERROR: Wording(
        "⛔",
        "Jobcard hit an error",
        "Its own code failed on this issue: {detail}.",
        _OPERATOR,
        "checks Jobcard's log. It keeps trying meanwhile.",
    ),
    Reason.FOREIGN_COMMIT: Wording(
        "✋",
        "Someone else changed the branch",
        "{branch} is now at {detail}, which Jobcard did not put there and will not overwrite.",
        _MAINTAINER,
        f"takes it from here. To have Jobcard verify that commit and carry on, {_RESOLVE}.",
    ),
    Reason.IN_DOUBT: Wording(
        "❓",
        "Unsure what GitHub did",
        "GitHub has not confirmed a write ({detail}), and sending it blindly could repeat it.",
        _US,
        f"keeps looking. If this lasts, a maintainer can {_RESOLVE} to have it sent again.",
    ),
    Reason.MERGED: Wording(
        "🎉", "Merged", "Pull request {pull_request} was merged.", _NOBODY, "needs to act."
    ),
    Reason.DONE: Wording(
        "✅", "Done", "An agent did this, and can be wrong.", _NOBODY, "needs to act."
    ),
    Reason.ALREADY_THERE: Wording(
        "✅", "Nothing to do", "The base branch has the change already.", _NOBODY, "needs to act."
    ),
    Reason.NO_ANSWER: Wording(
        "❌",
        "No usable answer",
        "Every attempt was rejected, the last because: {detail}. Nothing was published.",
        _MAINTAINER,
        f"takes it from here. For more attempts, {_RETRY}.",
    ),
    Reason.ATTEMPTS_EXHAUSTED: Wording(
        "❌",
        "No fix found",
        "Every attempt was rejected, the last because: {detail}. Nothing was pushed.",
        _MAINTAINER,
        f"adds guidance or fixes it by hand. For more attempts, {_RETRY}.",
    ),
    Reason.NO_CHANGE: Wording(
        "🤷",
        "No change",
        "The agent changed no files, so there is no pull request.",
        _MAINTAINER,
        f"decides whether a change is needed. To try again, add guidance and {_RETRY}.",
    ),
    Reason.STOPPED: Wording("⏹️", "Stopped", "A maintainer stopped it.{left}", _NOBODY, _AGAIN),
    Reason.UNLABELLED: Wording("⏹️", "Cancelled", "The label was removed.{left}", _NOBODY, _AGAIN),
    Reason.ISSUE_CLOSED: Wording(
        "⏹️", "Cancelled", "The issue was closed.{left}", _NOBODY, "needs to act."
    ),
    Reason.ISSUE_GONE: Wording(
        "⏹️", "Cancelled", "The issue was moved or deleted.{left}", _NOBODY, "needs to act."
    ),
    Reason.DECLINED: Wording(
        "⏹️", "Declined", "Pull request {pull_request} was closed unmerged.", _NOBODY, _AGAIN
    ),
    Reason.BRANCH_DELETED: Wording("⏹️", "Cancelled", "{branch} was deleted.", _NOBODY, _AGAIN),
    Reason.SUPERSEDED: Wording(
        "⏹️", "Superseded", "A later round took its place.", _NOBODY, "needs to act."
    ),
}
_IF_REOPENED = f"needs to act. If it is reopened, a maintainer can {_RETRY}."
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
