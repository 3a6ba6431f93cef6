"""What people did since the last look, applied once each and in order."""

from bot.domain.commands import RECHECK, Command, parse_command
from bot.domain.effects import PostComment, React
from bot.domain.lifecycles import Cause, Reason, WorkState
from bot.domain.markers import marked
from bot.domain.observations import Act
from bot.domain.policy import card
from bot.domain.policy.courtesy import GO_AHEAD
from bot.domain.policy.follow_ups import recheck
from bot.domain.policy.plan import Plan
from bot.domain.policy.rounds import end_with_pull_request, start_round
from bot.domain.policy.scene import Scene
from bot.domain.wording import replies

# Anyone can comment, and each reply spends the installation's quota.
MAX_REPLIES_TO_OUTSIDERS = 5
MIN_SHA_LENGTH = 7


def apply_acts(plan: Plan, scene: Scene) -> list[tuple[Act, str | None]]:
    """Returns the commands to answer: each with a refusal's text, or None for the status."""
    to_answer: list[tuple[Act, str | None]] = []
    # An old comment that was edited into a command keeps its place, from when the issue was open.
    was_closed = not scene.issue.is_open and all(
        plan.is_handled(act.key) for act in scene.acts if act.kind in ("closed", "reopened")
    )
    is_open = not was_closed
    for index, act in enumerate(scene.acts):
        if act.kind in ("closed", "reopened"):
            is_open = act.kind == "reopened" and not was_closed
        if plan.is_handled(act.key):
            continue
        if act.kind == "commented":
            if not act.is_by_bot and (command := parse_command(act.text)):
                to_answer += _on_command(plan, scene, act, command, is_open)
            elif is_open and _answers_the_agent(plan, scene, act):
                plan.ask_again(act.key, act.actor)
                _acknowledge(plan, scene, act)
        elif act.kind == "closed":
            if not _on_close(plan, scene, act):
                break
        elif act.kind in ("labeled", "unlabeled") and act.names_label(scene.label):
            _on_label(plan, scene, act, is_open, scene.acts[index + 1 :])
    for order in plan.snapshot.orders:
        refusal = _obey(
            plan, scene, Command(order.command, order.argument), order.key, order.actor, is_open
        )
        plan.mark_handled(order.key, order.actor, "refused" if refusal else "obeyed")
    return to_answer


def _on_label(plan: Plan, scene: Scene, act: Act, is_open: bool, later: list[Act]) -> None:
    end_with_pull_request(plan, scene, by=act.at)
    outcome = "ignored"
    if act.kind == "unlabeled":
        if plan.is_live:
            plan.defer_to_authority("label_removed", act.actor, act.actor)
            outcome = "obeyed"
    elif not scene.is_by_writer(act):
        outcome = "refused"
    elif is_open and not plan.is_live:
        is_removed_later = any(each.names_label(act.text) for each in later)
        if act.text.casefold() not in scene.issue.labels and not is_removed_later:
            return  # The issue and its timeline disagree: one of them lags.
        start_round(plan, scene, act.key, act.actor)
        outcome = "obeyed"
    plan.mark_handled(act.key, act.actor, outcome)


def _on_close(plan: Plan, scene: Scene, act: Act) -> bool:
    """False while the close may be the work's own merge, not yet showing on the pull request."""
    if plan.latest is None:
        plan.decision.handled[act.key] = "ignored"
        return True
    # A merge closes the issue, and GitHub may date the two in either order.
    end_with_pull_request(plan, scene, by=act.at + plan.rules.lag_seconds)
    if plan.is_live:
        if plan.work.pull_request and not scene.issue.is_open and plan.is_within_lag(act.at):
            return False
        plan.defer_to_authority("issue_closed", act.actor, act.actor)
    plan.mark_handled(act.key, act.actor, "obeyed")
    return True


