"""What people do to the work's pull request, and the pull requests that they open themselves."""

from bot.domain import kinds
from lab.github.model import PullRequest
from lab.simulation.acts.hands import Hands, NotPossibleError

_DRAFTING = 'mutation {{ {}(input: {{pullRequestId: "{}"}}) {{ clientMutationId }} }}'


class PullActs(Hands):
    async def merge(self) -> str:
        pull = self._pull_request()
        if pull.draft:
            await self._set_draft(pull, "markPullRequestReadyForReview")
        await self._maintainer.merge(
            pull.number, self._random.choice(("merge", "squash", "rebase"))
        )
        if self._random.random() < 0.25:
            await self._maintainer.delete_branch(pull.head)
        return f"maintainer merges #{pull.number}"

    async def close_pull_request(self) -> str:
        pull = self._pull_request()
        await self._maintainer.close_pull_request(pull.number)
        return f"maintainer closes #{pull.number}"

    async def return_to_draft(self) -> str:
        pull = self._pull_request()
        await self._set_draft(pull, "convertPullRequestToDraft")
        return f"maintainer makes #{pull.number} a draft"

    async def edit_body(self) -> str:
        pull, words = self._pull_request(), self._words("maintainer")
        body = self._stage.pick({f"{words}\n{pull.body}": 2, f"{pull.body}\n{words}": 2, words: 1})
        await self._maintainer.request("PATCH", f"pulls/{pull.number}", {"body": body})
        self._facts.add("body_edited", self.subject, body, entry_id=pull.id)
        return f"maintainer {'overwrites' if body == words else 'adds to'} #{pull.number}"

    async def open_rival(self) -> str:
        """A person's own fix for the issue."""
        if self._rivals() or self.subject.kind != kinds.FIX:
            raise NotPossibleError
        branch = self._words("maintainer")
        await self._maintainer.create_branch(branch)
        await self._maintainer.commit_file(self._file, branch, branch=branch)
        pull = await self._maintainer.open_pull_request(branch, "Mine", f"Fixes #{self.number}")
        shows_at = max(self._stage.shows_at("timeline"), self._stage.shows_at("pulls"))
        self._facts.add("rival_opened", self.subject, branch, shows_at)
        return f"maintainer opens #{pull['number']}, which fixes it"

    async def end_rival(self) -> str:
        if not (rivals := self._rivals()):
            raise NotPossibleError
        if self._random.random() < 0.25:
            await self._maintainer.merge(rivals[0].number)
            return f"maintainer merges their own #{rivals[0].number}"
        await self._maintainer.close_pull_request(rivals[0].number)
        return f"maintainer closes their own #{rivals[0].number}"

    async def stack_pull_request(self) -> str:
        """One that would be closed if the work's branch were deleted."""
        base, head, branch = self._branch(), self._head(), self._words("maintainer")
        await self._maintainer.create_branch(branch, head)
        await self._maintainer.commit_file(f"{branch}.txt", "", branch=branch)
        pull = await self._maintainer.open_pull_request(branch, "On top", base=base)
        self._facts.add("stacked", self.subject, base, self._stage.shows_at("pulls"))
        return f"maintainer opens #{pull['number']} onto {base}"

    def _rivals(self) -> list[PullRequest]:
        return [p for p in self._repository.open_pull_requests if p.body == f"Fixes #{self.number}"]

    async def _set_draft(self, pull: PullRequest, mutation: str) -> None:
        node_id = (await self._maintainer.pull_request(pull.number))["node_id"]
        query = _DRAFTING.format(mutation, node_id)
        await self._maintainer.request("POST", "/graphql", {"query": query})
