"""The schema. Times are seconds since 1970 on the ledger's clock."""

import json
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)


class Json(TypeDecorator[Any]):
    """JSON as escaped text, which both databases store whole, NUL characters and all."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return json.loads(value)


class Words(TypeDecorator[str]):
    """Text from outside. PostgreSQL cannot hold a NUL, nor either database half a surrogate."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def _required(name: str, kind: Any, *constraints: Any) -> Column[Any]:
    return Column(name, kind, *constraints, nullable=False)


def _issue_key(*, primary_key: bool = False) -> list[Column[Any]]:
    return [
        Column(name, kind, nullable=False, primary_key=primary_key)
        for name, kind in (
            ("repository_id", BigInteger),
            ("issue_number", BigInteger),
            ("work_kind", Text),
        )
    ]


def _partial(name: str, condition: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(condition), postgresql_where=text(condition))


# A query must spell it just so, for SQLite to see that the index holds all that it wants.
HAS_PLACE = "has_place AND state NOT IN ('completed', 'failed', 'cancelled')"

metadata = MetaData()

deliveries = Table(
    "deliveries",
    metadata,
    Column("delivery_id", Words, primary_key=True),
    _required("event", Words),
    _required("received_at", Double),
    Index("deliveries_received", "received_at"),
)

repositories = Table(
    "repositories",
    metadata,
    Column("repository_id", BigInteger, primary_key=True, autoincrement=False),
    _required("installation_id", BigInteger),
    _required("full_name", Words),
    # By GitHub's clock: the sweeper has seen every change before this.
    Column("swept_to", Double),
    # When its labels were created.
    Column("welcomed_at", Double),
    Index("repositories_installation", "installation_id"),
)

sweeps = Table(
    "sweeps",
    metadata,
    Column("only_row", Integer, primary_key=True, autoincrement=False),
    _required("process", Words),
    _required("started_at", Double),
    _required("active_at", Double),
)

pauses = Table(
    "pauses",
    metadata,
    # 0 for the whole App.
    Column("repository_id", BigInteger, primary_key=True, autoincrement=False),
    _required("actor", Words),
    _required("since", Double),
)

sessions = Table(
    "sessions",
    metadata,
    # Of the browser's cookie, which alone unseals the rest: a copy of the ledger signs nobody in.
    Column("digest", Text, primary_key=True),
    _required("sealed", Text),
    _required("expires_at", Double),
)

issues = Table(
    "issues",
    metadata,
    *_issue_key(primary_key=True),
    _required("revision", BigInteger),
    # Counts reasons to look, so that one arriving during a look is not lost.
    _required("wakes", BigInteger),
    Column("due_at", Double),
    # Nobody looks before this: a look is under way, or the last one failed.
    _required("held_until", Double),
    _required("failures", Integer),
    Index("issues_due", "due_at"),
)

acts = Table(
    "acts",
    metadata,
    *_issue_key(primary_key=True),
    Column("key", Text, primary_key=True),
    # An order has a command, and no outcome until it is handled.
    Column("command", Text),
    Column("argument", Words),
    Column("actor", Words),
    Column("outcome", Text),
    _required("at", Double),
)

input_states = Table(
    "input_states",
    metadata,
    Column("input_state_id", Text, primary_key=True),
    _required("manifest", Json),
)

work = Table(
    "work",
    metadata,
    Column("work_id", Text, primary_key=True),
    *_issue_key(),
    _required("kind", Text),
    _required("round", Integer),
    _required("branch", Text),
    _required("label", Words),
    _required("ask", Text),
    _required("asked_by", Words),
    _required("state", Text),
    _required("reason", Text),
    _required("since", Double),
    _required("detail", Words),
    Column("input_state_id", Text, ForeignKey("input_states.input_state_id")),
    Column("base_branch", Words),
    _required("not_before", Double),
    _required("rank", Double),
    _required("served_at", Double),
    _required("epoch", Integer),
    Column("executor", Text),
    Column("attempt_id", Text),
    Column("approved_commit", Text),
    Column("head", Text),
    _required("head_since", Double),
    Column("pull_request", BigInteger),
    _required("has_left_draft", Boolean),
    _required("has_place", Boolean),
    _required("repairs", Integer),
    _required("refreshes", Integer),
    # When retention dropped its bulk.
    Column("trimmed_at", Double),
    Index("work_untrimmed", "trimmed_at", "state", "since"),
    UniqueConstraint("repository_id", "issue_number", "kind", "round", name="work_round"),
    # With the reason, so that the dashboard's lists pass over other lists' work in the index.
    Index("work_queue", "state", "since", "work_id", "reason"),
    Index("work_recent", "since", "work_id"),
    Index("work_repository_recent", "repository_id", "since", "work_id"),
    Index("work_repository_state", "repository_id", "state", "since", "work_id", "reason"),
    _partial(
        "work_line", "state = 'eligible'", "state", "repository_id", "rank", "work_id", "not_before"
    ),
    _partial("work_recovering", "reason = 'recovering'", "repository_id", "reason", "not_before"),
    _partial("work_running", "attempt_id IS NOT NULL", "state", "repository_id"),
    _partial("work_places", HAS_PLACE, "repository_id"),
    Index("work_served", "repository_id", "served_at"),
    _partial("work_head", "head IS NOT NULL", "repository_id", "head"),
    _partial("work_pull_request", "pull_request IS NOT NULL", "repository_id", "pull_request"),
)

