"""Whether a pull request can merge, and the three ways to merge it."""

from contextlib import suppress

from lab.github.forks import copy_history
from lab.github.git import trees
from lab.github.git.merging import Conflict, is_ancestor, merge_base, merge_trees
from lab.github.git.objects import Signature, read_commit, write_commit
from lab.github.git.wire import RefUpdate
from lab.github.messages import ApiError, Json
from lab.github.model import HEADS, PullRequest
from lab.github.rules.guards import (
    Refusal,
    check_ref_update,
    has_unsettled_checks,
    is_behind,
    unmet_checks,
)
from lab.github.rules.pulls import note_merged, retarget
from lab.github.rules.refs import move_ref, move_ref_by_api
from lab.github.scene import Scene


def github_signature(scene: Scene) -> Signature:
    return Signature("GitHub", "noreply@github.com", int(scene.world.now()))


def mergeability(scene: Scene, pull: PullRequest) -> Json:
    """The first read after a change only starts the computation, and learns nothing."""
    base = scene.repository.tip(pull.base)
    if pull.state == "closed" or base is None:
        return {}
    if pull.merge_test != (base, pull.head_sha):
        pull.merge_test = (base, pull.head_sha)
        return {}
    try:
        _test_merge(scene, pull, base)
    except Conflict:
        pull.merge_commit_sha = None
        return {"mergeable": False, "mergeable_state": "dirty"}
    obstacles = {
        "draft": pull.draft,
        "behind": is_behind(scene, pull.base, pull.head_sha),
        "blocked": unmet_checks(scene, pull.base, pull.head_sha),
        "unstable": has_unsettled_checks(scene, pull.head_sha),
    }
    state = next((name for name, found in obstacles.items() if found), "clean")
    return {"mergeable": True, "mergeable_state": state}


def update_branch(scene: Scene, pull: PullRequest) -> None:
    """Merges the base into the head."""
    base = scene.repository.tip(pull.base)
    if pull.state == "closed" or base is None:
        raise ApiError(422, "Pull request is closed.")
    if is_ancestor(scene.git, base, of=pull.head_sha):
        raise ApiError(422, "There are no new commits on the base branch.")
    try:
        tree = _merged_tree(scene, base, pull.head_sha)
    except Conflict:
        raise ApiError(422, "merge conflict between base and head") from None
    message, parents = f"Merge branch '{pull.base}' into {pull.head}", [pull.head_sha, base]
    tip = write_commit(scene.git, tree, parents, message, scene.signature, github_signature(scene))
    copy_history(scene.git, pull.head_repository.git, tip)
    move_ref_by_api(scene.at(pull.head_repository), HEADS + pull.head, tip)


def merge(scene: Scene, pull: PullRequest, method: str, title: str | None, body: str | None) -> str:
    base = scene.repository.tip(pull.base)
    if pull.state == "closed" or base is None:
        raise ApiError(405, "Pull Request is not mergeable")
    if pull.draft:
        raise ApiError(405, "Pull Request is still a draft")
    try:
        if method == "rebase":
            tip = _rebase(scene, base, pull.head_sha)
        else:
            tip = _merge_commit(scene, pull, base, method == "squash", title, body)
        update = RefUpdate(HEADS + pull.base, base, tip)
        check_ref_update(scene, update, merging=pull.head_sha)
    except Conflict:
        raise ApiError(405, "Pull Request is not mergeable") from None
    except Refusal as refusal:
        raise ApiError(405, refusal.explanation) from None
    note_merged(scene, pull, tip)
    move_ref(scene, update)
    if scene.repository.delete_branch_on_merge and not pull.is_from_fork:
        _delete_head(scene, pull)
    return tip


def _delete_head(scene: Scene, merged: PullRequest) -> None:
    """Pull requests that were stacked on it move to its base. A rule may keep it."""
    others = scene.repository.open_pull_requests
    update = RefUpdate(HEADS + merged.head, merged.head_sha, None)
    if any(other.head_label == merged.head_label for other in others):
        return
    with suppress(Refusal):
        check_ref_update(scene, update)
        for other in others:
            if other.base == merged.head:
                with suppress(ApiError):  # It would be a duplicate, so it closes with its base.
                    retarget(scene, other, merged.base)
        move_ref(scene, update)


def _test_merge(scene: Scene, pull: PullRequest, base: str) -> None:
    """Until the real merge, `merge_commit_sha` names a trial commit that is on no branch."""
    parents, known = [base, pull.head_sha], pull.merge_commit_sha
    if known is None or read_commit(scene.git, known).parents != parents:
        tree, github = _merged_tree(scene, base, pull.head_sha), github_signature(scene)
        message = f"Merge {pull.head_sha} into {base}"
        pull.merge_commit_sha = write_commit(scene.git, tree, parents, message, github, github)


def _merged_tree(scene: Scene, base: str, head: str) -> str:
    changes = trees.diff_commits(scene.git, merge_base(scene.git, base, head), head)
    return merge_trees(scene.git, trees.tree_of(scene.git, base), changes)


def _merge_commit(
    scene: Scene, pull: PullRequest, base: str, squash: bool, title: str | None, body: str | None
) -> str:
    git, parents = scene.git, [base] if squash else [base, pull.head_sha]
    if squash:
        usual_title = f"{pull.title} (#{pull.number})"
        commits = git.commits(pull.head_sha, [base])
        usual_body = "\n\n".join(f"* {read_commit(git, sha).message}" for sha in commits)
    else:
        owner = pull.head_repository.owner.login
        usual_title = f"Merge pull request #{pull.number} from {owner}/{pull.head}"
        usual_body = pull.title
    message = f"{title or usual_title}\n\n{usual_body if body is None else body}"
    tree = _merged_tree(scene, base, pull.head_sha)
    return write_commit(git, tree, parents, message, scene.signature, github_signature(scene))


def _rebase(scene: Scene, base: str, head: str) -> str:
    git, tip = scene.git, base
    for sha in git.commits(head, [base]):
        commit = read_commit(git, sha)
        if len(commit.parents) == 1:
            tree = merge_trees(git, trees.tree_of(git, tip), trees.changes_in(git, sha))
            tip = write_commit(git, tree, [tip], commit.message, commit.author, scene.signature)
    return tip
