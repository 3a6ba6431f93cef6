"""The stand-in and a scripted model in this process, for `jobcard serve` in another."""

from contextlib import asynccontextmanager
from dataclasses import dataclass

from bot.domain.records import IssueKey
from bot.ledger import snapshots, works
from bot.ledger.database import Ledger
from lab.github import StandIn
from lab.install import REPOSITORY, app_settings, create_repository
from lab.model import ScriptedModel
from lab.people import Person
from tests.agents.programs import agent_environment
from tests.support.processes import eventually, free_port, started


@dataclass
class Served:
    settings: dict
    maintainer: Person
    ledger: Ledger
    key: IssueKey

    async def until(self, *states):
        async def look():
            async with self.ledger.transaction() as tx:
                work = await works.latest(tx, self.key)
                return work and work.state in states and await snapshots.load(tx, self.key)

        return await eventually(look)


@asynccontextmanager
async def labelled_issue(root, app_key, config, preset, model):
    files = {"answer.txt": "41\n", ".github/jobcard.yml": config}
    ledger, port = Ledger(root / "ledger.db"), free_port()
    async with StandIn(root / "github", private_key_pem=app_key).listening() as github:
        repository = await github.add_repository(REPOSITORY, create_repository(root / "src", files))
        maintainer = Person(github.api_url, "maintainer")
        number = await maintainer.open_issue("The answer should be 42", "", ["jobcard"])
        github.webhook_url = f"http://127.0.0.1:{port}/webhook"
        settings = {
            **app_settings(github, root / "app.pem"),
            **agent_environment(preset),
            "PORT": port,
            "JOBCARD_DATA_DIR": root,
            "JOBCARD_MODEL_URL": model.url,
            "JOBCARD_MODEL_KEY": model.key,
        }
        try:
            yield Served(settings, maintainer, ledger, IssueKey(repository.id, number))
        finally:
            await ledger.close()


async def take_an_issue_to_a_pull_request(root, app_key, preset):
    config = "verify: grep -q 42 answer.txt\nchecks: {required: []}\n"
    async with (
        ScriptedModel(["echo 42 > answer.txt"]) as model,
        labelled_issue(root, app_key, config, preset, model) as served,
        started("ready", "serve", **served.settings),
    ):
        snapshot = await served.until("waiting", "blocked", "failed")
        assert [attempt.cause for attempt in snapshot.attempts] == ["accepted"]
        (pull_request,) = await served.maintainer.pull_requests()
        assert (
            await served.maintainer.read_file("answer.txt", pull_request["head"]["sha"]) == b"42\n"
        )
        assert len(await served.maintainer.every("pulls/2/files")) == 1
    assert snapshot.spent.tokens == model.served.tokens > 0
    assert snapshot.spent.micro_usd > 0
