import sqlite3
from contextlib import closing

from sqlalchemy import make_url, text
from typer.main import get_command

from bot.cli.main import app
from bot.ledger import schema
from bot.ledger.database import Ledger
from tests.support.processes import jobcard

ISSUE = "demo/project#1"
# These bring a ledger of their own or use none, but for doctor, which has a report of its own.
OTHERS = {"demo", "drill", "sim", "config", "init", "doctor"}
REFUSAL = "jobcard: the ledger has format 9999, from a newer Jobcard"


async def test_every_command_refuses_a_ledger_from_a_newer_release(command, tmp_path, app_key):
    await command("migrate")
    await command("backup", tmp_path / "old")
    ledger = tmp_path / "data" / "ledger.db"
    with closing(sqlite3.connect(ledger, isolation_level=None)) as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = ledger.read_bytes()
    arguments = {
        **{name: [] for name in ("status", "migrate", "pause", "resume")},
        "approve": [ISSUE, "abcdef0"],
        "attestation": ["show", ISSUE],
        "backup": [tmp_path / "new"],
        "restore": [tmp_path / "old"],
    }

    for name in get_command(app).commands.keys() - {*OTHERS, "serve"}:
        code, output, errors = await command(name, *arguments.get(name, [ISSUE]))
        assert (name, code, output, errors[: len(REFUSAL)]) == (name, 1, "", REFUSAL)
    code, _, errors = await jobcard(
        *("serve", "--role", "web"),
        JOBCARD_APP_ID=1,
        JOBCARD_PRIVATE_KEY=app_key,
        JOBCARD_WEBHOOK_SECRET="secret",
        JOBCARD_GITHUB_API_URL="http://127.0.0.1:1",
        JOBCARD_DATA_DIR=ledger.parent,
        PORT=0,
    )
    assert (code, errors[: len(REFUSAL)]) == (1, REFUSAL)
    assert ledger.read_bytes() == before


async def test_a_command_that_uses_a_ledger_neither_makes_nor_migrates_one(
    command, tmp_path, monkeypatch
):
    users = [("backup", tmp_path / "new"), ("pause",), ("logs", ISSUE), ("stop", ISSUE)]
    code, output, errors = await command("status", "--json")
    assert (code, output, f"no ledger in {tmp_path / 'data'};" in errors) == (0, "[]\n", True)
    for arguments in users:
        code, _, errors = await command(*arguments)
        assert (code, "there is no ledger in" in errors) == (1, True)
    assert list(tmp_path.iterdir()) == []

    await command("migrate")
    monkeypatch.setattr(schema, "_standing", lambda _: "older")
    for arguments in (*users, ("status",)):
        code, _, errors = await command(*arguments)
        assert (code, "with the release that wrote it" in errors) == (1, True)


async def test_a_database_user_without_the_right_to_make_tables_is_told_so(command, postgres):
    url = make_url(postgres.create_database())
    owner = Ledger(url.render_as_string(hide_password=False))
    async with owner.transaction() as tx:
        await tx.execute(text("REVOKE CREATE ON SCHEMA public FROM PUBLIC"))
        await tx.execute(text("CREATE ROLE guest LOGIN PASSWORD 'guest'"))
    await owner.close()

    guest = url.set(username="guest", password="guest").render_as_string(hide_password=False)
    code, _, errors = await command("migrate", database=guest)
    assert (code, "permission denied for schema public" in errors) == (1, True)
