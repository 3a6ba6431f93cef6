import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from adapters.github.host import GitHub
from adapters.github.labels import GitHubLabels
from adapters.github.transport import HttpTransport
from bot.domain.config import BrokenConfig, Config
from bot.ledger import repositories
from bot.services.welcome import Welcome
from lab.github import StandIn
from lab.install import REPOSITORY
from lab.people import Person
from tests.support.conformance import assert_conforms

LABELS = sorted(Config().labels)


@pytest.fixture
async def github(tmp_path, clock, app_key):
    async with StandIn(tmp_path, clock=clock, private_key_pem=app_key).listening() as github:
        github.add_memory_repository(REPOSITORY, {"README": ""})
        yield github
    assert_conforms(github.exchanges)


@pytest.fixture
async def new_process(github, clock, app_key):
    """Returns what one sweep does about labels."""
    transport, key = HttpTransport(), load_pem_private_key(app_key.encode(), None)
    host = GitHub(github.api_url, str(github.app.id), key, transport, clock, clock.sleep)

    def start(ledger):
        welcome = Welcome(ledger, GitHubLabels(host))

        async def sweep(config=None):
            installed = await host.installed()
            async with ledger.transaction() as tx:
                await repositories.remember(tx, installed)
            for each in installed:
                await welcome.offer(each, config or Config())

        return sweep

    yield start
    await transport.close()


def creations(github):
    sent = [each for each in github.exchanges if each.actor == "jobcard[bot]"]
    return sum(each.method == "POST" and each.path.endswith("/labels") for each in sent)


async def test_labels_are_made_once_and_a_deleted_one_stays_deleted(
    github, new_process, open_ledger
):
    maintainer, ledger = Person.at(github, "maintainer"), await open_ledger()
    sweep = new_process(ledger)
    await sweep(BrokenConfig("line 1: unknown key"))
    github.faults.fail("POST", "*/labels", skip=len(LABELS) - 1)
    await sweep()
    assert "jobcard" not in await maintainer.labels()

    await sweep()
    assert await maintainer.labels() == LABELS

    for name in set(LABELS) - {"jobcard"}:
        del github.repository(REPOSITORY).labels[name]
    await new_process(await open_ledger())()
    assert await maintainer.labels() == ["jobcard"], "A lost ledger restored a label."

    github.repository(REPOSITORY).labels.clear()
    await new_process(ledger)()
    assert await maintainer.labels() == []


async def test_a_label_that_exists_is_left_alone(github, new_process, open_ledger):
    maintainer = Person.at(github, "maintainer")
    theirs = await maintainer.create_label("Robot")
    await new_process(await open_ledger())(Config(label="robot"))

    assert theirs in await maintainer.every("labels")
    assert creations(github) == len(LABELS) - 1


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
async def test_more_labels_than_fit_in_a_minute_are_made_in_turns(
    github, new_process, open_ledger, clock
):
    config = Config(pipelines={f"jobcard:{number}": ["fix"] for number in range(25)})
    sweep = new_process(await open_ledger())
    await sweep(config)
    assert creations(github) == 20

    clock.now += 61
    await sweep(config)
    assert creations(github) == len(config.labels)


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
async def test_many_repositories_leave_most_of_githubs_limits_to_real_work(
    github, new_process, open_ledger, clock
):
    count = 160 // len(LABELS) + 1
    for number in range(1, count):
        github.add_memory_repository(f"demo/project-{number}", {"README": ""})
    sweep = new_process(await open_ledger())

    async def created_after(*waits):
        for seconds in waits:
            clock.now += seconds
            await sweep()
        return creations(github)

    assert 15 < await created_after(0, 30) <= 20
    assert 140 < await created_after(*[61] * 10) <= 150
    assert await created_after(3600) == count * len(LABELS)
