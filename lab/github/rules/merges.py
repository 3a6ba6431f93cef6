"""Whether a pull request can merge, and the three ways to merge it."""

from lab.github.git import trees
from lab.github.git.merging import Conflict, merge_base, merge_trees
from lab.github.git.objects import Signature, read_commit, write_commit
from lab.github.git.wire import RefUpdate
from lab.github.messages import ApiError, Json
from lab.github.model import HEADS, PullRequest
from lab.github.rules.guards import Refusal, check_ref_update, unmet_checks
from lab.github.rules.pulls import note_merged
from lab.github.rules.refs import move_ref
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
        _merged_tree(scene, base, pull.head_sha)
    except Conflict:
        return {"mergeable": False, "mergeable_state": "dirty"}
    blocked = unmet_checks(scene, pull.base, pull.head_sha)
    state = "draft" if pull.draft else "blocked" if blocked else "clean"
    return {"mergeable": True, "mergeable_state": state}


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
    return tip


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
        owner = scene.repository.owner.login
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
