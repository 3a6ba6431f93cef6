"""What GitHub says now about one repository, its issues and its refs."""

from collections.abc import MutableMapping

from adapters.github import payloads
from adapters.github.api import MovedError
from adapters.github.payloads import GHOST, Json
from adapters.github.session import Session
from bot.domain.inputs import Pinned
from bot.domain.observations import (
    Act,
    Issue,
    Repository,
    Revision,
)
from bot.ports import IssueGoneError, RefusedError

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
        return payloads.issue(data, await self._github.bot_login())

    async def timeline(self, number: int) -> list[Act]:
        path = "/issues/{number}/timeline{?per_page}"
        return await self._acts(await self._github.get_all(path, number=number), number)

    async def comments(self, number: int) -> list[Act]:
        path = "/issues/{number}/comments{?per_page}"
        return await self._acts(await self._github.find_all(path, number=number), number)

    async def _acts(self, entries: list[Json], number: int) -> list[Act]:
        bot_login, here = await self._github.bot_login(), self._github.repository_id
        return [act for entry in entries if (act := payloads.act(entry, number, bot_login, here))]

    async def revisions(self, issue_node_id: str) -> list[Revision]:
        return payloads.revisions(await self._github.query(_REVISIONS, issue_node_id))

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

    async def merge_base(self, one: str, other: str) -> str | None:
        # The files, which can be megabytes, come only with the first page.
        path = "/compare/{one}...{other}{?per_page,page}"
        data = await self._github.find(path, one=one, other=other, per_page=1, page=2)
        return data["merge_base_commit"]["sha"] if data else None

    async def pin(self, full_name: str) -> Pinned | None:
        found = await self._github.sibling(full_name)
        if found is None:
            return None
        data, session = found
        commit = await Reads(session, self._facts).head(data["default_branch"])
        return Pinned(data["id"], data["full_name"], commit, data["private"]) if commit else None
