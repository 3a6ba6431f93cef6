import json
import re
import subprocess
import sys

import pytest

from lab.install import create_repository
from tests.support.processes import jobcard


async def test_the_demo_ends_in_one_pull_request_and_leaves_the_operators_ledger_alone(tmp_path):
    code, output, story = await jobcard("demo", "--json", JOBCARD_DATA_DIR=tmp_path / "data")

    result = json.loads(output)
    assert (code, result["pull_requests"], result["attempts"]) == (0, 1, 2)
    assert re.fullmatch(r"jobcard/1-[0-9a-f]{12}", result["branch"])
    assert story.count(" offers ") == 2
    assert f"signs it as {result['head_sha'][:7]}" in story
    assert "is still a draft" in story
    assert not (tmp_path / "data").exists()


async def test_the_demo_runs_on_a_copy_of_your_repository(tmp_path):
    source = create_repository(tmp_path, {".github/jobcard.yml": "verify: test -s task.txt"})
    agent = 'cp "$JOBCARD_TASK_FILE" task.txt'
    code, output, _ = await jobcard(
        "demo", "--repo", source, "--task", "Note this down", JOBCARD_AGENT_COMMAND=agent
    )

    assert code == 0
    assert "Ready for review" in output
    assert "“”" not in output
    assert "+# Note this down" in output
    assert not (source / "task.txt").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"JOBCARD_WEBHOOK_SECRET": ""}, "JOBCARD_WEBHOOK_SECRET is not set"),
        ({"JOBCARD_PRIVATE_KEY": "hunter2"}, "JOBCARD_PRIVATE_KEY is not the App's key"),
        (
            {"JOBCARD_LEASE_SECONDS": "soon"},
            "JOBCARD_LEASE_SECONDS: Input should be a valid number",
        ),
        ({"JOBCARD_PUBLIC_URL": "jobcard.example.com"}, "JOBCARD_PUBLIC_URL: it must be"),
        ({"DATABASE_URL": "mysql://a:hunter2@127.0.0.1/b"}, "DATABASE_URL names mysql"),
    ],
)
async def test_serve_refuses_to_start_and_names_the_setting(tmp_path, app_key, change, message):
    settings = {
        "JOBCARD_APP_ID": 1,
        "JOBCARD_PRIVATE_KEY": app_key.replace("\n", "\\n"),
        "JOBCARD_WEBHOOK_SECRET": "secret",
        "JOBCARD_GITHUB_API_URL": "http://127.0.0.1:1",
        "JOBCARD_DATA_DIR": tmp_path,
    }
    code, _, errors = await jobcard("serve", "--role", "web", **{**settings, **change})

    assert code == 1
    assert errors.startswith(f"jobcard: {message}")
    assert "hunter2" not in errors


async def test_a_new_ledger_is_private_and_lists_no_work(tmp_path):
    assert (await jobcard("migrate", JOBCARD_DATA_DIR=tmp_path))[0] == 0

    assert (tmp_path / "ledger.db").stat().st_mode & 0o077 == 0
    assert await jobcard("status", "--json", JOBCARD_DATA_DIR=tmp_path) == (0, "[]\n", "")


async def test_config_check_says_where_the_mistake_is(tmp_path):
    file = tmp_path / "jobcard.yml"
    file.write_text("verify: make test\n")
    assert (await jobcard("config", "check", file))[0] == 0

    file.write_text("verify: make test\naproval: never\n")
    code, _, errors = await jobcard("config", "check", file)
    assert code == 1
    assert "line 2: unknown key 'aproval'; did you mean 'approval'?" in errors
    (problem,) = json.loads((await jobcard("config", "check", file, "--json"))[1])["problems"]
    assert problem in errors


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bot.cli", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}

    assert "bot.cli.main" in imported
    heavy = {"asyncio", "aiohttp", "cryptography", "pydantic", "rich", "sqlalchemy", "structlog"}
    assert imported & {*heavy, "yaml", "jinja2", "adapters", "lab", "bot.domain"} == set()
