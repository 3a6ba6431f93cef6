"""What GitHub says now about one repository."""

import base64
import re
from collections import Counter
from collections.abc import Awaitable, Callable, MutableMapping
from typing import TypeVar, cast

from adapters.github import payloads
from adapters.github.api import MovedError
from adapters.github.credentials import API_PERMISSIONS
from adapters.github.payloads import GHOST, Json
from adapters.github.session import Session
from bot.domain.config import CONFIG_PATH, BrokenConfig, Config
from bot.domain.config_reading import MAX_BYTES, parse_config
from bot.domain.inputs import Carry, Pinned
from bot.domain.observations import (
    Act,
    Issue,
    PullRequest,
    Repository,
    Revision,
)
from bot.ports import HostUnavailableError, IssueGoneError, RefusedError

Fact = TypeVar("Fact")
CommitFacts = MutableMapping[tuple[int, str, str], object]

_REVISIONS = """
query($id: ID!) {
  node(id: $id) {
    ... on Issue {
      body
      lastEditedAt
      userContentEdits(first: 100) {
        totalCount
        nodes { editedAt deletedAt diff editor { __typename login } }
      }
    }
  }
}
"""
_CLOSING = """
query($id: ID!) {
  node(id: $id) {
    ... on Issue {
      closedByPullRequestsReferences(first: 20) {
        nodes { number state author { __typename } repository { nameWithOwner } }
      }
    }
  }
}
"""
_TEMPLATE = re.compile(r"(^|/)pull_request_template(\.md|\.txt)?$", re.IGNORECASE)
_TEMPLATE_BYTES = 16_000
_CONFIG_DIRECTORY, _, _CONFIG_NAME = CONFIG_PATH.rpartition("/")


