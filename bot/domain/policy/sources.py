"""What each kind of work starts from."""

from fnmatch import fnmatchcase

from bot.domain import kinds
from bot.domain.checks import latest_results
from bot.domain.config import Config
from bot.domain.foreign_text import one_line
from bot.domain.hidden_text import as_shown, without_invisible
from bot.domain.inputs import Manifest, Pinned, Purpose, Task
from bot.domain.lifecycles import Reason
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene
from bot.domain.policy.task import read_task, title_may_have_changed
from bot.domain.stages import Stage
from bot.domain.wording import briefing, replies


class NotReadyError(Exception):
    def __init__(self, reason: Reason, detail: str = "") -> None:
        self.reason = reason
        self.detail = detail


def issue_inputs(plan: Plan, scene: Scene, config: Config, base: str) -> Manifest:
    stages = _pipeline(plan, scene, config)
    does = {stage.does for stage in stages}
    task = read_task(scene, plan.work.ask, plan.work.label, takes_answers="triage" in does)
    if task is None:
        raise NotReadyError(Reason.TASK_UNAVAILABLE, replies.TEXT_IS_GONE)
    if title_may_have_changed(scene) and plan.is_within_lag(scene.issue.updated_at):
        raise NotReadyError(Reason.ASKED)
    if "reproduce" in does:
        # The fix must be seen to make that very test pass.
        config = config.requiring_proof()
    others = scene.seen.newest_issues() if "triage" in does else []
    titles = tuple(
        (each.number, one_line(each.title, 120)) for each in others if each.number != plan.number
    )
    return Manifest(
        plan.snapshot.key.repository_id, base, task, config, stages=stages, other_issues=titles
    )


def _pipeline(plan: Plan, scene: Scene, config: Config) -> tuple[Stage, ...]:
    """The configuration may have changed since the label was added."""
    if config.kind_of(plan.work.label) == scene.kind:
        return config.pipeline(plan.work.label)
    if scene.kind not in (kinds.FIX, kinds.TRIAGE):
        raise NotReadyError(Reason.TASK_UNAVAILABLE, replies.PIPELINE_IS_GONE)
    return (config.stage(scene.kind),)


def backport_inputs(plan: Plan, scene: Scene, config: Config, base: str) -> Manifest:
    """The change was merged, and so is trusted. Its author can still edit its words."""
    change = scene.seen.merged_change(plan.number)
    if change is None:
        plan.look_again(plan.now + plan.rules.lag_seconds)
        raise NotReadyError(Reason.AWAITING_MERGE)
    if not plan.work.head and scene.seen.contains(base, change.source):
        # Later edits there would look like conflicts, and the agent would undo them.
        raise NotReadyError(Reason.ALREADY_THERE)
    title = f"[{scene.target}] {without_invisible(scene.issue.title)}"
    said = [act for act in scene.acts if act.kind == "commented" and scene.is_by_writer(act)]
    guidance = [as_shown(act.text) for act in said if act.key == plan.work.ask]
    text = briefing.backport(plan.number, scene.base_branch, change, guidance)
    return Manifest(
        plan.snapshot.key.repository_id,
        base,
        Task(title, text, is_from_outsider=False),
        config,
        purpose=Purpose.BACKPORT,
        carries=change,
        stages=(config.stage("fix"),),
    )


def review_inputs(plan: Plan, scene: Scene, config: Config, base: str) -> Manifest:
    pull_request = scene.seen.pull_request(plan.number)
    if pull_request is None:
        plan.look_again(plan.now + plan.rules.lag_seconds)
        raise NotReadyError(Reason.ASKED)
    head, is_from_outsider = pull_request.head, not scene.seen.can_write(scene.issue.author)
    # An outsider's description could have been rewritten since the label.
    words = f"# {without_invisible(scene.issue.title)}\n\n{as_shown(pull_request.body)}"
    text = f"Pull request {plan.number}." if is_from_outsider else words
    return Manifest(
        plan.snapshot.key.repository_id,
        scene.seen.head(pull_request.base) or base,
        Task(scene.issue.title, text, is_from_outsider),
        config,
        brief=briefing.check_results(latest_results(head, scene.seen.checks(head))),
        stages=(config.stage("review"),),
        reviews=head,
    )


def pinned_context(plan: Plan, scene: Scene, config: Config) -> tuple[Pinned, ...]:
    context = []
    for name in config.context:
        patterns = plan.rules.context_repositories
        is_allowed = any(fnmatchcase(name.casefold(), each.casefold()) for each in patterns)
        pinned = scene.seen.pin(name) if is_allowed else None
        if pinned is None or (pinned.is_private and not scene.repository.is_private):
            # One message for all, as the card must not tell which private repositories exist.
            raise NotReadyError(Reason.CONFIG_INVALID, replies.context_refused(name))
        context.append(pinned)
    return tuple(context)
