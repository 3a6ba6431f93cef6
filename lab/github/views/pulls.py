"""Pull requests."""

from lab.github.git import trees
from lab.github.git.merging import merge_base
from lab.github.messages import Json
from lab.github.model import PullRequest
from lab.github.scene import Scene
from lab.github.views.accounts import optional_user_json, user_json
from lab.github.views.commits import files_json
from lab.github.views.issues import pull_links, shared_json
from lab.github.views.repositories import repository_json


def pull_commits(scene: Scene, pull: PullRequest) -> list[str]:
    return scene.git.commits(scene.head_of(pull), [pull.base_sha])


def pull_files_json(scene: Scene, pull: PullRequest, at: str | None = None) -> list[Json]:
    head = at or scene.head_of(pull)
    fork_point = merge_base(scene.git, pull.base_sha, head)
    return files_json(scene, head, trees.diff_commits(scene.git, fork_point, head))


def listed_pull_json(scene: Scene, pull: PullRequest) -> Json:
    """A list leaves out `merged`, `mergeable` and the counts."""
    rendered = shared_json(scene, pull) | pull_links(scene, pull)
    head = scene.head_of(pull)
    links = {
        "issue": f"{scene.api}/issues/{pull.number}",
        "comments": rendered["comments_url"],
        "commits": f"{rendered['url']}/commits",
        "review_comments": f"{rendered['url']}/comments",
        "review_comment": f"{scene.api}/pulls/comments{{/number}}",
        "statuses": f"{scene.api}/statuses/{head}",
    }
    own = {"self": rendered["url"], "html": rendered["html_url"]}

    def side(there: Scene, branch: str, sha: str) -> Json:
        owner, repository = there.repository.owner, repository_json(there)
        label, user = f"{owner.login}:{branch}", user_json(scene.urls, owner)
        return {"label": label, "ref": branch, "sha": sha, "user": user, "repo": repository}

    return {
        **rendered,
        **{f"{name}_url": url for name, url in links.items()},
        "_links": {name: {"href": url} for name, url in (links | own).items()},
        "id": pull.pull_id,
        "draft": pull.draft,
        "head": side(scene.at(pull.head_repository), pull.head, head),
        "base": side(scene, pull.base, pull.base_sha),
        "merge_commit_sha": pull.merge_commit_sha,
        "auto_merge": None,
        "requested_reviewers": [],
        "requested_teams": [],
    }


def pull_json(scene: Scene, pull: PullRequest) -> Json:
    files = pull_files_json(scene, pull)
    return {
        **listed_pull_json(scene, pull),
        "merged": pull.merged_by is not None,
        "merged_by": optional_user_json(scene.urls, pull.merged_by),
        "mergeable": None,
        "mergeable_state": "unknown",
        "maintainer_can_modify": False,
        "comments": len(pull.comments),
        "review_comments": len(pull.review_comments),
        "commits": len(pull_commits(scene, pull)),
        "changed_files": len(files),
        "additions": sum(file["additions"] for file in files),
        "deletions": sum(file["deletions"] for file in files),
    }
