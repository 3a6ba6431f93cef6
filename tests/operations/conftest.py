import asyncio
from functools import partial

import pytest
from structlog.testing import capture_logs
from typer.testing import CliRunner

from bot.cli import storage
from bot.cli.main import app
from bot.ledger.database import Ledger
from tests.stories.conftest import is_enterprise, world  # noqa: F401


@pytest.fixture
def command(monkeypatch, tmp_path, clock):
    """Runs `jobcard` in a thread, on the story's clock, which is far cheaper than a process."""
    monkeypatch.setattr(storage, "Ledger", partial(Ledger, clock=clock))

    async def run(*arguments, database=None, **settings):
        environment = {"JOBCARD_DATA_DIR": str(tmp_path / "data"), "DATABASE_URL": database}
        result = await asyncio.to_thread(
            CliRunner().invoke,
            app,
            list(map(str, arguments)),
            env={**environment, **settings},
            catch_exceptions=False,
        )
        return result.exit_code, result.stdout, result.stderr

    # The story's own log would get into the command's output.
    with capture_logs():
        yield run
