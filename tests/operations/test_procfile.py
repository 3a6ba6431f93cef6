import asyncio
import json
import os
import sys
from pathlib import Path

import aiohttp

from bot.domain.hints import Delivery
from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from bot.services.intake import Intake
from lab.github import StandIn
from lab.install import REPOSITORY, app_settings, create_repository
from lab.people import Person
from tests.operations.test_metrics import TOKEN, samples
from tests.support.processes import environment, eventually, free_port, printed, watched

ROOT = Path(__file__).parents[2]
NEXT_SECRET = "the-next-webhook-secret"
STOPPED_BY_SIGTERM = 143


async def test_the_procfile_does_the_job_while_the_webhook_secret_changes(tmp_path, app_key):
    files = {"answer.txt": "41\n", ".github/jobcard.yml": "verify: grep -q 42 answer.txt"}
    async with StandIn(tmp_path / "github", private_key_pem=app_key).listening() as github:
        await github.add_repository(REPOSITORY, create_repository(tmp_path / "source", files))
        maintainer, port = Person(github.api_url, "maintainer"), free_port()
        settings = environment(
            **app_settings(github, tmp_path / "app.pem"),
            PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            PYTHONPATH=ROOT,
            PORT=port,
            JOBCARD_HOST="127.0.0.1",
            JOBCARD_DATA_DIR=tmp_path,
            JOBCARD_AGENT_COMMAND="echo 42 > answer.txt",
            JOBCARD_NEXT_WEBHOOK_SECRET=NEXT_SECRET,
            JOBCARD_OPERATOR_TOKEN=TOKEN,
        )
        ledger = Ledger(tmp_path / "ledger.db", clock=lambda: 0)
        await migrate(ledger)
        assert await Intake(ledger).accept(ancient := Delivery("from 1970", "ping", None))
        honcho = await asyncio.create_subprocess_exec(
            *("honcho", "start", "--env", os.devnull, "--no-colour"),
            cwd=ROOT,
            env=settings,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        async with watched(honcho, '"role": "web"', STOPPED_BY_SIGTERM):
            github.webhook_url = f"http://127.0.0.1:{port}/webhook"
            number = await maintainer.open_issue("The answer should be 42")
            await github.flush()
            github.app.webhook_secret = NEXT_SECRET
            await maintainer.label(number, "jobcard")
            await eventually(maintainer.pull_requests)
            await printed(honcho, "pull_request: ")
            await github.flush()
            assert {each.status for each in github.deliveries if each.status is not None} == {202}
            github.app.webhook_secret = "neither of the two"
            assert await github.redeliver(github.deliveries[-1]) == 401
            bearer = {"Authorization": f"Bearer {TOKEN}"}
            async with aiohttp.request(
                "GET", f"http://127.0.0.1:{port}/metrics", headers=bearer
            ) as reply:
                seen = samples(await reply.text())

    assert await Intake(ledger).accept(ancient), "retention has forgotten it"
    await ledger.close()
    assert seen["signatures_total current"] == 1
    assert min(seen["signatures_total next"], seen["deliveries_total unsigned"]) >= 1
    assert seen["attempts_total accepted success"] == 1
    assert 0 < seen["github_quota_remaining core"] < 5_000
    assert all(f"{name}.1 stopped (rc=0)" in honcho.output for name in ("web", "worker"))

    shown = [line.split(" | ", 1) for line in honcho.output.splitlines()]
    lines = [json.loads(line) for source, line in shown if "system" not in source]
    last = {line["event"]: line for line in lines}
    on_issue = {"repository", "repository_id", "issue"}
    assert any(line.keys() >= {"delivery_id", *on_issue} for line in lines)
    assert last["attempt success"].keys() >= {"work_id", "attempt_id", "epoch", *on_issue}
    assert last["effect committed"].keys() >= {"work_id", "effect_id", *on_issue}
    assert not any(secret in honcho.output for secret in (TOKEN, NEXT_SECRET, "ghs_", "PRIVATE"))
