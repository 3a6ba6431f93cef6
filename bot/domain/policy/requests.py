"""What reviewers ask for, and the answer that each is owed."""

from collections.abc import Iterator

from bot.domain.commands import parse_command
from bot.domain.effects import PostComment, ReplyInThread
from bot.domain.foreign_text import head
from bot.domain.hidden_text import as_shown
from bot.domain.inputs import ChangeRequest
from bot.domain.lifecycles import Cause, WorkState
from bot.domain.markers import marked
from bot.domain.observations import Act
from bot.domain.policy.answering import post_once
from bot.domain.policy.card import status_line
from bot.domain.policy.plan import Plan
from bot.domain.policy.routing import is_addressed_here
from bot.domain.policy.scene import Scene, command_of
from bot.domain.wording import replies
from bot.domain.wording.briefing import untrusted

MAX_REQUESTS = 50
_COMMENT_CHARACTERS = 10_000
_EARLIER_COMMENTS = 10


def take_new_requests(plan: Plan, scene: Scene) -> None:
    """Those that come while a change is on its way wait for it, and then share one round."""
    is_idle = plan.is_published or plan.work.state.is_idle
    if not plan.manifest or not plan.work.head or not is_idle or plan.is_pushing:
        return
    if plan.manifest.carries_after_merging and plan.is_published:
        return
    # One that was taken up before is new again if a person's push has voided that input state.
    taken_up = {each.key for each in plan.manifest.requests}
    if new := [each for each in unanswered_requests(plan, scene) if each.key not in taken_up]:
        plan.ask_again(new[-1].ask, new[-1].author)


def requests_are_withdrawn(plan: Plan, scene: Scene) -> bool:
    """Dismissed, deleted or approved since. A run that is under way may finish."""
    if not plan.manifest or not plan.manifest.requests or plan.is_published:
        return False
    is_idle = plan.attempt is None or plan.work.state is WorkState.BLOCKED
    return is_idle and not unanswered_requests(plan, scene)


def unanswered_requests(plan: Plan, scene: Scene) -> list[ChangeRequest]:
    """By GitHub's record too, so that a ledger that was lost neither repeats nor drops one."""
    pull_request = scene.pull_request(plan.work.round)
    if pull_request is None:
        return []
    requests: list[ChangeRequest] = []
    for act in scene.acts:
        if act.kind == "reviewed" and act.thread == pull_request.number:
            requests += _of_review(plan, scene, act)
        elif act.at >= pull_request.created_at and _is_fix_command(plan, scene, act):
            requests.append(ChangeRequest(act.key, act.key, act.actor, _words(act), act.thread))
    return [each for each in requests if not _is_answered(plan, scene, each)][:MAX_REQUESTS]


def _is_fix_command(plan: Plan, scene: Scene, act: Act) -> bool:
    command = command_of(act)
    if command is None or command.name != "fix" or not command.argument:
        return False
    was_refused = scene.own_comment(act.key) or plan.effect("comment", act.key, scene.thread_owner)
    return not was_refused and scene.is_by_writer(act) and is_addressed_here(scene, act)


def _of_review(plan: Plan, scene: Scene, review: Act) -> Iterator[ChangeRequest]:
    # A push would void an approval, so its remarks are left to the approver.
    is_withdrawn = any(
        later.actor == review.actor and later.act_id > review.act_id and later.verdict == "approved"
        for later in scene.reviews
    )
    if review.verdict not in ("changes_requested", "commented") or is_withdrawn:
        return
    if not scene.is_by_writer(review):
        return
    threads = {act.root: act for act in scene.review_comments if act.review == review.act_id}
    command = parse_command(review.text)
    is_demand = review.verdict == "changes_requested" or (command and command.name == "fix")
    # Its comments on lines may trail it.
    if not threads and (not is_demand or plan.is_within_lag(review.at)):
        return
    if review.text.strip() or not threads:
        text = _words(review) or "Changes are requested, with no word on which."
        yield ChangeRequest(review.key, review.key, review.actor, text, review.thread)
    for last in threads.values():
        yield _of_thread(scene, review, last)


def _of_thread(scene: Scene, review: Act, last: Act) -> ChangeRequest:
    said, quotes_outsider = [last.place], False
    earlier = [a for a in scene.review_comments if a.root == last.root and a.act_id < last.act_id]
    for act in (*earlier[-_EARLIER_COMMENTS:], last):
        text = f"{act.actor} wrote:\n{_words(act)}"
        if act.is_ours or scene.is_by_writer(act):
            said.append(text)
        elif act.updated_at < last.at:
            # The reviewer answered it as it stands.
            said.append(untrusted(text))
            quotes_outsider = True
    text = "\n\n".join(said)
    return ChangeRequest(
        last.key, review.key, last.actor, text, last.thread, last.root, quotes_outsider
    )


def _words(act: Act) -> str:
    return head(as_shown(act.text).strip(), _COMMENT_CHARACTERS)


def _answer_of(request: ChangeRequest) -> tuple[str, str]:
    """The slot and the kind of its effect."""
    return f"answer-{request.key}", "review_reply" if request.root else "comment"


def _is_answered(plan: Plan, scene: Scene, request: ChangeRequest) -> bool:
    slot, kind = _answer_of(request)
    return bool(scene.own_comment(slot, kind) or plan.effect(kind, slot, scene.thread_owner))


def answer_requests(plan: Plan, scene: Scene) -> None:
    """Once the change is on the branch, or the agent has found that none is needed."""
    manifest, attempt = plan.manifest, plan.attempt
    if not manifest or not attempt or manifest.merges:
        return
    if not plan.is_published and attempt.cause is not Cause.NO_CHANGE:
        return
    for request in manifest.requests:
        # When a thread's first comment is deleted, the next takes its place.
        root = next((act.root for act in scene.review_comments if act.key == request.key), None)
        if (request.root and not root) or _is_answered(plan, scene, request):
            continue
        slot, kind = _answer_of(request)
        words = attempt.answer.get(request.key) or attempt.claim
        text = replies.to_request(attempt.artifact_version, words)
        body = marked(scene.comment_effect_id(slot, kind), text)
        thread = request.thread
        answer = ReplyInThread(thread, root, body) if root else PostComment(thread, body)
        plan.want(answer, slot, owner=scene.thread_owner)


def report_being_stuck(plan: Plan, scene: Scene) -> None:
    """The card is on the issue, where a reviewer is not looking."""
    work = plan.work
    if plan.manifest and plan.manifest.requests and work.pull_request:
        post_once(plan, scene, work.pull_request, f"stuck-{work.ask}", status_line(plan))
