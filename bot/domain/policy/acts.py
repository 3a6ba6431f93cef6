"""What people did since the last look, applied once each and in order."""

from bot.domain import kinds
from bot.domain.commands import Command, names_commit
from bot.domain.effects import React
from bot.domain.lifecycles import Reason, WorkState
from bot.domain.observations import Act
from bot.domain.policy.obeying import obey
from bot.domain.policy.other_work import MAX_KINDS, is_past_the_limit
from bot.domain.policy.plan import Plan
from bot.domain.policy.rounds import end_with_pull_request, start_round
from bot.domain.policy.routing import is_addressed_here, names_to_choose_from
from bot.domain.policy.scene import Scene, command_of
from bot.domain.policy.triage import triage_new_issue
from bot.domain.wording import replies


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
        if scene.kind == kinds.FIX and is_past_the_limit(scene, act):
            to_answer.append((act, _refuse_more_work(plan, act)))
        elif command := command_of(act):
            to_answer += _on_command(plan, scene, act, command, is_open)
        elif act.kind == "commented" and is_open and _answers_the_agent(plan, scene, act):
            plan.ask_again(act.key, act.actor)
            _acknowledge(plan, scene, act)
        elif act.kind == "opened":
            triage_new_issue(plan, scene, act)
        elif act.kind == "closed":
            if not _on_close(plan, scene, act):
                break
        elif act.kind in ("labeled", "unlabeled") and scene.kind_of_label(act.text) == scene.kind:
            _on_label(plan, scene, act, is_open, scene.acts[index + 1 :])
    for order in plan.snapshot.orders:
        refusal = obey(
            plan, scene, Command(order.command, order.argument), order.key, order.actor, is_open
        )
        plan.mark_handled(order.key, order.actor, "refused" if refusal else "obeyed")
    return to_answer


def _refuse_more_work(plan: Plan, act: Act) -> str:
    plan.mark_handled(act.key, act.actor, "refused")
    command = command_of(act)
    return replies.too_much_work(command.argument if command else act.text, MAX_KINDS)


def _on_label(plan: Plan, scene: Scene, act: Act, is_open: bool, later: list[Act]) -> None:
    end_with_pull_request(plan, scene, by=act.at)
    outcome = "ignored"
    if act.kind == "unlabeled":
        if plan.is_live and act.names_label(plan.work.label):
            plan.defer_to_authority("label_removed", act.actor, act.actor)
            outcome = "obeyed"
    elif not scene.is_by_writer(act):
        outcome = "refused"
    elif is_open and not plan.is_live and not _is_backported(plan, scene):
        is_removed_later = any(each.names_label(act.text) for each in later)
        if act.text.casefold() not in scene.issue.labels and not is_removed_later:
            return  # The issue and its timeline disagree: one of them lags.
        start_round(plan, scene, act.key, act.actor)
        outcome = "obeyed"
    plan.mark_handled(act.key, act.actor, outcome)


def _is_backported(plan: Plan, scene: Scene) -> bool:
    return bool(scene.target and plan.latest and plan.work.state is WorkState.COMPLETED)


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
    # With its card deleted, only this work knows which commit an approval names.
    awaited = plan.work.detail if plan.latest and plan.work.reason is Reason.APPROVAL else None
    is_awaited = command.name == "approve" and names_commit(command.argument, awaited)
    if not is_awaited and not is_addressed_here(scene, act):
        plan.decision.handled[act.key] = "for other work"
        return []
    if scene.own_comment(act.key):
        plan.mark_handled(act.key, act.actor, "recalled")
        return []
    end_with_pull_request(plan, scene, by=act.at)
    answer: str | None
    if command.name == "status":
        outcome, answer = "answered", None
    elif command.name == "help":
        outcome, answer = "answered", replies.help_text(scene.config.label)
    elif answer := _carry_out(plan, scene, act, command, is_open):
        outcome = "refused"
    else:
        _acknowledge(plan, scene, act)
        return []
    plan.mark_handled(act.key, act.actor, outcome)
    return [(act, answer)]


def _carry_out(plan: Plan, scene: Scene, act: Act, command: Command, is_open: bool) -> str | None:
    if command.name == "confirm":
        # The comment is the record, and is read again before the pull request is made ready.
        if act.actor != scene.issue.author:
            return replies.ONLY_THE_REPORTER
        head = scene.branch_head(plan.work.round) if plan.is_live else None
        return None if names_commit(command.argument, head) else replies.nothing_confirmed(head)
    if not scene.is_by_writer(act):
        return replies.NEEDS_WRITE_ACCESS
    if names := names_to_choose_from(scene, act, command):
        return replies.no_such_work(command.argument, names)
    return obey(plan, scene, command, act.key, act.actor, is_open)


def _acknowledge(plan: Plan, scene: Scene, act: Act) -> None:
    plan.mark_handled(act.key, act.actor, "obeyed")
    plan.want(React(act.act_id), act.key, owner=scene.thread_owner)


def _answers_the_agent(plan: Plan, scene: Scene, act: Act) -> bool:
    asks = (Reason.QUESTION, Reason.NEEDS_INFORMATION)
    # Only what follows the question counts. GitHub's times are whole seconds.
    if not plan.is_live or plan.work.reason not in asks or act.at < int(plan.work.since):
        return False
    is_from_reporter = act.actor == scene.issue.author and not act.is_by_bot
    return (
        is_from_reporter and plan.work.reason is Reason.NEEDS_INFORMATION
    ) or scene.is_by_writer(act)
