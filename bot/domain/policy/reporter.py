"""What is asked of the person who opened the issue: answers, and a confirmation."""

from bot.domain.commands import names_commit
from bot.domain.lifecycles import Reason
from bot.domain.observations import PullRequest
from bot.domain.policy.answering import post_once
from bot.domain.policy.plan import Plan
from bot.domain.policy.scene import Scene, command_of
from bot.domain.wording import stages


def call_the_reporter(plan: Plan, scene: Scene) -> None:
    """An edit of the card notifies nobody."""
    work, author = plan.work, scene.issue.author
    if work.reason is Reason.NEEDS_INFORMATION:
        text = stages.questions(author, work.detail)
        post_once(plan, scene, plan.number, f"questions-{work.ask}", text)
    elif work.reason is Reason.CONFIRMATION:
        text = stages.please_confirm(author, work)
        post_once(plan, scene, plan.number, f"confirm-{work.detail}", text)


def awaits_the_reporter(plan: Plan, scene: Scene, pull_request: PullRequest, commit: str) -> bool:
    assert plan.manifest
    if not plan.manifest.config.reporter_confirms or scene.target or not pull_request.is_draft:
        return False
    commands = (command_of(act) for act in scene.acts if act.actor == scene.issue.author)
    return not any(c and c.name == "confirm" and names_commit(c.argument, commit) for c in commands)
