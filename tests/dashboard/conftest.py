"""Two private repositories with a maintainer each, and a dashboard on their ledger."""

from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from bot.domain.records import Installed
from bot.ledger import repositories
from lab.github import StandIn
from tests.support.boards import Browser, dashboard
from tests.support.conformance import assert_conforms


@pytest.fixture
async def site(tmp_path, clock, app_key, open_ledger):
    github, ledger = StandIn(tmp_path, clock=clock, private_key_pem=app_key), await open_ledger()
    files = {"README": "Hello\n"}
    ours = github.add_memory_repository("demo/project", files, private=True)
    theirs = github.add_memory_repository("demo/secret", files, True, maintainer="neighbour")
    names = {ours.id: "demo/project", theirs.id: "demo/secret"}
    async with ledger.transaction() as tx:
        await repositories.remember(tx, [Installed(id_, 1, name) for id_, name in names.items()])
    async with github.listening(), AsyncExitStack() as stack:
        server = await stack.enter_async_context(dashboard(ledger, github))

        async def browser(login=None):
            made = await stack.enter_async_context(Browser(server))
            if login:
                is_operator = login == "operator"
                await (made.sign_in_as_operator() if is_operator else made.sign_in(github, login))
            return made

        yield SimpleNamespace(
            github=github,
            ledger=ledger,
            server=server,
            browser=browser,
            ours=ours.id,
            theirs=theirs.id,
        )
    assert_conforms(github.exchanges)
