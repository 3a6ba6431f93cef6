"""Moving a ref, and all that follows from it."""

from lab.github.git.objects import peel, read_commit
from lab.github.git.store import NO_SHA
from lab.github.git.wire import RefUpdate
from lab.github.messages import ApiError, Json
from lab.github.model import HEADS, TAGS
from lab.github.rules import checks, issues, pulls
from lab.github.rules.announce import announce
from lab.github.rules.guards import Refusal, check_ref_update, is_forced
from lab.github.scene import Scene
from lab.github.views.commits import pushed_commit_json
from lab.github.views.repositories import repository_json

_LISTED_COMMITS = 2048


def move_ref_by_api(scene: Scene, ref: str, new: str | None, *, refused: int = 422) -> None:
    """REST has no compare-and-swap: whatever the ref holds now is replaced."""
    update = RefUpdate(ref, scene.git.refs.get(ref), new)
    try:
        check_ref_update(scene, update)
    except Refusal as refusal:
        raise ApiError(403 if refusal.status == 403 else refused, refusal.explanation) from None
    move_ref(scene, update)


def move_ref(scene: Scene, update: RefUpdate) -> None:
    """For an update that has passed `check_ref_update`."""
    if update.old == update.new:
        return
    repository, git = scene.repository, scene.git
    elsewhere = list(git.refs.values())
    git.set_ref(update.ref, update.new)
    repository.pushed_at = scene.world.now()
    if update.old is None:
        scene.world.faults.lag.begin("refs", (repository.id, update.ref))
    if update.ref.startswith((HEADS, TAGS)):
        _announce_existence(scene, update)
        announce(scene, "push", lambda truth: _describe_push(truth, update, elsewhere))
    if not update.ref.startswith(HEADS):
        return
    branch = update.ref.removeprefix(HEADS)
    pulls.follow_branch(scene, branch, update.new, forced=is_forced(scene, update))
    if update.new:
        checks.request_suites(scene, update.new, branch)
    if update.old and update.new and branch == repository.default_branch:
        for sha in git.commits(update.new, [update.old]):
            issues.close_referenced(scene, read_commit(git, sha).message, sha)


def _announce_existence(scene: Scene, update: RefUpdate) -> None:
    payload: Json = {
        "ref": update.ref.split("/", 2)[2],
        "ref_type": "branch" if update.ref.startswith(HEADS) else "tag",
        "pusher_type": "user",
    }
    if update.old is None:
        payload |= {"master_branch": scene.repository.default_branch, "description": None}
        announce(scene, "create", lambda _: payload)
    elif update.new is None:
        announce(scene, "delete", lambda _: payload)


def _describe_push(scene: Scene, update: RefUpdate, elsewhere: list[str]) -> Json:
    git, repository = scene.git, scene.repository
    before, after = update.old or NO_SHA, update.new or NO_SHA
    tip = peel(git, after)
    distinct = set(git.commits(tip, elsewhere)) if tip else set()
    pushed = git.commits(tip, [update.old] if update.old else elsewhere) if tip else []
    # In this event alone, GitHub gives these two times as numbers.
    times = {"created_at": int(repository.created_at), "pushed_at": int(repository.pushed_at)}

    def describe(sha: str) -> Json:
        return pushed_commit_json(scene, sha, distinct=sha in distinct)

    return {
        "ref": update.ref,
        "before": before,
        "after": after,
        "created": update.old is None,
        "deleted": update.new is None,
        "forced": is_forced(scene, update),
        "base_ref": None,
        "compare": f"{scene.web}/compare/{before[:12]}...{after[:12]}",
        "commits": [describe(sha) for sha in pushed[-_LISTED_COMMITS:]],
        "head_commit": describe(tip) if tip else None,
        "pusher": {
            "name": scene.actor.login,
            "email": None if scene.caller.app else scene.actor.email,
        },
        "repository": repository_json(scene) | times,
    }
