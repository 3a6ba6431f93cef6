"""Carries out a command, or says why not."""

from bot.domain.commands import RECHECK, Command, names_commit
from bot.domain.lifecycles import Cause, Reason, WorkState
from bot.domain.policy.courtesy import overrule
from bot.domain.policy.follow_ups import recheck
from bot.domain.policy.plan import Plan
from bot.domain.policy.reviewing import stop_between_heads
from bot.domain.policy.rounds import start_round
from bot.domain.policy.scene import Scene
from bot.domain.wording import replies


def obey(
    plan: Plan, scene: Scene, command: Command, key: str, actor: str, is_open: bool
) -> str | None:
    """For someone with write access."""
    if command.name == "backport":
        return (
            _backport(plan, scene, key, actor)
            if is_open or not scene.target
            else replies.NOT_MERGED
        )
    if command.name == "retry":
        return _retry(plan, scene, key, actor) if is_open else replies.ISSUE_IS_CLOSED
    if command.name not in ("stop", "approve", "resolve", "fix", RECHECK):
        return replies.unknown_command(command.name, scene.config.label)
    if not plan.is_live:
        is_stopped = command.name == "stop" and stop_between_heads(plan, scene)
        return None if is_stopped else replies.NOTHING_RUNNING
    if command.name == "approve":
        return _approve(plan, scene, command.argument, actor)
    if command.name == "resolve":
        return _resolve(plan, scene, actor)
    if command.name == "fix":
        return _fix(plan, scene, command, key, actor)
    if command.name == RECHECK:
        return recheck(plan, scene, command.argument, key)
    plan.move(Reason.STOPPED, actor, actor)
    return None


def _backport(plan: Plan, scene: Scene, key: str, actor: str) -> str | None:
    if not scene.target:
        return replies.HOW_TO_BACKPORT
    if plan.latest is None:
        start_round(plan, scene, key, actor)
        return None
    if plan.work.state is WorkState.COMPLETED:
        return replies.ALREADY_BACKPORTED
    is_stuck = not plan.is_live or plan.work.state is WorkState.BLOCKED
    return _retry(plan, scene, key, actor) if is_stuck else replies.ALREADY_WORKING


def _retry(plan: Plan, scene: Scene, key: str, actor: str) -> str | None:
    if not plan.is_live:
        is_labelled = scene.label.casefold() in scene.issue.labels
        is_labelled = is_labelled and scene.kind_of_label(scene.label) == scene.kind
        if plan.latest is None and not is_labelled:
            return replies.no_work(scene.label_to_suggest)
        start_round(plan, scene, key, actor)
        return None
    work = plan.work
    if work.reason is Reason.REVIEW:
        return replies.ALREADY_IN_REVIEW
    if work.reason in (Reason.FOREIGN_COMMIT, Reason.TAKEN_OVER, Reason.IN_DOUBT):
        return replies.RESOLVE_FIRST
    if work.reason in (Reason.STOOD_DOWN, Reason.BLOCKED_BY):
        overrule(plan)
        return None
    if not work.state.is_idle and work.reason is not Reason.BUDGET_RENEWAL:
        return replies.ALREADY_WORKING
    plan.ask_again(key, actor)
    return None


def _fix(plan: Plan, scene: Scene, command: Command, key: str, actor: str) -> str | None:
    if not command.argument:
        return replies.FIX_NEEDS_TEXT
    # With a pull request, the comment is a request like a review's, and is taken up with those.
    return None if plan.work.pull_request else _retry(plan, scene, key, actor)


def _approve(plan: Plan, scene: Scene, sha: str, actor: str) -> str | None:
    attempt = plan.attempt
    commit = attempt.artifact_version if attempt and attempt.cause is Cause.ACCEPTED else None
    # Not by the work's reason: it may still say that the App had no access.
    if commit is None or commit == plan.work.head:
        is_repeat = names_commit(sha, plan.work.approved_commit) or names_commit(
            sha, scene.branch_head(plan.work.round)
        )
        return None if is_repeat else replies.NOTHING_TO_APPROVE
    if not names_commit(sha, commit):
        return replies.wrong_commit(commit)
    plan.update(approved_commit=commit)
    plan.log("approval", "approved", commit, actor=actor)
    return None


def _resolve(plan: Plan, scene: Scene, actor: str) -> str | None:
    if not plan.work.reason.is_resolvable:
        return replies.NOTHING_TO_RESOLVE
    plan.allow_resending()
    is_foreign = plan.work.reason in (Reason.FOREIGN_COMMIT, Reason.TAKEN_OVER)
    if is_foreign and scene.branch_head(plan.work.round):
        # Forgetting the head makes the branch one to adopt and verify as it stands.
        plan.thaw()
        plan.update(head=None)
        plan.move(Reason.ASKED, actor=actor)
    return None
