"""What GitHub says of pull requests and their reviews."""

from collections import Counter

from adapters.github import payloads
from adapters.github.payloads import Json
from adapters.github.reads import Reads
from bot.domain.inputs import Carry
from bot.domain.observations import (
    Act,
    PullRequest,
)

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


class PullReads(Reads):
    async def pull_requests(self, branch: str) -> list[PullRequest]:
        owner = self._github.full_name.partition("/")[0]
        listed = await self._github.get_all(
            "/pulls{?head,state,per_page}", head=f"{owner}:{branch}", state="all"
        )
        bot_login = await self._github.bot_login()
        return [
            payloads.pull_request(data, bot_login)
            for data in sorted(listed, key=lambda data: data["number"])
            # GitHub ignores a filter that it does not understand.
            if data["head"]["ref"] == branch
            and (data["head"]["repo"] or {}).get("id") == self._github.repository_id
        ]

    async def pull_request(self, number: int) -> PullRequest | None:
        data = await self._github.find("/pulls/{number}", number=number)
        return payloads.pull_request(data, await self._github.bot_login()) if data else None

    async def pull_requests_onto(self, branch: str) -> list[int]:
        listed = await self._github.get_all("/pulls{?base,per_page}", base=branch)
        return [data["number"] for data in listed if data["base"]["ref"] == branch]

    async def closing_pull_requests(self, issue_node_id: str) -> list[int]:
        issue = await self._github.query(_CLOSING, issue_node_id)
        here = self._github.full_name.casefold()
        return sorted(
            each["number"]
            for each in filter(None, issue["closedByPullRequestsReferences"]["nodes"])
            if each["state"] == "OPEN" and each["repository"]["nameWithOwner"].casefold() == here
            if (each["author"] or {}).get("__typename") != "Bot"
        )

    async def reviews(self, number: int) -> list[Act]:
        bot_login = await self._github.bot_login()
        listed = await self._github.find_all("/pulls/{number}/reviews{?per_page}", number=number)
        return [
            payloads.review(data, number, bot_login) for data in listed if data.get("submitted_at")
        ]

    async def review_comments(self, number: int) -> list[Act]:
        bot_login = await self._github.bot_login()
        listed = await self._github.find_all("/pulls/{number}/comments{?per_page}", number=number)
        listed.sort(key=lambda data: data["id"])
        return [payloads.review_comment(data, number, bot_login) for data in listed]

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


def _authorship(commit: Json) -> tuple[str, str]:
    return commit["message"].strip(), commit["author"]["date"]
