"""GitHub's JSON as the domain's values."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from bot.domain.observations import (
    Act,
    ActKind,
    Check,
    Issue,
    Outcome,
    PullRequest,
    Revision,
    WorkflowRun,
)

Json = dict[str, Any]

GHOST = "ghost"

# Any other conclusion, known or new, is put down to CI's own machinery.
_OUTCOMES = {
    "success": Outcome.PASSED,
    "failure": Outcome.FAILED,
    "pending": Outcome.PENDING,
    "neutral": Outcome.SKIPPED,
    "skipped": Outcome.SKIPPED,
    "cancelled": Outcome.CANCELLED,
    "stale": Outcome.CANCELLED,
    "action_required": Outcome.AWAITING_APPROVAL,
}
_TIMELINE_KINDS = (
    *("labeled", "unlabeled", "closed", "reopened", "renamed", "commented"),
    "head_ref_restored",
)
_HUNK_LINES = 8


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def login(user: Json | None) -> str:
    return str(user["login"]) if user else GHOST


def issue(data: Json, bot_login: str) -> Issue:
    names = (each if isinstance(each, str) else each["name"] for each in data["labels"])
    return Issue(
        issue_id=data["id"],
        node_id=data["node_id"],
        title=data["title"],
        author=login(data["user"]),
        is_open=data["state"] == "open",
        is_locked=data["locked"],
        labels=frozenset(name.casefold() for name in names),
        comments=data["comments"],
        updated_at=seconds(data["updated_at"]),
        closed_at=seconds(data["closed_at"]) if data["closed_at"] else None,
        number=data["number"],
        created_at=seconds(data["created_at"]),
        is_pull_request="pull_request" in data,
        is_by_bot=(data["user"] or {}).get("type") == "Bot",
        is_ours=login(data["user"]) == bot_login,
        is_blocked=bool((data.get("issue_dependencies_summary") or {}).get("blocked_by")),
    )


def act(data: Json, thread: int, bot_login: str, repository_id: int) -> Act | None:
    """A timeline entry or a comment. None for the kinds that mean nothing to Jobcard."""
    kind = data.get("event", "commented")
    if kind == "cross-referenced":
        return _link(data, thread, bot_login, repository_id)
    if kind == "connected":
        return Act(
            "mentioned", data["id"], thread, login(data["actor"]), seconds(data["created_at"])
        )
    return _act(kind, data, thread, bot_login) if kind in _TIMELINE_KINDS else None


def review(data: Json, thread: int, bot_login: str) -> Act:
    submitted = _act("reviewed", {**data, "created_at": data["submitted_at"]}, thread, bot_login)
    return replace(submitted, verdict=data["state"].lower())


def review_comment(data: Json, thread: int, bot_login: str) -> Act:
    line = data.get("line") or data.get("original_line")
    where = data["path"] + (f", line {line}" if line else "")
    return replace(
        _act("annotated", data, thread, bot_login),
        review=data["pull_request_review_id"],
        root=data.get("in_reply_to_id") or data["id"],
        place="\n".join([f"On {where}:", *data["diff_hunk"].splitlines()[-_HUNK_LINES:]]),
    )


def _act(kind: ActKind, data: Json, thread: int, bot_login: str) -> Act:
    user = data.get("user") or data.get("actor")
    rename = data.get("rename") or {}
    return Act(
        kind=kind,
        act_id=data["id"],
        thread=thread,
        actor=login(user),
        at=seconds(data["created_at"]),
        text=data.get("body") or (data.get("label") or {}).get("name") or rename.get("to", ""),
        old_title=rename.get("from", ""),
        updated_at=seconds(data.get("updated_at") or data["created_at"]),
        is_by_bot=(user or {}).get("type") == "Bot",
        is_ours=login(user) == bot_login,
    )


def _link(data: Json, thread: int, bot_login: str, repository_id: int) -> Act | None:
    source = data["source"].get("issue") or {}
    is_here = (source.get("repository") or {}).get("id") == repository_id
    is_ours = login(source.get("user")) == login(data.get("actor")) == bot_login
    if "pull_request" not in source:
        return None
    kind: ActKind = "linked" if is_here and is_ours else "mentioned"
    return Act(
        kind, source["number"], thread, login(data.get("actor")), seconds(data["created_at"])
    )


def revisions(node: Json) -> list[Revision]:
    """GitHub lists edits newest first, each with its whole text, the original among them."""
    edits = node["userContentEdits"] or {"nodes": [], "totalCount": 0}
    if node["lastEditedAt"] is None:
        return [Revision(GHOST, 0, node["body"])]
    history = [
        Revision(
            _editor(each["editor"]),
            seconds(each["editedAt"]),
            None if each["deletedAt"] else each["diff"] or "",
        )
        for each in reversed(edits["nodes"])
    ]
    is_whole = 1 < edits["totalCount"] == len(history)
    return history if is_whole else [Revision(GHOST, 0, None), *history]


def _editor(actor: Json | None) -> str:
    # GraphQL gives an App's bare slug, which could be some person's login.
    is_app = actor is not None and actor["__typename"] == "Bot"
    return f"{login(actor)}[bot]" if is_app else login(actor)


def pull_request(data: Json, bot_login: str) -> PullRequest:
    return PullRequest(
        number=data["number"],
        node_id=data["node_id"],
        state="merged" if data["merged_at"] else data["state"],
        is_draft=data.get("draft", False),
        base=data["base"]["ref"],
        created_at=seconds(data["created_at"]),
        closed_at=seconds(data["closed_at"]) if data["closed_at"] else None,
        is_ours=login(data["user"]) == bot_login,
        is_mergeable=data.get("mergeable"),
        is_behind=data.get("mergeable_state") == "behind",
        head=data["head"]["sha"],
        body=data["body"] or "",
    )


def _outcome(data: Json) -> Outcome:
    if data["conclusion"] or data["status"] == "completed":
        return _OUTCOMES.get(data["conclusion"], Outcome.INFRASTRUCTURE)
    is_held = data["status"] in ("waiting", "action_required")
    return Outcome.AWAITING_APPROVAL if is_held else Outcome.PENDING


def check_run(data: Json, own_app_id: int) -> Check:
    app, output = data["app"] or {}, data["output"]
    return Check(
        name=data["name"],
        commit=data["head_sha"],
        outcome=_outcome(data),
        app_id=app.get("id"),
        external_id=data["external_id"],
        is_ours=app.get("id") == own_app_id,
        check_run=data["id"],
        suite=(data["check_suite"] or {}).get("id"),
        is_job=app.get("slug") == "github-actions",
        started_at=seconds(data["started_at"]) if data["started_at"] else 0,
        url=data["html_url"] or "",
        report="\n".join(filter(None, (output["title"], output["summary"], output["text"]))),
    )


def status(data: Json, commit: str) -> Check:
    outcome = _OUTCOMES.get(data["state"], Outcome.INFRASTRUCTURE)
    url, report = data["target_url"] or "", data["description"] or ""
    return Check(data["context"], commit, outcome, url=url, report=report)


def workflow_run(data: Json) -> WorkflowRun:
    return WorkflowRun(
        run_id=data["id"],
        suite=data["check_suite_id"],
        name=data.get("name") or data["path"],
        attempt=data.get("run_attempt", 1),
        outcome=_outcome(data),
        updated_at=seconds(data["updated_at"]),
        url=data["html_url"],
    )
