"""For each kind of effect, how to look up whether it happened."""

from adapters.github import payloads
from adapters.github.ci import CiReads
from adapters.github.credentials import ACTIONS_PERMISSIONS
from adapters.github.payloads import login
from adapters.github.pulls import PullReads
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
from bot.domain.markers import effect_of, evidence_marker, marker_of
from bot.domain.observations import Act
from bot.ports import RefusedError

COMMENT = "/issues/comments/{id}"
INLINE_COMMENT = "/pulls/comments/{id}"
RUN = "/actions/runs/{id}"
THUMBS_UP = "+1"


class LookUps(CiReads, PullReads):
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
                ours = [check for check in await self._check_runs(commit) if check.is_ours]
                found = [c.check_run for c in ours if c.check_run and c.external_id == effect_id]
            case PostReview(number):
                found = _marked(await self.reviews(number), effect_id)
            case AddLabels(number, labels):
                added = {
                    a.text.casefold() for a in await self.timeline(number) if a.kind == "labeled"
                }
                found = [number] if added >= {label.casefold() for label in labels} else []
            case MarkReady(number):
                pull_request = await self.pull_request(number)
                found = [number] if pull_request and not pull_request.is_draft else []
            case PostComment(thread):
                found = _marked(await self.comments(thread), effect_id)
            case EditComment(comment_id, body):
                comment = await self._github.find(COMMENT, id=comment_id)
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
                path = INLINE_COMMENT if is_inline else COMMENT
                found = [] if await self._github.find(path, id=comment_id) else [comment_id]
            case CloseDuplicate(number):
                pull_request = await self.pull_request(number)
                found = [number] if pull_request and pull_request.state != "open" else []
        return found

    async def _has_rerun(self, request: Rerun) -> bool:
        run = await self._github.using(ACTIONS_PERMISSIONS).get(RUN, id=request.run_id)
        return payloads.workflow_run(run).attempt > request.attempt

    async def _has_reacted(self, comment_id: int) -> bool:
        path = COMMENT + "/reactions{?content,per_page}"
        reactions = await self._github.get_all(path, id=comment_id, content=THUMBS_UP)
        bot_login = await self._github.bot_login()
        return any(login(reaction["user"]) == bot_login for reaction in reactions)


def _marked(acts: list[Act], effect_id: str) -> list[int]:
    return [act.act_id for act in acts if act.is_ours and effect_of(act.text) == effect_id]
