"""Two eventful histories, lived through by the real services. Each gives its dossiers."""

import asyncio
import json
from unittest.mock import patch

from bot.ledger import dossiers
from bot.ports import InfrastructureError
from bot.services.verifier import Verifier
from lab.people import Runner
from tests.support.standalone import standalone_world

CONFIG = "verify: 'echo got $(cat answer.txt); grep -q 42 answer.txt'\nchecks: {required: [test]}"
LEARNS = """if grep -q 'got 43' "$JOBCARD_TASK_FILE"; then echo 42; else echo 43; fi > answer.txt"""
# Places among the attempts of `mishaps`.
LOST, REJECTED, INTERRUPTED, ACCEPTED, LIVE = range(5)

PIPELINE = """
verify: for each in tests/*.sh; do sh -e "$each"; done
checks: {required: [test]}
triage: {labels: [bug]}
pipelines: {jobcard: [triage, reproduce, fix, review]}
"""
TRIAGE = {"answer": {"category": "bug", "summary": "Off by one.", "labels": ["bug"]}}
REVIEW = {"answer": {"risk": "low", "summary": "Say more.", "send_back": True}}
BY_STAGE = f"""
case $(head -n 1 "$JOBCARD_TASK_FILE") in
Triage*) echo '{json.dumps(TRIAGE)}' > "$JOBCARD_REPORT_FILE" ;;
Review*) echo '{json.dumps(REVIEW)}' > "$JOBCARD_REPORT_FILE" ;;
Reproduce*) echo 'grep -q 42 answer.txt' > tests/test_new.sh ;;
*) echo "42 $(cksum < "$JOBCARD_TASK_FILE")" > answer.txt ;;
esac
"""
# Places among the attempts at the fix in `pipeline`.
TRIAGED, REPRODUCED, FIXED, SENT_BACK, MENDED, REVIEWED, REPLAYED, REPAIRED, REFRESHED = range(9)


async def mishaps(world):
    await world.start(CONFIG, LEARNS)
    await world.label_issue(world.process.worker, by=world.outsider)
    await world.process.worker.claim()
    await world.wait(60, world.process.worker)
    await world.restart()
    worker = world.process.worker
    judge = Verifier.judge

    async def break_on_the_third(verifier, *rest):
        if verifier._attempt.number == INTERRUPTED + 1:
            raise InfrastructureError("the disk is full")
        return await judge(verifier, *rest)

    with patch.object(Verifier, "judge", break_on_the_third):
        await world.wait(10)
    world.faults.fail("POST", "*/pulls")
    await world.say(f"/jobcard approve {(await world.snapshot()).work.detail}")
    await world.wait(65)
    await world.report()
    await world.maintainer.close_pull_request(2)
    await world.wait(10)
    world.clock.now += 1
    await world.maintainer.comment(world.number, "/jobcard retry")
    await world.settle(worker, world.process.publisher)
    await worker.claim()


async def pipeline(world):
    files = {"tests/test_old.sh": "true\n", ".github/workflows/ci.yml": "on: push\n"}
    await world.start(PIPELINE, BY_STAGE, files)
    maintainer, runner = world.maintainer, Runner(world.github)
    await maintainer.create_branch("stable")
    world.while_agent_works = lambda: maintainer.commit_file("news.txt", "The base moves.")
    await world.label_issue()
    run = runner.start_workflow((await world.pull_request())["head"]["sha"])
    for _ in range(2):
        runner.finish_job(run, conclusion="failure")
        await world.settle()
    await maintainer.commit_file("answer.txt", "40\n")
    # The first report makes it look, and find the conflict. The second is on the merge.
    for _ in range(2):
        await world.report()
        await world.wait(5)
    await maintainer.merge(2)
    await maintainer.label(2, "jobcard:backport:stable")
    await maintainer.create_branch("note")
    await maintainer.commit_file("note.txt", "A note.", branch="note")
    theirs = await maintainer.open_pull_request("note", "Add a note")
    await maintainer.label(theirs["number"], "jobcard:review")
    await maintainer.open_issue("Another", labels=["jobcard:triage"])
    await world.wait(5)


def record(history, root, app_key):
    """The dossier of each kind of work."""

    async def live():
        async with standalone_world(root, private_key_pem=app_key) as world:
            await history(world)
            async with world.ledger.transaction() as tx:
                return {each.key.kind: each for each in await dossiers.load_all(tx) if each.works}

    return asyncio.run(live())
