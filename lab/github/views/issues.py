"""Issues, labels, comments and timelines."""

from collections import Counter
from urllib.parse import quote

from lab.github.messages import Json
from lab.github.model import Account, Comment, Event, Issue, Label, PullRequest, Reaction
from lab.github.scene import Scene
from lab.github.views.accounts import app_json, optional_user_json, user_json
from lab.github.views.common import node_id, timestamp
from lab.github.views.repositories import repository_json

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


def association(scene: Scene, account: Account) -> str:
    # Misleading on purpose: GitHub calls a private member of the organisation a contributor.
    if scene.repository.grants(account, "write"):
        return "CONTRIBUTOR"
    return "COLLABORATOR" if scene.repository.grants(account, "triage") else "NONE"


def issue_node_id(issue: Issue) -> str:
    return (
        node_id("PR", issue.pull_id) if isinstance(issue, PullRequest) else node_id("I", issue.id)
    )


def issue_page(scene: Scene, issue: Issue) -> str:
    return f"{scene.web}/{'pull' if isinstance(issue, PullRequest) else 'issues'}/{issue.number}"


def label_json(scene: Scene, label: Label) -> Json:
    return {
        "id": label.id,
        "node_id": node_id("LA", label.id),
        "url": f"{scene.api}/labels/{quote(label.name, safe='')}",
        "name": label.name,
        "color": label.color,
        "description": label.description,
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def shared_json(scene: Scene, issue: Issue) -> Json:
    """The fields that are the same whether a pull request is read as itself or as an issue."""
    return {
        "node_id": issue_node_id(issue),
        "number": issue.number,
        "title": issue.title,
        "body": issue.body,
        "user": user_json(scene.urls, issue.author),
        "author_association": association(scene, issue.author),
        "state": issue.state,
        "locked": issue.locked,
        "active_lock_reason": issue.lock_reason,
        "labels": [label_json(scene, label) for label in issue.labels],
        "assignee": None,
        "assignees": [],
        "milestone": None,
        "html_url": issue_page(scene, issue),
        "comments_url": f"{scene.api}/issues/{issue.number}/comments",
        "created_at": timestamp(issue.created_at),
        "updated_at": timestamp(issue.updated_at),
        "closed_at": timestamp(issue.closed_at),
    }


def pull_links(scene: Scene, pull: PullRequest) -> Json:
    page = issue_page(scene, pull)
    return {
        "url": f"{scene.api}/pulls/{pull.number}",
        "html_url": page,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        "merged_at": timestamp(pull.closed_at if pull.merged_by else None),
    }


def issue_json(scene: Scene, issue: Issue) -> Json:
    url = f"{scene.api}/issues/{issue.number}"
    rendered = {
        **shared_json(scene, issue),
        "id": issue.id,
        "url": url,
        "repository_url": scene.api,
        "labels_url": f"{url}/labels{{/name}}",
        "events_url": f"{url}/events",
        "timeline_url": f"{url}/timeline",
        "comments": len(issue.comments),
        "state_reason": issue.state_reason,
        "closed_by": optional_user_json(scene.urls, issue.closed_by),
        "reactions": reaction_counts(url, []),
    }
    if isinstance(issue, PullRequest):
        rendered |= {"draft": issue.draft, "pull_request": pull_links(scene, issue)}
    else:
        rendered["issue_dependencies_summary"] = _dependency_counts(issue)
    return rendered


def comment_json(scene: Scene, comment: Comment) -> Json:
    url = f"{scene.api}/issues/comments/{comment.id}"
    return {
        "id": comment.id,
        "node_id": node_id("IC", comment.id),
        "url": url,
        "html_url": f"{issue_page(scene, comment.issue)}#issuecomment-{comment.id}",
        "issue_url": f"{scene.api}/issues/{comment.issue.number}",
        "body": comment.body,
        "user": user_json(scene.urls, comment.author),
        "author_association": association(scene, comment.author),
        "performed_via_github_app": app_json(scene.urls, comment.via) if comment.via else None,
        "reactions": reaction_counts(url, comment.reactions),
        "created_at": timestamp(comment.created_at),
        "updated_at": timestamp(comment.updated_at),
    }


def reaction_json(scene: Scene, reaction: Reaction) -> Json:
    return {
        "id": reaction.id,
        "node_id": node_id("REA", reaction.id),
        "user": user_json(scene.urls, reaction.author),
        "content": reaction.content,
        "created_at": timestamp(reaction.created_at),
    }


def timeline_json(scene: Scene, entry: Event | Comment) -> Json:
    if isinstance(entry, Comment):
        actor = user_json(scene.urls, entry.author)
        return {**comment_json(scene, entry), "event": "commented", "actor": actor}
    when = timestamp(entry.created_at)
    common = {"event": entry.kind, "actor": user_json(scene.urls, entry.actor), "created_at": when}
    if entry.source:  # A cross-reference has no id.
        there = scene.at(entry.source.repository)
        source = {**issue_json(there, entry.source), "repository": repository_json(there)}
        return {**common, "updated_at": when, "source": {"type": "issue", "issue": source}}
    commit = entry.detail.get("commit_id")
    return {
        **common,
        "id": entry.id,
        "node_id": node_id("E", entry.id),
        "url": f"{scene.api}/issues/events/{entry.id}",
        "commit_id": None,
        "commit_url": f"{scene.api}/commits/{commit}" if commit else None,
        "performed_via_github_app": None,
        **entry.detail,
    }


def _dependency_counts(issue: Issue) -> Json:
    counts: Json = {}
    for name, related in (("blocked_by", issue.blocked_by), ("blocking", issue.blocking)):
        states = [each.state for each in related if not each.fate]
        counts |= {name: states.count("open"), f"total_{name}": len(states)}
    return counts


def reaction_counts(url: str, reactions: list[Reaction]) -> Json:
    counts = Counter(reaction.content for reaction in reactions)
    totals = {content: counts[content] for content in REACTIONS}
    return {"url": f"{url}/reactions", "total_count": len(reactions), **totals}