def _on_command(
    plan: Plan, scene: Scene, act: Act, command: Command, is_open: bool
) -> list[tuple[Act, str | None]]:
    if scene.own_comment(act.key):
        plan.mark_handled(act.key, act.actor, "recalled")
        return []
    end_with_pull_request(plan, scene, by=act.at)
    answer: str | None
    if command.name == "status":
        outcome, answer = "answered", None
    elif command.name == "help":
        outcome, answer = "answered", replies.help_text(scene.label)
    elif not scene.is_by_writer(act):
        outcome, answer = "refused", replies.NEEDS_WRITE_ACCESS
    elif answer := _obey(plan, scene, command, act.key, act.actor, is_open):
        outcome = "refused"
    else:
        _acknowledge(plan, scene, act)
        return []
    plan.mark_handled(act.key, act.actor, outcome)
    return [(act, answer)]


def _acknowledge(plan: Plan, scene: Scene, act: Act) -> None:
    plan.mark_handled(act.key, act.actor, "obeyed")
    plan.want(React(act.act_id), act.key, owner=scene.thread_owner)


def _answers_the_agent(plan: Plan, scene: Scene, act: Act) -> bool:
    if not plan.is_live or plan.work.reason is not Reason.QUESTION:
        return False
    # Only what follows the question counts. GitHub's times are whole seconds.
    return act.at >= int(plan.work.since) and scene.is_by_writer(act)


def answer_commands(plan: Plan, scene: Scene, to_answer: list[tuple[Act, str | None]]) -> None:
    """Runs once the work has moved, so that a status is the present one."""
    for act, text in to_answer:
        sent = sum(each.kind == "comment" for each in plan.effects.values())
        if sent > MAX_REPLIES_TO_OUTSIDERS and not scene.is_by_writer(act):
            continue
        if text is None:
            text = card.status_line(plan) if plan.latest else replies.no_work(scene.label)
        body = marked(scene.comment_effect_id(act.key), text)
        plan.want(PostComment(act.thread, body), act.key, owner=scene.thread_owner)


def _obey(
    plan: Plan, scene: Scene, command: Command, key: str, actor: str, is_open: bool
) -> str | None:
    """Carry out a writer's command, or say why not."""
    if command.name == "retry":
        return _retry(plan, scene, key, actor) if is_open else replies.ISSUE_IS_CLOSED
    if command.name not in ("stop", "approve", "resolve", "fix", RECHECK):
        return replies.unknown_command(command.name, scene.label)
    if not plan.is_live:
        return replies.NOTHING_RUNNING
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


def _retry(plan: Plan, scene: Scene, key: str, actor: str) -> str | None:
    if not plan.is_live:
        if plan.latest is None and scene.label.casefold() not in scene.issue.labels:
            return replies.no_work(scene.label)
        start_round(plan, scene, key, actor)
        return None
    work = plan.work
    if work.reason is Reason.REVIEW:
        return replies.ALREADY_IN_REVIEW
    if work.reason in (Reason.FOREIGN_COMMIT, Reason.TAKEN_OVER, Reason.IN_DOUBT):
        return replies.RESOLVE_FIRST
    if work.reason is Reason.STOOD_DOWN:
        plan.decision.handled[GO_AHEAD + work.work_id] = "obeyed"
        return None
    is_idle = work.state in (WorkState.BLOCKED, WorkState.WAITING)
    if not is_idle and work.reason is not Reason.BUDGET_RENEWAL:
        return replies.ALREADY_WORKING
    plan.ask_again(key, actor)
    return None


def _fix(plan: Plan, scene: Scene, command: Command, key: str, actor: str) -> str | None:
    if not command.argument:
        return replies.FIX_NEEDS_TEXT
    # With a pull request, the comment is a request like a review's, and is taken up with those.
    return None if plan.work.pull_request else _retry(plan, scene, key, actor)


def _approve(plan: Plan, scene: Scene, sha: str, actor: str) -> str | None:
    def is_named(commit: str | None) -> bool:
        return commit is not None and len(sha) >= MIN_SHA_LENGTH and commit.startswith(sha)

    attempt = plan.attempt
    commit = attempt.artifact_version if attempt and attempt.cause is Cause.ACCEPTED else None
    # Not by the work's reason: it may still say that the App had no access.
    if commit is None or commit == plan.work.head:
        is_repeat = is_named(plan.work.approved_commit) or is_named(
            scene.branch_head(plan.work.round)
        )
        return None if is_repeat else replies.NOTHING_TO_APPROVE
    if not is_named(commit):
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
