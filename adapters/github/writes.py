"""For each kind of effect, how to perform it."""

from typing import Any

from adapters.github.credentials import ACTIONS_PERMISSIONS, FETCH_PERMISSIONS, PUSH_PERMISSIONS
from adapters.github.files import FileReads
from adapters.github.listings import Listings
from adapters.github.look_ups import COMMENT, INLINE_COMMENT, RUN, THUMBS_UP, LookUps
from adapters.github.payloads import Json, login
from bot.domain.effects import (
    AddLabels,
    ApiRequest,
    CloseDuplicate,
    DeleteDuplicate,
    EditComment,
    EditEvidence,
    MarkReady,
    OpenPullRequest,
    PostCheck,
    PostComment,
    PostReview,
    React,
    Receipt,
    ReplyInThread,
    Rerun,
)
from bot.domain.markers import effect_of, with_evidence
from bot.ports import HostUnavailableError, InDoubtError, RefusedError, Remote

_REVIEWS = "/pulls/{n}/reviews"
_MARK_READY = """
mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}
"""
# Refusals that pass: a new branch or commit that GitHub does not show yet, or a state that the
# next look will see.
_PASSING = (
    "No commits between",
    '"head"',
    "No commit found",
    "is locked",
    "one pending review",
    "archived",
    "suspended",
)


class GitHubRepository(LookUps, FileReads, Listings):
    """The whole of `RepositoryView`."""

    async def remote(self, *, may_push: bool) -> Remote:
        return await self._github.remote(may_push=may_push)

    def forget_tokens(self) -> None:
        for permissions in (FETCH_PERMISSIONS, PUSH_PERMISSIONS):
            self._github.credential(permissions).forget()

    async def perform(self, effect_id: str, request: ApiRequest) -> Receipt:
        try:
            made = await self._perform(effect_id, request)
        except RefusedError as error:
            if "already exists" in str(error):
                raise InDoubtError(str(error)) from error
            if error.status == 404 or any(sign in str(error) for sign in _PASSING):
                raise HostUnavailableError(str(error)) from error
            raise
        return Receipt("accepted", made)

    async def _perform(self, effect_id: str, request: ApiRequest) -> int | None:
        send = self._github.send
        reply: Any = {}
        match request:
            case OpenPullRequest():
                return await self._open_pull_request(request)
            case PostCheck(commit, conclusion, title, summary, name):
                run = {
                    "name": name,
                    "head_sha": commit,
                    "external_id": effect_id,
                    "status": "completed",
                    "conclusion": conclusion,
                    "output": {"title": title, "summary": summary},
                }
                reply = await send("POST", "/check-runs", run)
            case MarkReady():
                await self._mark_ready(request)
            case PostComment(thread, body):
                reply = await send("POST", "/issues/{n}/comments", {"body": body}, n=thread)
            case EditComment(comment_id, body):
                reply = await send("PATCH", COMMENT, {"body": body}, id=comment_id)
            case React(comment_id):
                await send("POST", COMMENT + "/reactions", {"content": THUMBS_UP}, id=comment_id)
            case ReplyInThread(number, root, body):
                path = "/pulls/{number}/comments/{root}/replies"
                reply = await send("POST", path, {"body": body}, number=number, root=root)
            case EditEvidence():
                await self._edit_evidence(request)
            case PostReview():
                reply = await self._post_review(effect_id, request)
            case AddLabels(number, labels):
                await send("POST", "/issues/{n}/labels", {"labels": labels}, n=number)
            case Rerun():
                await self._rerun(request)
            case DeleteDuplicate(comment_id, is_inline):
                await send("DELETE", INLINE_COMMENT if is_inline else COMMENT, id=comment_id)
            case CloseDuplicate(number):
                await send("PATCH", "/pulls/{number}", {"state": "closed"}, number=number)
        made: int | None = reply.get("id")
        return made

    async def _open_pull_request(self, request: OpenPullRequest) -> int:
        fields = {
            "head": request.branch,
            "base": request.base,
            "title": request.title,
            "body": request.body,
        }
        try:
            reply = await self._github.send("POST", "/pulls", {**fields, "draft": True})
        except RefusedError as error:
            if "Draft pull requests are not supported" not in str(error):
                raise
            reply = await self._github.send("POST", "/pulls", fields)
        return int(reply["number"])

    async def _mark_ready(self, request: MarkReady) -> None:
        # The mutation takes no expected head, so the ref is read as late as can be.
        if await self.head(request.branch) != request.commit:
            raise HostUnavailableError("the branch is no longer at the verified commit")
        credential = self._github.credential(PUSH_PERMISSIONS)
        await self._github.api.graphql(credential, _MARK_READY, {"id": request.node_id})

    async def _edit_evidence(self, request: EditEvidence) -> None:
        # The body has no compare-and-swap, so it is read as late as can be.
        pull_request = await self.pull_request(request.number)
        if pull_request is None:
            raise HostUnavailableError("GitHub does not show the pull request")
        if (body := with_evidence(pull_request.body, request.section)) != pull_request.body:
            await self._github.send("PATCH", "/pulls/{n}", {"body": body}, n=request.number)

    async def _post_review(self, effect_id: str, request: PostReview) -> Json:
        """A submitted review cannot be deleted, but a pending one can be submitted only once."""
        github, path, number = self._github, _REVIEWS, request.number
        found = await self._own_review(effect_id, number)
        if found is None:
            start = {"commit_id": request.commit, "body": request.body}
            found = await github.send("POST", path, start, n=number)
        if found["state"] == "PENDING":
            # While this one is pending no other can start, and any before it has time to show.
            await github.sleep(request.lag_seconds)
            found = await self._own_review(effect_id, number) or found
        if found["state"] == "PENDING":
            submission = {"event": "COMMENT", "body": request.body}
            try:
                await github.send(
                    "POST", path + "/{id}/events", submission, n=number, id=found["id"]
                )
            except RefusedError as error:
                # An earlier send may have submitted it just now.
                raise InDoubtError(str(error)) from error
        return found

    async def _own_review(self, effect_id: str, number: int) -> Json | None:
        """The submitted one, else the pending one. Any other that is pending is discarded."""
        github, bot_login = self._github, await self._github.bot_login()
        listed = await github.get_all(_REVIEWS + "{?per_page}", n=number)
        ours = [each for each in listed if login(each["user"]) == bot_login]
        marked = [each for each in ours if effect_of(each["body"] or "") == effect_id]
        found = min(marked, key=lambda each: each["state"] == "PENDING", default=None)
        for each in ours:
            if each["state"] == "PENDING" and each is not found:
                await github.send("DELETE", _REVIEWS + "/{id}", n=number, id=each["id"])
        return found

    async def _rerun(self, request: Rerun) -> None:
        if not await self._has_rerun(request):
            actions = self._github.using(ACTIONS_PERMISSIONS)
            await actions.send("POST", RUN + "/rerun-failed-jobs", {}, id=request.run_id)
