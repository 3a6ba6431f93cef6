"""Every stand-in made here has all of its traffic checked against GitHub's descriptions."""

import pytest

from lab.github import StandIn
from lab.people import Person
from lab.stepped import VirtualClock
from tests.standin.support import FILES, REPO, Git
from tests.support.conformance import assert_conforms


def is_checkable(exchange):
    """The 409 of writing a file is described as one of two shapes, and every error fits both."""
    return (exchange.method, exchange.status) != ("PUT", 409) or "/contents/" not in exchange.path


@pytest.fixture
def clock():
    """Far from the wall clock, so that anything which reads the wall clock shows."""
    return VirtualClock(1_500_000_000.0)


@pytest.fixture
def make_github(tmp_path, clock, app_key):
    made = []

    def make(**options):
        made.append(StandIn(tmp_path / "github", clock=clock, private_key_pem=app_key, **options))
        return made[-1]

    yield make
    for github in made:
        assert_conforms(filter(is_checkable, github.exchanges), github.deliveries)


@pytest.fixture
def github(make_github):
    github = make_github()
    github.add_memory_repository(REPO, FILES)
    return github


@pytest.fixture
async def source(tmp_path):
    git = Git(tmp_path / "source")
    await git.run("init", "--initial-branch=main")
    await git.commit(FILES, "Start")
    return git


@pytest.fixture
async def served(make_github, source):
    """A stand-in on a port, with a repository on disk."""
    async with make_github().listening() as github:
        await github.add_repository(REPO, source.directory)
        yield github


@pytest.fixture
def maintainer(github):
    return Person.at(github, "maintainer")


@pytest.fixture
def triager(github):
    return Person.at(github, "triager")


@pytest.fixture
def outsider(github):
    return Person.at(github, "outsider")


@pytest.fixture
def ci(github):
    return Person.at(github, "ci")


@pytest.fixture
def bot(github):
    return Person.at(github, github.installation_token(REPO))
