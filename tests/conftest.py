"""Fixtures for every test that needs a ledger: each such test runs on both databases."""

import asyncio

import pytest

from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from lab.github import generate_private_key
from lab.postgres import Cluster
from lab.stepped import VirtualClock


@pytest.fixture(scope="session")
def app_key():
    return generate_private_key()


@pytest.fixture(scope="session")
def postgres():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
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
