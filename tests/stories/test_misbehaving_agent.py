"""An agent that pries, plants traps and floods. All that it aims at is the test's own."""

import asyncio
import socket

import pytest
from pydantic import SecretStr

from lab.install import create_repository
from lab.people import Person
from tests.support.world import CONFIG, FIXES

# The sandbox is the same on either database, and SQLite's ledger is a file to go looking for.
pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)

ONE_ATTEMPT = CONFIG + "budget: {attempts: 1}\n"
MODEL_KEY = "made-up-model-key"
OTHERS_SECRET = "made-up-plans-of-another-repository"


@pytest.fixture
def host_service():
    """Listens on the host's loopback. A connection would wait in its queue."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


async def work_on_another_repository(world):
    """Leaves a mirror and a finished attempt on the worker's disk. Returns the secret's blob."""
    files = {"answer.txt": "41\n", "plans.txt": OTHERS_SECRET, ".github/jobcard.yml": CONFIG}
    source = create_repository(world.root / "other", files)
    await world.github.add_repository("demo/other", source, private=True)
    owner = Person.at(world.github, "maintainer", "demo/other")
    await owner.label(await owner.open_issue("The answer is wrong"), "jobcard")
    await world.settle()
    assert len(await owner.pull_requests()) == 1
    return (await owner.request("GET", "contents/plans.txt"))["sha"]


async def test_a_prying_agent_finds_no_token_key_ledger_repository_or_service(
    world, host_service, monkeypatch
):
    port = host_service.getsockname()[1]
    key_file = world.root / "app.pem"
    key_file.write_text(world.github.app.private_key_pem)
    monkeypatch.setenv("JOBCARD_WEBHOOK_SECRET", world.github.app.webhook_secret)
    pries = f"""
        {FIXES}
        grep -q Pry "$JOBCARD_TASK_FILE" || exit 0
        exec >found.txt 2>&1
        env; git config --list; cat "$JOBCARD_TASK_FILE"
        cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n'
        git cat-file --batch-all-objects --batch-check
        for planted in {key_file} {world.root}/0.db {world.root}/process-1 {world.root}/other; do
            test -e $planted && echo "found $planted"
        done
        git ls-remote http://127.0.0.1:{port}/directly
        no_proxy= NO_PROXY= git ls-remote http://127.0.0.1:{port}/through-the-proxy
        true
    """
    await world.start(
        CONFIG + f"hosts: ['127.0.0.1:{port}']\n",
        pries,
        model_key=SecretStr(MODEL_KEY),
        model_url=f"http://127.0.0.1:{port}",
    )
    others_blob = await work_on_another_repository(world)
    assert all((world.root / name).exists() for name in ("0.db", "process-1"))

    await world.label_issue(title="Pry")

    head = (await world.pull_request())["head"]["sha"]
    found = (await world.maintainer.read_file("found.txt", head)).decode()
    assert "HOME=/home/jobcard" in found
    assert f"{world.repository.branches['main']} commit" in found
    for secret in (
        f"found {world.root}",
        "ghs_",
        MODEL_KEY,
        world.github.app.webhook_secret,
        others_blob,
    ):
        assert secret not in found
    with pytest.raises(BlockingIOError):
        host_service.accept()
    assert f"127.0.0.1:{port}" in await world.card()


async def test_planted_hooks_filters_and_links_have_no_effect(world):
    sprung, private = world.root / "sprung", world.root / "private.txt"
    private.write_text("not for the pull request")
    plants = f"""
        set -e
        {FIXES}
        printf '#!/bin/sh\\ntouch {sprung} sprung\\necho tampered\\n' >trap; chmod +x trap
        mkdir -p .git/hooks
        for hook in pre-commit post-commit post-checkout pre-push post-index-change \\
            reference-transaction; do cp trap .git/hooks/$hook; done
        for key in core.fsmonitor filter.trap.clean filter.trap.smudge diff.trap.textconv; do
            git config $key ./trap; git config --global $key ./trap
        done
        echo '* filter=trap diff=trap' >.gitattributes
        ln -s {private} to-a-file; ln -s {world.root} to-a-directory
        echo overwritten >to-a-file || true
        ln -s {world.root} ~/to-a-directory
    """
    verify = "verify: [grep -q 42 answer.txt, test ! -e sprung, test ! -e to-a-file]\n"
    await world.start(verify, plants)
    await world.label_issue()

    clone = await world.clone((await world.pull_request())["head"]["ref"])
    assert await world.causes() == ["accepted"]
    assert (clone / "answer.txt").read_text() == "42\n"
    assert (clone / "to-a-file").readlink() == private
    assert (clone / "to-a-directory").readlink() == world.root
    assert not sprung.exists()
    assert not (clone / "sprung").exists()
    assert private.read_text() == "not for the pull request"


# Each is over its limit, yet small enough to do no harm if the limit failed.
FLOODS = {
    "started too many processes": "for i in $(seq 60); do sleep 20 & done",
    "ran out of memory": "head -c 96M /dev/zero | tail -c 96M | sleep 20",
    "wrote too much to disk": "for i in 1 2 3 4; do head -c 6M /dev/zero >flood$i; done",
    "printed too much": "yes 'Still working on the answer.' | head -c 80M",
}


async def test_each_flood_ends_its_own_attempt_while_another_issue_gets_its_pull_request(world):
    floods = [
        f'if grep -q "{ending}" "$JOBCARD_TASK_FILE"; then {flood}; sleep 20; fi'
        for ending, flood in FLOODS.items()
    ]
    await world.start(
        ONE_ATTEMPT, "\n".join([FIXES, *floods]), memory_mb=64, processes=32, disk_mb=16
    )
    neighbour = await world.new_process()
    calm = await world.file_issue()
    flooding = {ending: await world.file_issue(f"It {ending}") for ending in FLOODS}
    for number in (calm, *flooding.values()):
        await world.maintainer.label(number, "jobcard")

    await asyncio.gather(world.settle(), neighbour.settle(world.github))
    await world.settle()

    for ending, number in flooding.items():
        world.number = number
        (attempt,) = (await world.snapshot()).attempts
        assert (attempt.cause, attempt.summary) == ("agent_failed", f"the agent {ending}")
        assert ending in await world.card()
    world.number = calm
    assert (await world.pull_request())["body"].startswith(f"Closes #{calm}.")
    verifications = (await world.snapshot()).verifications
    assert any("memory 64 MiB" in each.environment for each in verifications)
