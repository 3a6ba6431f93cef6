"""Each kind of effect: how to perform it, and how to look up whether it happened."""

from typing import Any

from adapters.github import payloads
from adapters.github.ci import CiReads
from adapters.github.credentials import ACTIONS_PERMISSIONS, FETCH_PERMISSIONS, PUSH_PERMISSIONS
from adapters.github.payloads import login
from bot.domain.effects import (
    CHECK_NAME,
    ApiRequest,
    CloseDuplicate,
    DeleteDuplicate,
    EditComment,
    EditEvidence,
    MarkReady,
    OpenPullRequest,
    PostCheck,
    PostComment,
    React,
    Receipt,
    ReplyInThread,
    Rerun,
)
from bot.domain.markers import effect_of, evidence_marker, marker_of, with_evidence
from bot.domain.observations import Act
from bot.ports import HostUnavailableError, InDoubtError, RefusedError, Remote

_MARK_READY = """
mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}
"""
_COMMENT = "/issues/comments/{id}"
_INLINE_COMMENT = "/pulls/comments/{id}"
_RUN = "/actions/runs/{id}"
_THUMBS_UP = "+1"
# Refusals that pass: a new branch or commit that GitHub does not show yet, or a state that the
# next look will see.
_PASSING = ("No commits between", '"head"', "No commit found", "is locked", "archived", "suspended")


class GitHubRepository(CiReads):
    """The whole of `RepositoryView`."""

    async def remote(self, *, may_push: bool) -> Remote:
        url = (await self._github.describe())["clone_url"]
        credential = self._github.credential(PUSH_PERMISSIONS if may_push else FETCH_PERMISSIONS)
        return Remote(self._github.repository_id, url, await credential.token())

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
            case PostCheck(commit, conclusion, title, summary):
                run = {
                    "name": CHECK_NAME,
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
                reply = await send("PATCH", _COMMENT, {"body": body}, id=comment_id)
            case React(comment_id):
                await send("POST", _COMMENT + "/reactions", {"content": _THUMBS_UP}, id=comment_id)
            case ReplyInThread(number, root, body):
                path = "/pulls/{number}/comments/{root}/replies"
                reply = await send("POST", path, {"body": body}, number=number, root=root)
            case EditEvidence():
                await self._edit_evidence(request)
            case Rerun():
                await self._rerun(request)
            case DeleteDuplicate(comment_id, is_inline):
                await send("DELETE", _INLINE_COMMENT if is_inline else _COMMENT, id=comment_id)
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

    async def _rerun(self, request: Rerun) -> None:
        if not await self._has_rerun(request):
            actions = self._github.using(ACTIONS_PERMISSIONS)
            await actions.send("POST", _RUN + "/rerun-failed-jobs", {}, id=request.run_id)

    async def _has_rerun(self, request: Rerun) -> bool:
        run = await self._github.using(ACTIONS_PERMISSIONS).get(_RUN, id=request.run_id)
        return payloads.workflow_run(run).attempt > request.attempt

    async def look_up(self, effect_id: str, request: ApiRequest) -> Receipt | None:
        try:
            found = await self._find(effect_id, request)
        except RefusedError as error:
            # What it was to be attached to is gone, or does not show yet.
            if error.status not in (404, 410):
                raise
            return None
        return Receipt("found by look-up", found[0]) if found else None

    async def _find(self, effect_id: str, request: ApiRequest) -> list[int]:
        match request:
            case OpenPullRequest(branch):
                found = [each.number for each in await self.pull_requests(branch)]
            case PostCheck(commit):
                found = [run["id"] for run in await self._own_runs(commit, effect_id)]
            case MarkReady(number):
                pull_request = await self.pull_request(number)
                found = [number] if pull_request and not pull_request.is_draft else []
            case PostComment(thread):
                found = _marked(await self.comments(thread), effect_id)
            case EditComment(comment_id, body):
                comment = await self._github.find(_COMMENT, id=comment_id)
                is_shown = comment and marker_of(comment["body"]) == marker_of(body)
                found = [comment_id] if is_shown else []
            case React(comment_id):
                found = [comment_id] if await self._has_reacted(comment_id) else []
            case ReplyInThread(number):
                found = _marked(await self.review_comments(number), effect_id)
            case EditEvidence(number, section):
                pull_request = await self.pull_request(number)
                shown = evidence_marker(pull_request.body) if pull_request else None
                found = [number] if shown == evidence_marker(section) else []
            case Rerun(run_id):
                found = [run_id] if await self._has_rerun(request) else []
            case DeleteDuplicate(comment_id, is_inline):
                path = _INLINE_COMMENT if is_inline else _COMMENT
                found = [] if await self._github.find(path, id=comment_id) else [comment_id]
            case CloseDuplicate(number):
                pull_request = await self.pull_request(number)
                found = [number] if pull_request and pull_request.state != "open" else []
        return found

    async def _own_runs(self, commit: str, effect_id: str) -> list[Any]:
        runs = await self._github.get_all(
            "/commits/{commit}/check-runs{?check_name,app_id,filter,per_page}",
            "check_runs",
            commit=commit,
            check_name=CHECK_NAME,
            app_id=(await self._github.identity()).app_id,
            filter="all",
        )
        return [run for run in runs if run["external_id"] == effect_id]

    async def _has_reacted(self, comment_id: int) -> bool:
        path = _COMMENT + "/reactions{?content,per_page}"
        reactions = await self._github.get_all(path, id=comment_id, content=_THUMBS_UP)
        bot_login = (await self._github.identity()).login
        return any(login(reaction["user"]) == bot_login for reaction in reactions)


def _marked(acts: list[Act], effect_id: str) -> list[int]:
    return [act.act_id for act in acts if act.is_ours and effect_of(act.text) == effect_id]
