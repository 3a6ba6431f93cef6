"""GitHub's JSON as the domain's values."""

from datetime import UTC, datetime
from typing import Any, get_args

from bot.domain.observations import (
    Act,
    ActKind,
    Check,
    CheckOutcome,
    Issue,
    PullRequest,
    Revision,
)

Json = dict[str, Any]

GHOST = "ghost"

# Any other conclusion, known or new, gives no verdict.
_CONCLUSIONS: dict[str, CheckOutcome] = {
    "success": "passed",
    "failure": "failed",
    "neutral": "skipped",
    "skipped": "skipped",
}
_STATUS_STATES: dict[str, CheckOutcome] = {
    "success": "passed",
    "failure": "failed",
    "pending": "pending",
}


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def login(user: Json | None) -> str:
    return str(user["login"]) if user else GHOST


def issue(data: Json) -> Issue:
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
    )


def act(data: Json, thread: int, bot_login: str, repository_id: int) -> Act | None:
    """A timeline entry or a comment. None for the kinds that mean nothing to Jobcard."""
    kind = data.get("event", "commented")
    if kind == "cross-referenced":
        return _link(data, thread, bot_login, repository_id)
    if kind not in get_args(ActKind):
        return None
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
    if not (is_here and is_ours and "pull_request" in source):
        return None
    return Act("linked", source["number"], thread, bot_login, seconds(data["created_at"]))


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
    )


def check_run(data: Json, own_app_id: int) -> Check:
    app_id = (data["app"] or {}).get("id")
    outcome: CheckOutcome = "pending"
    if data["conclusion"] or data["status"] == "completed":
        outcome = _CONCLUSIONS.get(data["conclusion"], "inconclusive")
    return Check(
        data["name"], data["head_sha"], outcome, app_id, data["external_id"], app_id == own_app_id
    )


def status(data: Json, commit: str) -> Check:
    return Check(data["context"], commit, _STATUS_STATES.get(data["state"], "inconclusive"))