attempts = Table(
    "attempts",
    metadata,
    Column("attempt_id", Text, primary_key=True),
    _required("work_id", Text, ForeignKey("work.work_id")),
    _required("number", Integer),
    _required("epoch", Integer),
    _required("ask", Text),
    _required("input_state_id", Text, ForeignKey("input_states.input_state_id")),
    _required("executor", Text),
    _required("agent", Text),
    _required("state", Text),
    _required("started_at", Double),
    Column("ended_at", Double),
    Column("lease_until", Double),
    Column("artifact_version", Text),
    _required("claim", Words),
    _required("title", Words),
    _required("notes", Json),
    _required("refused_hosts", Json),
    Column("cause", Text),
    _required("summary", Words),
    _required("output", Words),
    _required("stage", Text),
    _required("purpose", Text),
    _required("answer", Json),
    _required("attestation", Text),
    _required("resumes_at", Double),
    # Set when it took up interrupted work.
    Column("retried_at", Double),
    Index("attempts_retried", "retried_at"),
    UniqueConstraint("work_id", "number", name="attempts_number"),
    Index("attempts_cause", "cause"),
    Index("attempts_lease", "lease_until"),
)

artifacts = Table(
    "artifacts",
    metadata,
    Column("work_id", Text, ForeignKey("work.work_id"), primary_key=True),
    Column("artifact_version", Text, primary_key=True),
    _required("tree", Text),
    _required("base", Text),
    Column("merged", Text),
    _required("is_final", Boolean),
    _required("paths", Json),
    _required("diff_is_whole", Boolean),
    _required("diff", Words),
    _required("pack", LargeBinary),
)

verifications = Table(
    "verifications",
    metadata,
    Column("verification_id", Text, primary_key=True),
    _required("attempt_id", Text, ForeignKey("attempts.attempt_id")),
    _required("artifact_version", Text),
    _required("input_state_id", Text, ForeignKey("input_states.input_state_id")),
    _required("verifier", Text),
    _required("verifier_version", Text),
    _required("environment", Words),
    _required("verdict", Text),
    _required("summary", Words),
    _required("output", Words),
    _required("findings", Json),
    Index("verifications_attempt", "attempt_id"),
)

transcripts = Table(
    "transcripts",
    metadata,
    Column("attempt_id", Text, ForeignKey("attempts.attempt_id"), primary_key=True),
    _required("at", Double),
    _required("size_bytes", Integer),
    _required("text", LargeBinary),
)

calls = Table(
    "calls",
    metadata,
    Column("call_id", Text, primary_key=True),
    _required("attempt_id", Text, ForeignKey("attempts.attempt_id")),
    _required("at", Double),
    _required("model", Words),
    _required("accounts", Json),
    _required("is_open", Boolean),
    # What the provider reported. Without it, the call is charged all that was reserved.
    _required("usage", Json),
    _required("tokens", BigInteger),
    _required("micro_usd", BigInteger),
    Index("calls_attempt", "attempt_id"),
)

accounts = Table(
    "accounts",
    metadata,
    Column("key", Text, primary_key=True),
    _required("tokens", BigInteger),
    _required("micro_usd", BigInteger),
)

tallies = Table(
    "tallies",
    metadata,
    Column("repository_id", BigInteger, primary_key=True),
    # Since 1970, in UTC.
    Column("day", Integer, primary_key=True),
    Column("measure", Text, primary_key=True),
    _required("amount", BigInteger),
    _required("seconds", Double),
    Index("tallies_day", "day", "measure"),
)

requests = Table(
    "requests",
    metadata,
    # What one process sent to GitHub since it last said so. Only the last hour's are kept.
    Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _required("installation_id", BigInteger),
    _required("at", Double),
    _required("points", Integer),
    _required("writes", Integer),
    _required("cosmetic_writes", Integer),
    Index("requests_recent", "installation_id", "at"),
)

back_offs = Table(
    "back_offs",
    metadata,
    Column("installation_id", BigInteger, primary_key=True, autoincrement=False),
    Column("is_for_writes", Boolean, primary_key=True),
    _required("until", Double),
)

effects = Table(
    "effects",
    metadata,
    Column("effect_id", Text, primary_key=True),
    *_issue_key(),
    # No foreign key: a reply to a command can come before any work.
    _required("work_id", Text),
    _required("kind", Text),
    _required("slot", Text),
    _required("request", Json),
    _required("state", Text),
    _required("since", Double),
    Column("due_at", Double),
    Column("retry_at", Double),
    _required("failures", Integer),
    _required("claim", Integer),
    _required("is_outdated", Boolean),
    Column("remote_id", BigInteger),
    _required("reply", Words),
    Index("effects_state", "state", "since"),
    Index("effects_due", "due_at"),
    Index("effects_issue", "repository_id", "issue_number"),
)

events = Table(
    "events",
    metadata,
    Column("sequence", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _required("at", Double),
    *_issue_key(),
    _required("kind", Text),
    _required("actor", Words),
    _required("state", Text),
    Column("work_id", Text),
    Column("attempt_id", Text),
    Column("input_state_id", Text),
    Column("epoch", Integer),
    Column("effect_id", Text),
    _required("detail", Words),
    Index("events_issue", "repository_id", "issue_number", "sequence"),
)