class Reads:
    def __init__(self, session: Session, facts: CommitFacts) -> None:
        self._github = session
        self._facts = facts

    async def repository(self) -> Repository:
        data = await self._github.describe()
        return Repository(
            data["full_name"], data["default_branch"], data["archived"], data["private"]
        )

    async def issue(self, number: int) -> Issue:
        try:
            data = await self._github.get("/issues/{number}", number=number)
        except MovedError:
            name = self._github.full_name
            if (await self._github.describe())["full_name"] != name:
                raise
            raise IssueGoneError("the issue was transferred") from None
        except RefusedError as error:
            if error.status == 410:
                raise IssueGoneError("the issue was deleted") from error
            raise
        return payloads.issue(data, (await self._github.identity()).login)

    async def timeline(self, number: int) -> list[Act]:
        path = "/issues/{number}/timeline{?per_page}"
        return await self._acts(await self._github.get_all(path, number=number), number)

    async def comments(self, number: int) -> list[Act]:
        path = "/issues/{number}/comments{?per_page}"
        return await self._acts(await self._github.find_all(path, number=number), number)

    async def _acts(self, entries: list[Json], number: int) -> list[Act]:
        bot_login, here = (await self._github.identity()).login, self._github.repository_id
        return [act for entry in entries if (act := payloads.act(entry, number, bot_login, here))]

    async def revisions(self, issue_node_id: str) -> list[Revision]:
        credential = self._github.credential(API_PERMISSIONS)
        data = await self._github.api.graphql(credential, _REVISIONS, {"id": issue_node_id})
        return payloads.revisions(data["node"])

    async def can_write(self, login: str) -> bool:
        if login == GHOST or login.endswith("[bot]"):
            return False
        data = await self._github.find("/collaborators/{login}/permission", login=login)
        return data is not None and data["permission"] in ("admin", "write")

    async def head(self, branch: str) -> str | None:
        data = await self._github.find("/git/ref/heads{/branch*}", branch=branch.split("/"))
        return data["object"]["sha"] if data else None

    async def branches(self, prefix: str) -> dict[str, str]:
        refs = await self._github.find("/git/matching-refs/heads{/at*}", at=prefix.split("/"))
        return {ref["ref"].removeprefix("refs/heads/"): ref["object"]["sha"] for ref in refs or ()}

    async def _at_commit(self, commit: str, read: Callable[[str], Awaitable[Fact]]) -> Fact:
        """What is true of a commit stays true."""
        key = (self._github.repository_id, commit, read.__name__)
        if key not in self._facts:
            self._facts[key] = await read(commit)
        return cast(Fact, self._facts[key])

    async def config(self, commit: str) -> Config | BrokenConfig:
        return await self._at_commit(commit, self._read_config)

    async def _read_config(self, commit: str) -> Config | BrokenConfig:
        data = await self._contents(CONFIG_PATH, commit)
        if data is None:
            return await self._explain_absence(commit)
        if not isinstance(data, dict) or data["type"] != "file":
            return BrokenConfig("it is not a plain file")
        # GitHub leaves the content out of a very large file's reply.
        is_too_large = data["size"] > MAX_BYTES
        return parse_config(
            bytes(MAX_BYTES + 1) if is_too_large else base64.b64decode(data["content"])
        )

    async def _explain_absence(self, commit: str) -> Config | BrokenConfig:
        """The defaults are weaker than most files, so a 404 alone is not enough to use them."""
        paths = await self._at_commit(commit, self._read_layout)
        if CONFIG_PATH in paths:
            raise HostUnavailableError("GitHub does not show the configuration yet")
        names = [path.removeprefix(f"{_CONFIG_DIRECTORY}/") for path in paths if "/" in path]
        for name in names:
            if name.lower() in (_CONFIG_NAME, "jobcard.yaml"):
                return BrokenConfig(f"the file is named {name}; rename it to {_CONFIG_NAME}")
        return Config()

    async def _read_layout(self, commit: str) -> list[str]:
        """The paths in `.github` and at the top. A 404 for one path could be lag; this is not."""
        top = await self._github.find("/git/trees/{commit}", commit=commit)
        if top is None:
            raise HostUnavailableError("GitHub does not show the commit yet")
        paths = [entry["path"] for entry in top["tree"]]
        inside = await self._list(_CONFIG_DIRECTORY, commit) if _CONFIG_DIRECTORY in paths else []
        return inside + paths

    async def _list(self, directory: str, commit: str) -> list[str]:
        listed = await self._contents(directory, commit)
        if listed is None:
            raise HostUnavailableError(f"GitHub does not show {directory} yet")
        return [entry["path"] for entry in listed] if isinstance(listed, list) else []

    async def _contents(self, path: str, commit: str) -> Json | list[Json] | None:
        found: Json | list[Json] | None = await self._github.find(
            "/contents{/parts*}{?ref}", parts=path.split("/"), ref=commit
        )
        return found

    async def has_workflows(self, commit: str) -> bool:
        return ".github/workflows" in await self._at_commit(commit, self._read_layout)

    async def pull_requests(self, branch: str) -> list[PullRequest]:
        owner = self._github.full_name.partition("/")[0]
        listed = await self._github.get_all(
            "/pulls{?head,state,per_page}", head=f"{owner}:{branch}", state="all"
        )
        bot_login = (await self._github.identity()).login
        return [
            payloads.pull_request(data, bot_login)
            for data in sorted(listed, key=lambda data: data["number"])
            # GitHub ignores a filter that it does not understand.
            if data["head"]["ref"] == branch
            and (data["head"]["repo"] or {}).get("id") == self._github.repository_id
        ]

    async def pull_request(self, number: int) -> PullRequest | None:
        data = await self._github.find("/pulls/{number}", number=number)
        return payloads.pull_request(data, (await self._github.identity()).login) if data else None

    async def pull_requests_onto(self, branch: str) -> list[int]:
        listed = await self._github.get_all("/pulls{?base,per_page}", base=branch)
        return [data["number"] for data in listed if data["base"]["ref"] == branch]

    async def closing_pull_requests(self, issue_node_id: str) -> list[int]:
        credential = self._github.credential(API_PERMISSIONS)
        data = await self._github.api.graphql(credential, _CLOSING, {"id": issue_node_id})
        here = self._github.full_name.casefold()
        return sorted(
            each["number"]
            for each in filter(None, data["node"]["closedByPullRequestsReferences"]["nodes"])
            if each["state"] == "OPEN" and each["repository"]["nameWithOwner"].casefold() == here
            if (each["author"] or {}).get("__typename") != "Bot"
        )

    async def reviews(self, number: int) -> list[Act]:
        bot_login = (await self._github.identity()).login
        listed = await self._github.find_all("/pulls/{number}/reviews{?per_page}", number=number)
        return [
            payloads.review(data, number, bot_login) for data in listed if data.get("submitted_at")
        ]

    async def review_comments(self, number: int) -> list[Act]:
        bot_login = (await self._github.identity()).login
        listed = await self._github.find_all("/pulls/{number}/comments{?per_page}", number=number)
        listed.sort(key=lambda data: data["id"])
        return [payloads.review_comment(data, number, bot_login) for data in listed]

    async def merge_base(self, one: str, other: str) -> str | None:
        # The files, which can be megabytes, come only with the first page.
        path = "/compare/{one}...{other}{?per_page,page}"
        data = await self._github.find(path, one=one, other=other, per_page=1, page=2)
        return data["merge_base_commit"]["sha"] if data else None

    async def template(self, commit: str) -> str:
        return await self._at_commit(commit, self._read_template)

    async def _read_template(self, commit: str) -> str:
        paths = await self._at_commit(commit, self._read_layout)
        if "docs" in paths and not any(map(_TEMPLATE.search, paths)):
            paths = await self._list("docs", commit)
        for path in filter(_TEMPLATE.search, paths):
            data = await self._contents(path, commit)
            if (
                isinstance(data, dict)
                and data["type"] == "file"
                and data["size"] <= _TEMPLATE_BYTES
            ):
                return base64.b64decode(data["content"]).decode("utf-8-sig", errors="replace")
        return ""

    async def changed_paths(self, number: int) -> list[str]:
        listed = await self._github.get_all("/pulls/{number}/files{?per_page}", number=number)
        return [data["filename"] for data in listed]

    async def merged_change(self, number: int) -> Carry | None:
        """GitHub does not say how it was merged. A rebase keeps each commit's message and date."""
        data = await self._github.find("/pulls/{number}", number=number)
        if not data or not data["merged_at"] or not (merged := data["merge_commit_sha"]):
            return None
        commit = await self._github.get("/git/commits/{sha}", sha=merged)
        if len(commit["parents"]) > 1 or data["commits"] == 1:
            return Carry(merged, commit["parents"][0]["sha"])
        listed = await self._github.get_all("/pulls/{number}/commits{?per_page}", number=number)
        theirs = Counter(_authorship(each["commit"]) for each in listed)
        since = commit["parents"][0]["sha"]
        while theirs[_authorship(commit)] > 0:
            theirs[_authorship(commit)] -= 1
            since = commit["parents"][0]["sha"]
            commit = await self._github.get("/git/commits/{sha}", sha=since)
        return Carry(merged, since)

    async def pin(self, full_name: str) -> Pinned | None:
        found = await self._github.sibling(full_name)
        if found is None:
            return None
        data, session = found
        commit = await Reads(session, self._facts).head(data["default_branch"])
        return Pinned(data["id"], data["full_name"], commit, data["private"]) if commit else None


def _authorship(commit: Json) -> tuple[str, str]:
    return commit["message"].strip(), commit["author"]["date"]
