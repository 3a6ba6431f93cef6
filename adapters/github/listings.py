"""Lists that span a repository's issues."""

from typing import cast

from adapters.github import payloads
from adapters.github.payloads import Json
from adapters.github.reads import Reads
from bot.domain.commands import parse_command
from bot.domain.markers import checkpoint_of
from bot.domain.observations import Act, Issue
from bot.ports import RefusedError

_PAGE = 100
_NEWEST_PAGES = 3
_FILED_PAGES = 100


class Listings(Reads):
    async def issues_since(self, since: float) -> list[Issue]:
        path, at = "/issues{?state,since,per_page}", payloads.timestamp(since)
        return await self._issues(await self._github.get_all(path, state="all", since=at))

    async def newest_issues(self) -> list[Issue]:
        listed: list[Issue] = []
        for page in range(1, _NEWEST_PAGES + 1):
            listed += await self._newest(page)
            if len(listed) < _PAGE * page:
                break
        return [each for each in listed if not each.is_pull_request]

    async def filed_up_to(self, number: int, since: int) -> list[Issue]:
        """Who filed what, and when, never changes. So it reads only as far back as it must."""
        key = (self._github.repository_id, "filed", str(since))
        known = cast(dict[int, Issue], self._facts.get(key, {}))
        if number not in known:
            found: dict[int, Issue] = {}
            for page in range(1, _FILED_PAGES + 1):
                listed = await self._newest(page)
                found |= {each.number: each for each in listed if each.created_at >= since}
                if len(listed) < _PAGE or listed[-1].created_at < since:
                    break
                if listed[-1].number in known and listed[-1].number < number:
                    break
            else:
                raise RefusedError(413, f"over {_FILED_PAGES * _PAGE} issues were filed in a day")
            known = self._facts[key] = known | found
        return [each for each in known.values() if each.number <= number]

    async def _newest(self, page: int) -> list[Issue]:
        path = "/issues{?state,per_page,page}"
        listed = await self._github.get(path, state="all", per_page=_PAGE, page=page)
        return await self._issues(listed)

    async def labelled_issues(self, label: str) -> list[int]:
        # The filter splits on commas, so such a label is matched here instead.
        named = None if "," in label else label
        listed = await self._github.get_all(
            "/issues{?labels,state,per_page}", labels=named, state="open"
        )
        return [
            each.number for each in await self._issues(listed) if label.casefold() in each.labels
        ]

    async def _issues(self, listed: list[Json]) -> list[Issue]:
        bot_login = await self._github.bot_login()
        return [payloads.issue(data, bot_login) for data in listed]

    async def blockers(self, number: int) -> list[int | None]:
        path = "/issues/{number}/dependencies/blocked_by{?per_page}"
        here = f"/repos/{self._github.full_name}".casefold()
        return [
            data["number"] if data["repository_url"].casefold().endswith(here) else None
            for data in await self._github.find_all(path, number=number)
            if data["state"] == "open"
        ]

    async def threads_with_commands(self, since: float) -> tuple[list[int], bool]:
        recent = await self._comments_since(since)
        threads = {act.thread for act in recent if not act.is_by_bot and parse_command(act.text)}
        return sorted(threads), bool(recent)

    async def issues_with_live_cards(self, since: float) -> list[int]:
        ours = [act for act in await self._comments_since(since) if act.is_ours]
        cards = [(act.thread, checkpoint_of(act.text)) for act in ours]
        return [number for number, card in cards if card and not card.reason.state.is_terminal]

    async def _comments_since(self, since: float) -> list[Act]:
        bot_login, here = await self._github.bot_login(), self._github.repository_id
        listed = await self._github.get_all(
            "/issues/comments{?since,per_page}", since=payloads.timestamp(since)
        )
        threads = (int(data["issue_url"].rpartition("/")[2]) for data in listed)
        acts = (payloads.act(*each, bot_login, here) for each in zip(listed, threads, strict=True))
        return list(filter(None, acts))
