"""The life of a pull request, short of merging it."""

from lab.github.forks import copy_history
from lab.github.git.merging import is_ancestor, merge_base
from lab.github.messages import ApiError, validation_failed
from lab.github.model import HEADS, Issue, PullRequest, Repository
from lab.github.rules import issues
from lab.github.rules.announce import announce_issue
from lab.github.rules.references import prose
from lab.github.scene import Scene

NO_DRAFTS = "Draft pull requests are not supported in this repository."


def open_pull_request(
    scene: Scene,
    issue: Issue,
    source: Repository,
    head: str,
    base: str,
    *,
    draft: bool,
    arrival: int,
) -> PullRequest:
    """`arrival` places the request among the ids, which matters if it was delayed."""
    world, there = scene.world, scene.at(source)
    base_sha, head_sha = _tip(scene, "base", base), _tip(there, "head", head)
    copy_history(source.git, scene.git, head_sha)
    if draft and not world.behaviours.drafts_are_supported:
        raise _refusal(NO_DRAFTS)
    atomic = world.behaviours.duplicate_check_is_atomic
    _check_unique(
        scene, f"{source.owner.login}:{head}", base, before=issue.id if atomic else arrival
    )
    # GitHub also says this of a branch that was pushed a moment ago.
    if not there.shows_ref(HEADS + head) or is_ancestor(scene.git, head_sha, of=base_sha):
        raise _refusal(f"No commits between {base} and {head}")
    if merge_base(scene.git, base_sha, head_sha) is None:
        raise _refusal(f"The {head} branch has no history in common with {base}")
    pull = PullRequest(
        **vars(issue),
        pull_id=world.new_id(),
        head_repository=source,
        head=head,
        head_sha=head_sha,
        base=base,
        base_sha=base_sha,
        draft=draft,
    )
    _point_at(scene, pull, head_sha)
    issues.open_issue(scene, pull)
    world.faults.lag.begin("pulls", pull.id)
    return pull


def set_draft(scene: Scene, pull: PullRequest, *, draft: bool) -> None:
    if pull.draft != draft:
        pull.draft = draft
        issues.record(scene, pull, "convert_to_draft" if draft else "ready_for_review")
        announce_issue(scene, pull, "converted_to_draft" if draft else "ready_for_review")


def retarget(scene: Scene, pull: PullRequest, base: str) -> None:
    if base == pull.base:
        return
    base_sha = _tip(scene, "base", base)
    if pull.state == "closed":
        raise _refusal("Cannot change the base branch of a closed pull request.")
    _check_unique(scene, pull.head_label, base)
    changes = {"base": {"ref": {"from": pull.base}, "sha": {"from": pull.base_sha}}}
    pull.base, pull.base_sha = base, base_sha
    issues.record(scene, pull, "base_ref_changed")
    announce_issue(scene, pull, "edited", changes=changes)


def set_state(scene: Scene, issue: Issue, state: str | None, reason: str | None = None) -> None:
    """Closes or reopens an issue or a pull request."""
    if state == "closed":
        issues.close(scene, issue, reason)
    elif state == "open" and issue.state == "closed":
        if isinstance(issue, PullRequest):
            _point_at(scene, issue, _head_for_reopening(scene, issue))
        issues.reopen(scene, issue)


def note_merged(scene: Scene, pull: PullRequest, commit: str) -> None:
    pull.merged_by, pull.merge_commit_sha = scene.actor, commit
    issues.record(scene, pull, "merged", commit_id=commit)
    issues.close(scene, pull)
    if pull.base == scene.repository.default_branch:
        issues.close_referenced(scene, prose(pull.body))


def follow_branch(scene: Scene, branch: str, tip: str | None, *, forced: bool) -> None:
    """What a moved or deleted branch does to the open pull requests at either end of it."""
    moved = scene.repository
    for pull in moved.pull_requests:
        if pull.state == "closed" and (pull.head_repository, pull.head) == (moved, branch):
            _follow_closed(scene, pull, tip)
    upstream = moved.parent.open_pull_requests if moved.parent else []
    for pull in [*moved.open_pull_requests, *upstream]:
        is_head = (pull.head_repository, pull.head) == (moved, branch)
        if not is_head and (pull.repository, pull.base) != (moved, branch):
            continue
        there = scene.at(pull.repository)
        if tip is None:
            issues.close(there, pull)
            issues.record(there, pull, f"{'head' if is_head else 'base'}_ref_deleted")
        elif is_head:
            copy_history(moved.git, there.git, tip)
            _synchronize(there, pull, tip, forced=forced)
        elif is_ancestor(scene.git, pull.head_sha, of=tip):
            note_merged(scene, pull, tip)


def _follow_closed(scene: Scene, pull: PullRequest, tip: str | None) -> None:
    fates = [e.kind for e in pull.events if e.kind in ("head_ref_deleted", "head_ref_restored")]
    is_gone = fates[-1:] == ["head_ref_deleted"]
    if tip == (pull.head_sha if is_gone else None):
        issues.record(scene, pull, "head_ref_restored" if is_gone else "head_ref_deleted")


def _synchronize(scene: Scene, pull: PullRequest, tip: str, *, forced: bool) -> None:
    before = pull.head_sha
    _point_at(scene, pull, tip)
    scene.world.faults.lag.begin("pull_heads", pull.id, before)
    if forced:
        issues.record(scene, pull, "head_ref_force_pushed", commit_id=tip)
    announce_issue(scene, pull, "synchronize", before=before, after=tip)
    if is_ancestor(scene.git, tip, of=pull.base_sha):
        issues.close(scene, pull)


def _point_at(scene: Scene, pull: PullRequest, sha: str) -> None:
    pull.head_sha, pull.updated_at = sha, scene.world.now()
    pull.base_sha = scene.repository.tip(pull.base) or pull.base_sha
    scene.git.set_ref(f"refs/pull/{pull.number}/head", sha)


def _head_for_reopening(scene: Scene, pull: PullRequest) -> str:
    tip, base = pull.head_repository.tip(pull.head), scene.repository.tip(pull.base)
    if tip:
        copy_history(pull.head_repository.git, scene.git, tip)
    if pull.merged_by:
        reason = "The pull request has been merged."
    elif tip is None or base is None:
        reason = f"The {pull.base if tip else pull.head} branch has been deleted."
    elif not is_ancestor(scene.git, pull.head_sha, of=tip):
        reason = f"The {pull.head} branch was force-pushed or recreated."
    elif is_ancestor(scene.git, tip, of=base):
        reason = f"There are no new commits on the {pull.head} branch."
    else:
        _check_unique(scene, pull.head_label, pull.base)
        return tip
    message = f"state cannot be changed. {reason}"
    raise validation_failed("PullRequest", "custom", field="state", message=message)


def _check_unique(scene: Scene, label: str, base: str, before: int | None = None) -> None:
    for other in scene.repository.open_pull_requests:
        if (other.head_label, other.base) == (label, base) and (
            before is None or other.id < before
        ):
            raise _refusal(f"A pull request already exists for {label}.")


def _tip(scene: Scene, field: str, branch: str) -> str:
    if sha := scene.repository.tip(branch):
        return sha
    raise validation_failed("PullRequest", "invalid", field=field)


def _refusal(message: str) -> ApiError:
    return validation_failed("PullRequest", "custom", message=message)
