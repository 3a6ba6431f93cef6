"""Every stage in real `jobcard serve` processes, which are killed between stages."""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from signal import SIGKILL

import pytest

from bot.domain.invariants import violations
from bot.domain.records import IssueKey
from bot.ledger import dossiers, snapshots
from bot.ledger.database import Ledger
from lab.github import StandIn
from lab.install import REPOSITORY, app_settings, create_repository
from lab.model import ScriptedModel
from lab.people import Person
from tests.stages.scripts import (
    NEW_TEST,
    OLD_TEST,
    REPRODUCES,
    TESTED,
    agent,
    backports,
    cards_on,
    files_of,
    if_told,
    propose,
    reviews,
    triages,
)
from tests.support.processes import eventually, free_port, started
from tests.support.world import FIXES

CONFIG = TESTED + (
    "reporter_confirms: true\n"
    "triage: {labels: bug}\n"
    "pipelines: {jobcard: [triage, reproduce, fix, review]}\n"
)


def calls_the_model(words, then):
    """So that the model's own record counts the agent's runs."""
    message = {"role": "user", "content": words}
    body = json.dumps({"model": "claude-haiku-4-5", "max_tokens": 50, "messages": [message]})
    return f"""python3 - <<'END' || exit 1
import os, urllib.request as r
headers = {{"x-api-key": os.environ["ANTHROPIC_API_KEY"], "content-type": "application/json"}}
r.urlopen(r.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", b'{body}', headers))
END
{then}"""


AGENT = agent(
    triage=calls_the_model("triage", triages(labels=["bug"])),
    reproduce=calls_the_model("reproduce", REPRODUCES),
    fix=if_told(
        "# Backport",
        calls_the_model("conflict", "echo '42, in the old style' > answer.txt"),
        calls_the_model("fix", FIXES),
    ),
    review=calls_the_model("review", reviews()),
)


class HaltingModel(ScriptedModel):
    """Each call waits in `calls` until its event is set."""

    def __init__(self):
        super().__init__()
        self.calls = asyncio.Queue()

    async def _serve(self, wire, request):
        self.calls.put_nowait(go_on := asyncio.Event())
        await go_on.wait()
        return await super()._serve(wire, request)

    @property
    def runs(self):
        return [each.body["messages"][0]["content"] for each in self.requests]


class Factory:
    def __init__(self, github, model, ledger, settings):
        self.github, self.model, self.ledger, self.settings = github, model, ledger, settings
        self.maintainer, self.outsider = (Person.at(github, n) for n in ("maintainer", "outsider"))

    async def card_says(self, words, number, subject=""):
        async def look():
            card = (await cards_on(self.maintainer, number)).get(subject, "")
            return words in card and card

        return await self.github.until(look)

    @asynccontextmanager
    async def killed_after_one_run(self, number, kind="fix"):
        """It dies with the run's result in the ledger, before it has acted on that."""
        key = IssueKey(self.github.repository(REPOSITORY).id, number, kind)

        async def has_finished():
            async with self.ledger.transaction() as tx:
                last = (await snapshots.load(tx, key)).attempts[-1]
            assert last.state.is_live or last.state == "success", last
            return not last.state.is_live

        async with started("ready", "serve", exit_code=-SIGKILL, **self.settings) as process:
            yield
            go_on = await self.model.calls.get()
            look = self.github.faults.hold("GET", f"*/{number}/timeline", "before", times=None)
            go_on.set()
            await eventually(has_finished)
            await look.arrived.wait()
            process.kill()
            await process.wait()
        self.github.faults.clear()


@pytest.fixture
async def factory(tmp_path, app_key):
    files = {"answer.txt": "41\n", ".github/jobcard.yml": CONFIG, **OLD_TEST}
    ledger, port = Ledger(tmp_path / "ledger.db"), free_port()
    standin = StandIn(tmp_path / "github", private_key_pem=app_key)
    async with standin.listening() as github, HaltingModel() as model:
        await github.add_repository(REPOSITORY, create_repository(tmp_path / "source", files))
        github.webhook_url = f"http://127.0.0.1:{port}/webhook"
        settings = {
            **app_settings(github, tmp_path / "app.pem"),
            "PORT": port,
            "JOBCARD_DATA_DIR": tmp_path,
            "JOBCARD_AGENT": "command",
            "JOBCARD_AGENT_COMMAND": AGENT,
            "JOBCARD_MODEL_URL": model.url,
            "JOBCARD_MODEL_KEY": model.key,
            "JOBCARD_LEASE_SECONDS": 5,
            "JOBCARD_LAG_SECONDS": 1,
        }
        yield Factory(github, model, ledger, settings)
    async with ledger.transaction() as tx:
        found = [each for dossier in await dossiers.load_all(tx) for each in violations(dossier)]
    await ledger.close()
    assert found == []


@pytest.mark.timeout(400)
async def test_an_issue_goes_through_every_stage_and_kills_repeat_none(factory):
    maintainer, outsider, model = factory.maintainer, factory.outsider, factory.model
    for target in ("1.x", "2.x"):
        await maintainer.create_branch(target)
    await maintainer.commit_file("answer.txt", "41, in the old style\n", branch="1.x")
    issue = await outsider.open_issue("The answer is wrong", "It should be 42.")
    await maintainer.label(issue, "jobcard")

    pipeline = ["triage", "reproduce", "fix", "review"]
    for count in range(1, 5):
        async with factory.killed_after_one_run(issue):
            pass
        assert model.runs == pipeline[:count]

    fix = issue + 1
    async with factory.killed_after_one_run(fix, "backport:1.x"):
        card = await factory.card_says("Waiting for approval", issue)
        await maintainer.comment(issue, re.search(r"/jobcard approve \w+", card)[0])
        card = await factory.card_says("Waiting for the reporter", issue)
        assert (await maintainer.pull_request(fix))["draft"]
        await outsider.comment(issue, re.search(r"/jobcard confirm \w+", card)[0])
        await factory.card_says("Ready for review", issue)
        assert not (await maintainer.pull_request(fix))["draft"]
        await maintainer.merge(fix, "squash")
        await maintainer.label(fix, "jobcard:backport:2.x")
        await factory.card_says("Merged", issue)
        await factory.card_says("Ready for review", fix, "Backport to `2.x`")
        await maintainer.comment(fix, "/jobcard backport 1.x")

    async with started("ready", "serve", **factory.settings):
        theirs, _ = await propose(outsider, ("notes.txt", "A note.\n"))
        await maintainer.label(theirs, "jobcard:review")
        (await model.calls.get()).set()
        await factory.card_says("Done", theirs, "Review")
        await factory.card_says("Ready for review", fix, "Backport to `1.x`")

    assert model.runs == [*pipeline, "conflict", "review"]
    assert "bug" in [each["name"] for each in (await maintainer.issue(issue))["labels"]]
    body = (await maintainer.pull_request(fix))["body"]
    assert "**Risk: low**" in body
    assert "failed on the base" in body
    found = await backports(maintainer)
    for target, answer in (("1.x", b"42, in the old style\n"), ("2.x", b"42\n")):
        assert await files_of(maintainer, found[target]) == ["answer.txt", NEW_TEST]
        assert await maintainer.read_file("answer.txt", found[target]["head"]["sha"]) == answer
    assert [each["state"] for each in await maintainer.reviews(theirs)] == ["COMMENTED"]
    assert len(await maintainer.pull_requests()) == 4
