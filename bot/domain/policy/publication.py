"""From an accepted artifact to a draft pull request that carries its evidence."""

from bot.domain.checks import has_own_run
from bot.domain.effects import OpenPullRequest, PostCheck, Push, Receipt
from bot.domain.identities import effect_id
from bot.domain.lifecycles import Cause, EffectState, Reason
from bot.domain.policy.awaiting import await_effect
from bot.domain.policy.evidence_section import evidence_section, keep_evidence
from bot.domain.policy.moving_base import is_carried_further
from bot.domain.policy.plan import Plan
from bot.domain.policy.readiness import follow_pull_request
from bot.domain.policy.scene import Scene
from bot.domain.records import Attempt
from bot.domain.wording import pull_requests, stages


def publish(plan: Plan, scene: Scene, attempt: Attempt) -> None:
    manifest, commit, work = plan.manifest, attempt.artifact_version, plan.work
    assert manifest
    assert commit
    evidence = plan.evidence_for(commit)
    assert evidence.is_sufficient, "only a verdict on this artifact and input state publishes it"
    if is_carried_further(plan, scene, commit):
        return
    if work.head != commit:
        if manifest.needs_approval and work.approved_commit != commit:
            plan.move(Reason.APPROVAL, commit)
        else:
            await_effect(plan, plan.want(Push(work.branch, commit, work.head), commit))
        return
    pull_request = scene.pull_request(work.round)
    if pull_request is None:
        # A backport's title names its target, whatever the agent proposes.
        proposed = "" if scene.target else attempt.title
        title = pull_requests.title(proposed or manifest.task.title)
        review = stages.last_review(plan.attempts)
        section = evidence_section(plan, commit)
        body = pull_requests.body(plan.number, scene.target, attempt, manifest, review, section)
        opening = plan.want(OpenPullRequest(work.branch, scene.base_branch, title, body))
        await_effect(plan, opening)
        return
    receipt = Receipt(f"pull request {pull_request.number}", pull_request.number)
    plan.confirm(plan.effect("pull_request"), receipt)
    check_run = pull_requests.check_run(attempt, evidence)
    if _is_posted(plan, scene, check_run):
        follow_pull_request(plan, scene, pull_request, commit)
    else:
        await_effect(plan, plan.want(check_run, _slot(plan, check_run)))


def publish_rejection(plan: Plan, scene: Scene) -> None:
    """A commit that is on the branch already must not go on showing as verified."""
    manifest, attempt = plan.manifest, plan.attempt
    pull_request = scene.pull_request(plan.work.round)
    if not (pull_request and manifest and manifest.adopts and attempt):
        return
    if attempt.cause is Cause.VERIFY_FAILED:
        check_run = pull_requests.check_run(attempt, plan.evidence_for(manifest.adopts))
        keep_evidence(plan, pull_request, manifest.adopts, ())
        if not _is_posted(plan, scene, check_run):
            plan.want(check_run, _slot(plan, check_run))


def _slot(plan: Plan, check_run: PostCheck) -> str:
    """A completed run cannot be reopened, so a verdict that is asked for again gets its own."""
    assert plan.manifest
    failure = "failure" if check_run.conclusion == "failure" else ""
    return "/".join(filter(None, (check_run.commit, plan.manifest.recheck, failure)))


def _is_posted(plan: Plan, scene: Scene, check_run: PostCheck) -> bool:
    slot = _slot(plan, check_run)
    posting = plan.effect("check_run", slot)
    ours = effect_id(plan.work.work_id, "check_run", slot)
    if has_own_run(scene.seen.checks(check_run.commit), ours):
        plan.confirm(posting, Receipt("the check run is on the commit"))
        return True
    return posting is not None and posting.state is EffectState.COMMITTED
