"""What reviewers say of the work's pull request."""

from lab.github.model import PullRequest, ReviewComment
from lab.simulation.acts.hands import Hands, NotPossibleError


class ReviewActs(Hands):
    async def review(self) -> str:
        pull, by = self._pull_request(), self._anyone()
        event = self._stage.pick({"REQUEST_CHANGES": 5, "COMMENT": 3, "APPROVE": 1})
        lines = self._random.choice((0, 1, 1, 2))
        comments = [(self._file, 1, self._words(by)) for _ in range(lines)]
        body = self._words(by) if not lines or self._random.random() < 0.5 else ""
        await self._person(by).review(pull.number, event, body, comments)
        return f"{by} reviews #{pull.number}: {event} {body!r}, with {lines} on lines"

    async def reply_in_thread(self) -> str:
        pull, by = self._pull_request(), self._anyone()
        comment, words = self._remark(pull), self._words(by)
        root = comment.reply_to or comment.id
        thread = [each for each in pull.review_comments if root in (each.id, each.reply_to)]
        await self._person(by).reply(pull.number, root, words)
        if by == "maintainer":
            self._facts.taken_up |= {each.body for each in thread}
        return f"{by} says {words} in thread {root}"

    async def delete_remark(self) -> str:
        comment = self._remark(self._pull_request())
        if comment.review.author.type != "User":
            raise NotPossibleError
        await self._maintainer.delete_review_comment(comment.id)
        return f"maintainer deletes comment {comment.id} on a line"

    async def dismiss_review(self) -> str:
        pull = self._pull_request()
        if not (demands := [each for each in pull.reviews if each.state == "CHANGES_REQUESTED"]):
            raise NotPossibleError
        await self._maintainer.dismiss_review(pull.number, demands[-1].id)
        return f"maintainer dismisses review {demands[-1].id}"

    async def ask_for_a_fix(self) -> str:
        by = self._anyone()
        thread = self._pull_request().number if self._random.random() < 0.7 else None
        return await self.say(f"/jobcard fix {self._words(by)}", by, thread)

    def _remark(self, pull: PullRequest) -> ReviewComment:
        if not pull.review_comments:
            raise NotPossibleError
        return self._random.choice(pull.review_comments)
