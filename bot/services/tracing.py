"""The identities that log lines carry, so that one search finds all about a piece of work."""

import structlog

from bot.domain.hints import CommitHint, IssueHint, PullRequestHint
from bot.domain.records import Event, IssueKey
from bot.ledger.attempts import Claim
from bot.ledger.issues import Look
from bot.ledger.outbox import Taken

log = structlog.get_logger()


def identities_of(item: object) -> dict[str, object]:
    """Of what a service has claimed, or a delivery points at."""
    match item:
        case Look():
            return _of_issue(item.key)
        case Claim():
            return {
                "repository": item.installed.full_name,
                **_of_issue(item.key),
                "work_id": item.work.work_id,
                "attempt_id": item.attempt.attempt_id,
                "epoch": item.attempt.epoch,
            }
        case Taken():
            return {
                "repository": item.installed.full_name,
                **_of_issue(item.key),
                "work_id": item.effect.work_id,
                "effect_id": item.effect.effect_id,
            }
        case IssueHint(installed=installed, number=number):
            return {
                "repository": installed.full_name,
                "repository_id": installed.repository_id,
                "issue": number,
            }
        case PullRequestHint(repository_id, number):
            return {"repository_id": repository_id, "pull_request": number}
        case CommitHint(repository_id, commit):
            return {"repository_id": repository_id, "commit": commit}
    return {}


def log_event(key: IssueKey, event: Event) -> None:
    """Repeats a line of the audit log, once it is committed."""
    named = {"work_id", "attempt_id", "epoch", "effect_id", "actor"}
    log.info(
        f"{event.kind} {event.state}".strip(),
        detail=event.detail,
        **_of_issue(key),
        **{name: value for name, value in vars(event).items() if name in named},
    )


def _of_issue(key: IssueKey) -> dict[str, object]:
    return {"repository_id": key.repository_id, "issue": key.number, "kind": key.kind}
