"""Runs a read-only stage. Its checkout is never sealed, so only its answer comes out."""

from bot.domain.answers import MalformedAnswerError, checked
from bot.domain.artifacts import Artifact
from bot.domain.evidence import evidence_for
from bot.domain.lifecycles import Cause
from bot.domain.runs import Report, Setup
from bot.domain.wording import proof
from bot.domain.wording.pull_requests import evidence_table
from bot.ledger import artifacts, snapshots
from bot.ledger.attempts import Claim, Ending
from bot.ports import Remote
from bot.services.agent_runs import Runner
from bot.services.fence import Fence
from bot.services.workshop import Workshop

# Each answer from the reporter costs a run, and anyone can be a reporter.
_ROUNDS_OF_QUESTIONS = 2
_DIFF_CHARACTERS = 200_000


async def read(fence: Fence, shop: Workshop, runner: Runner, remote: Remote) -> Ending:
    held = fence.held
    artifact, diff, evidence = await _change_to_review(fence, shop, runner, remote)
    base = artifact.base if artifact else held.manifest.commit
    # Reading needs no dependencies, and so a stranger's `setup` is never run.
    async with shop.workspaces.open(
        remote, base, Setup((), shop.verify_limits), artifact
    ) as workspace:
        report = await runner.run(workspace, diff=diff, evidence=evidence)
    return report if isinstance(report, Ending) else _judge(held, report)


async def _change_to_review(
    fence: Fence, shop: Workshop, runner: Runner, remote: Remote
) -> tuple[Artifact | None, str, str]:
    manifest, work_id = fence.held.manifest, fence.held.work.work_id
    if manifest.reviews:
        theirs = await shop.git.describe(remote, manifest.reviews, manifest.commit, shop.sizes)
        return (theirs.artifact, theirs.diff, "") if theirs else (None, "", "")
    if not (latest := runner.course.latest) or not (commit := latest.artifact_version):
        return None, "", ""
    async with fence.ledger.transaction() as tx:
        artifact = await artifacts.get(tx, work_id, commit)
        diff = (await artifacts.preview(tx, work_id, commit, _DIFF_CHARACTERS)).diff
        evidence = evidence_for(commit, manifest, await snapshots.verifications(tx, work_id))
    return artifact, diff, f"{evidence_table(commit, evidence)}\n\n{proof.section(evidence)}"


def _judge(held: Claim, report: Report) -> Ending:
    manifest = held.manifest
    others = [number for number, _ in manifest.other_issues]
    try:
        answer = checked(held.stage.does, report.answer, manifest.config.triage.labels, others)
    except MalformedAnswerError as error:
        return Ending(Cause.MALFORMED, str(error))
    asked = sum(each.cause is Cause.NEEDS_INFORMATION for each in held.earlier)
    if answer.get("questions") and asked < _ROUNDS_OF_QUESTIONS:
        return Ending(
            Cause.NEEDS_INFORMATION, "\n".join(answer["questions"]), words={"answer": answer}
        )
    return Ending(Cause.ANSWERED, words={"answer": answer})
