"""One pull request, through all that can happen to it."""

from tests.support.world import DILIGENT, WORKFLOW


async def test_red_ci_a_repair_a_flake_a_review_a_persons_commit_and_a_conflict_end_merged(world):
    heads = []

    async def run_ci(*conclusions):
        heads.append(world.head)
        run = world.runner.start_workflow(world.head)
        for conclusion in conclusions:
            await world.finish(run, conclusion, log=f"The job's {conclusion}")
        await world.wait(3)

    await world.start(agent=DILIGENT, files=WORKFLOW)
    await world.label_issue()
    await run_ci("failure", "failure")
    assert "The job's failure" in world.tasks[1]
    assert await world.is_draft()

    await run_ci("failure", "success")
    assert "| flaky |" in await world.body()
    assert not await world.is_draft()

    await world.review(body="One thing.", comments=[("answer.txt", 1, "Say why.")])
    await run_ci("success")
    assert [world.head in each["body"] for each in await world.thread_answers()] == [True]

    await world.push("notes.txt", "mine\n")
    await run_ci("success")
    assert await world.standing() == ("waiting", "review")

    await world.maintainer.commit_file("answer.txt", "40\n")
    await world.wait(130)
    await run_ci("success")
    assert await world.standing() == ("waiting", "review")
    assert f"| `test` | `{world.head[:7]}` | passed |" in await world.body()
    assert [each["sha"] for each in await world.commits()] == heads

    await world.maintainer.merge(2)
    await world.wait(130)

    assert await world.standing() == ("completed", "merged")
    assert "Merged" in await world.card()
    assert (await world.pull_request())["merged_at"]
    assert (await world.maintainer.issue(world.number))["state"] == "closed"
    assert world.branches == []
    assert len(world.tasks) == 4, "the fix, the repair, the review and the conflict"
    assert len(set(heads)) == 5
    for head in heads:
        comparison = await world.maintainer.request("GET", f"compare/{head}...main")
        assert comparison["behind_by"] == 0
        assert [each["conclusion"] for each in await world.own_checks(head)] == ["success"]
    for path, content in {
        "answer.txt": b"42, with theirs\n",
        "repairs.txt": b"repaired\n",
        "reviews.txt": b"reviewed\n",
        "notes.txt": b"mine\n",
    }.items():
        assert await world.maintainer.read_file(path) == content
