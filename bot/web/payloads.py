"""Reads the few fields of a webhook that say where to look. All others are skipped.

msgspec builds nothing for what it skips, and so takes half the time that pydantic would.
"""

from typing import Annotated

from msgspec import DecodeError, Meta, Struct, ValidationError, field
from msgspec.json import decode

from bot.domain import kinds
from bot.domain.commands import parse_command
from bot.domain.effects import CHECK_NAME
from bot.domain.hints import (
    CommitHint,
    Hint,
    InstallationHint,
    IssueHint,
    PullRequestHint,
    RecheckHint,
)
from bot.domain.identities import issue_of_branch
from bot.domain.records import Installed

_Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_Commit = Annotated[str, Meta(pattern=r"\A[0-9a-f]{40,64}\Z")]
# Jobcard looks again after each of its own writes, so the news of them is not needed.
_OWN_ACTIONS = ("opened", "edited", "ready_for_review")


class MalformedError(Exception):
    pass


class _Installation(Struct):
    id: _Id


class _Repository(Struct):
    id: _Id
    full_name: str


class _Account(Struct):
    login: str = ""
    type: str = ""


class _Issue(Struct):
    number: _Id
    user: _Account | None = None
    pull_request: dict[str, object] | None = None


class _Comment(Struct):
    body: str | None = None
    user: _Account | None = None


class _Head(Struct):
    ref: str


class _PullRequest(Struct):
    number: _Id
    head: _Head


class _Check(Struct):
    head_sha: _Commit
    # A suite has none.
    name: str | None = None


class _Event(Struct):
    def hint(self) -> Hint | None:
        return None


class _InstallationEvent(_Event):
    installation: _Installation | None = None

    def hint(self) -> Hint | None:
        return InstallationHint(self.installation.id) if self.installation else None


class _RepositoryEvent(_Event, kw_only=True):
    action: str = ""
    installation: _Installation | None = None
    repository: _Repository
    sender: _Account = field(default_factory=_Account)

    def issue_hint(
        self, number: int | None, *, may_start_work: bool = False, kind: str = kinds.FIX
    ) -> Hint | None:
        if self.installation is None or number is None:
            return None
        installed = Installed(self.repository.id, self.installation.id, self.repository.full_name)
        return IssueHint(installed, number, may_start_work, kind)


class _IssuesEvent(_RepositoryEvent):
    issue: _Issue

    def hint(self) -> Hint | None:
        return self.issue_hint(
            self.issue.number, may_start_work=self.action in ("labeled", "opened")
        )


class _CommentEvent(_RepositoryEvent):
    issue: _Issue
    comment: _Comment

    def hint(self) -> Hint | None:
        is_by_bot = self.comment.user is not None and self.comment.user.type == "Bot"
        if is_by_bot:
            return None
        command = parse_command(self.comment.body or "")
        is_bots = self.issue.user is not None and self.issue.user.type == "Bot"
        may_be_ours = self.issue.pull_request is not None and is_bots
        if may_be_ours and not (command and command.name == "backport"):
            return PullRequestHint(self.repository.id, self.issue.number)
        # Any other comment may be the answer to an agent's question.
        return self.issue_hint(self.issue.number, may_start_work=command is not None)


class _PullRequestEvent(_RepositoryEvent):
    pull_request: _PullRequest

    def hint(self) -> Hint | None:
        number = self.pull_request.number
        if self.action == "labeled":
            return self.issue_hint(number, may_start_work=True)
        ours = issue_of_branch(self.pull_request.head.ref)
        if ours and self.action == "closed":
            # Its own work, and any backport that waits for the merge.
            return PullRequestHint(self.repository.id, number)
        if ours:
            is_echo = self.sender.type == "Bot" and self.action in _OWN_ACTIONS
            return None if is_echo else self.issue_hint(ours)
        has_new_head = self.action in ("opened", "reopened", "synchronize")
        return self.issue_hint(number, may_start_work=has_new_head, kind=kinds.CONFIG)


class _CheckEvent(_RepositoryEvent):
    check_run: _Check | None = None
    check_suite: _Check | None = None
    workflow_run: _Check | None = None

    def hint(self) -> Hint | None:
        check = self.check_run or self.check_suite or self.workflow_run
        if check is None:
            return None
        # GitHub sends this action only to the App whose check it is.
        if self.action == "rerequested":
            return RecheckHint(self.repository.id, check.head_sha, self.sender.login)
        if check.name in (None, CHECK_NAME):
            return None  # It says nothing that its runs do not, or is Jobcard's own.
        # By commit: the payload's own list of pull requests is unreliable.
        return CommitHint(self.repository.id, check.head_sha)


class _StatusEvent(_RepositoryEvent):
    sha: _Commit

    def hint(self) -> Hint | None:
        return CommitHint(self.repository.id, self.sha)


_EVENTS: dict[str, type[_Event]] = {
    "issues": _IssuesEvent,
    "issue_comment": _CommentEvent,
    "pull_request": _PullRequestEvent,
    "pull_request_review": _PullRequestEvent,
    "check_run": _CheckEvent,
    "check_suite": _CheckEvent,
    "workflow_run": _CheckEvent,
    "status": _StatusEvent,
    "repository": _InstallationEvent,
    "installation": _InstallationEvent,
    "installation_repositories": _InstallationEvent,
}


def hint_of(event: str, payload: bytes | str) -> Hint | None:
    try:
        # msgspec does not check the encoding of what it skips.
        text = payload if isinstance(payload, str) else payload.decode()
        return _read(_EVENTS.get(event, _Event), text).hint()
    except (DecodeError, UnicodeError, RecursionError) as error:
        raise MalformedError(f"the body is not a JSON object: {error}") from error


def _read(shape: type[_Event], text: str) -> _Event:
    try:
        return decode(text, type=shape)
    except ValidationError:
        # An action that GitHub adds later may have another shape. The sweeper misses nothing.
        return decode(text, type=_Event)
