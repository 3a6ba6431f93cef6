"""Repositories."""

from urllib.parse import urlsplit

from lab.github.messages import Json
from lab.github.model import Account, Repository
from lab.github.scene import Scene
from lab.github.views.accounts import user_json
from lab.github.views.common import node_id, timestamp

_PLAIN_LINKS = (
    *("contributors", "deployments", "downloads", "events", "forks", "hooks", "languages"),
    *("merges", "stargazers", "subscribers", "subscription", "tags", "teams"),
)
_LINKS = {f"{name}_url": name for name in _PLAIN_LINKS} | {
    "archive_url": "{archive_format}{/ref}",
    "assignees_url": "assignees{/user}",
    "blobs_url": "git/blobs{/sha}",
    "branches_url": "branches{/branch}",
    "collaborators_url": "collaborators{/collaborator}",
    "comments_url": "comments{/number}",
    "commits_url": "commits{/sha}",
    "compare_url": "compare/{base}...{head}",
    "contents_url": "contents/{+path}",
    "git_commits_url": "git/commits{/sha}",
    "git_refs_url": "git/refs{/sha}",
    "git_tags_url": "git/tags{/sha}",
    "issue_comment_url": "issues/comments{/number}",
    "issue_events_url": "issues/events{/number}",
    "issues_url": "issues{/number}",
    "keys_url": "keys{/key_id}",
    "labels_url": "labels{/name}",
    "milestones_url": "milestones{/number}",
    "notifications_url": "notifications{?since,all,participating}",
    "pulls_url": "pulls{/number}",
    "releases_url": "releases{/id}",
    "statuses_url": "statuses/{sha}",
    "trees_url": "git/trees{/sha}",
}
_CONSTANTS: Json = {
    **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
    **dict.fromkeys(("forks", "forks_count", "size", "stargazers_count"), 0),
    **dict.fromkeys(("watchers", "watchers_count"), 0),
    **dict.fromkeys(("disabled", "has_discussions", "has_pages", "is_template"), False),
    **dict.fromkeys(("has_downloads", "has_issues", "has_projects", "has_wiki"), True),
}


def repository_summary_json(repository: Repository) -> Json:
    return {
        "id": repository.id,
        "node_id": node_id("R", repository.id),
        "name": repository.name,
        "full_name": repository.full_name,
        "private": repository.private,
    }


def permissions_json(repository: Repository, account: Account | None) -> Json:
    return {
        "pull": repository.grants(account, "read"),
        "triage": repository.grants(account, "triage"),
        "push": repository.grants(account, "write"),
        "maintain": repository.grants(account, "maintain"),
        "admin": repository.grants(account, "admin"),
    }


def repository_json(scene: Scene) -> Json:
    repository, api, web = scene.repository, scene.api, scene.web
    address = urlsplit(web)
    open_count = sum(each.state == "open" and not each.fate for each in repository.issues.values())
    return {
        **repository_summary_json(repository),
        **_CONSTANTS,
        **{name: f"{api}/{path}" for name, path in _LINKS.items()},
        "owner": user_json(scene.urls, repository.owner),
        "url": api,
        "html_url": web,
        "svn_url": web,
        "clone_url": f"{web}.git",
        "git_url": f"git://{address.netloc}{address.path}.git",
        "ssh_url": f"git@{address.hostname}:{repository.full_name}.git",
        "default_branch": repository.default_branch,
        "delete_branch_on_merge": repository.delete_branch_on_merge,
        "fork": repository.parent is not None,
        "archived": repository.archived,
        "visibility": "private" if repository.private else "public",
        "topics": [],
        "open_issues": open_count,
        "open_issues_count": open_count,
        "created_at": timestamp(repository.created_at),
        "updated_at": timestamp(repository.pushed_at),
        "pushed_at": timestamp(repository.pushed_at),
    }
