"""Fixtures for every test that needs a ledger, on SQLite and on PostgreSQL."""

import asyncio
import zlib

import pytest

from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from lab.github import generate_private_key
from lab.postgres import Cluster
from lab.stepped import VirtualClock

DATABASES = ["sqlite", "postgresql"]
# These are about the ledger itself.
ON_BOTH = ("test_recovery", "test_budgets", "test_backups")


def pytest_addoption(parser):
    parser.addoption("--both-databases", action="store_true", help="run every story twice")


def pytest_collection_modifyitems(config, items):
    """To save time, the stories are shared out between the databases, each always to the same."""
    if config.getoption("--both-databases") or config.getoption("keyword"):
        return
    items[:] = [item for item in items if not _is_the_other_databases(item)]


def _is_the_other_databases(item):
    if "world" not in item.fixturenames or item.path.stem in ON_BOTH:
        return False
    database = item.callspec.params["new_database"]
    return database != DATABASES[zlib.crc32(item.nodeid.replace(database, "").encode()) % 2]


@pytest.fixture(scope="session")
def app_key():
    return generate_private_key()


@pytest.fixture(scope="session")
def postgres():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(params=DATABASES)
def new_database(request, tmp_path):
    """Makes an empty database of the kind under test, and returns its URL."""
    made = []
    cluster = request.getfixturevalue("postgres") if request.param == "postgresql" else None

    def make():
        made.append(
            cluster.create_database() if cluster else f"sqlite:///{tmp_path}/{len(made)}.db"
        )
        return made[-1]

    make.urls = made
    yield make
    for url in made if cluster else ():
        cluster.drop_database(url)


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
async def open_ledger(new_database, clock):
    opened = []

    async def open_(url=None):
        opened.append(Ledger(url or new_database(), clock))
        await migrate(opened[-1])
        return opened[-1]

    yield open_
    await asyncio.gather(*(ledger.close() for ledger in opened))
