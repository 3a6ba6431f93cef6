import json
import os
import sqlite3
import time
from contextlib import closing

import pytest

from adapters.gateway.provider import Provider
from adapters.model_check import check_model
from bot.cli.app_manifest import read_manifest
from bot.cli.doctor import checks
from bot.cli.doctor.remedies import namespace_remedy
from bot.cli.settings import LedgerSettings
from bot.cli.storage import open_ledger
from lab.github import StandIn, generate_private_key
from lab.install import REPOSITORY, app_settings, create_repository
from lab.model import ScriptedModel
from lab.people import Person
from tests.agents.programs import agent_environment
from tests.support.conformance import assert_conforms
from tests.support.processes import environment, free_port, jobcard, started

NEEDS = read_manifest()
CHECKS = (
    *("credentials", "permissions", "installations", "events", "webhook", "clock"),
    *("database", "migrations", "git", "sandbox", "agent", "model"),
)


@pytest.fixture
def examined(tmp_path, app_key, monkeypatch):
    """Runs the checks on a stand-in. Returns the findings by name, and those that are not ok."""

    async def examine(*, github=None, prepare=None, **changes):
        as_needed = {"permissions": NEEDS["default_permissions"], "events": NEEDS["default_events"]}
        stand_in = StandIn(tmp_path, private_key_pem=app_key, **as_needed | (github or {}))
        async with stand_in.listening():
            await (prepare or install)(stand_in)
            settings = {
                **app_settings(stand_in, tmp_path / "app.pem"),
                "JOBCARD_DATA_DIR": tmp_path / "data",
                "JOBCARD_AGENT_COMMAND": "true",
            }
            monkeypatch.setattr(os, "environ", environment(**settings | changes))
            findings = {each.name: each for each in await checks.examine()}
        assert_conforms(stand_in.exchanges)
        assert {each.method for each in stand_in.exchanges if each.actor != "maintainer"} <= {"GET"}
        assert all(f.remedy for f in findings.values() if f.status in ("failed", "warning"))
        return findings, {name: f.status for name, f in findings.items() if f.status != "ok"}

    return examine


async def install(github):
    github.add_memory_repository(REPOSITORY, {"README": ""})


async def test_all_is_well_against_the_sim_and_a_fault_makes_it_exit_1(tmp_path):
    source, file = create_repository(tmp_path / "source", {"README": ""}), tmp_path / "sim.env"
    async with started("is at", "sim", "--repo", source, "--env-file", file):
        settings = dict(line.split("=", 1) for line in file.read_text().splitlines())
        settings |= {"JOBCARD_DATA_DIR": tmp_path / "data", "JOBCARD_AGENT": "command"}
        code, output, _ = await jobcard("doctor", "--json", **settings, JOBCARD_AGENT_COMMAND=":")
        report = json.loads(output)
        assert [(each["name"], each["status"]) for each in report["checks"]] == [
            (name, "ok") for name in CHECKS
        ]
        assert (code, report["ok"]) == (0, True)

        code, output, errors = await jobcard("doctor", **settings, JOBCARD_AGENT_COMMAND="if then")
        assert (code, errors) == (1, "jobcard: to mend: agent\n")
        assert "To mend: Mend JOBCARD_AGENT_COMMAND" in output


async def test_it_finds_every_fault_at_once(examined, tmp_path):
    async def with_a_dead_webhook(github):
        await install(github)
        github.webhook_url = f"http://127.0.0.1:{free_port()}/webhook"
        await Person.at(github, "maintainer").open_issue("Hello", "")
        await github.flush()

    async with open_ledger(LedgerSettings(data_dir=tmp_path / "data")):
        pass
    with closing(sqlite3.connect(tmp_path / "data/ledger.db")) as ledger, ledger:
        ledger.execute("UPDATE alembic_version SET version_num = '9999'")
    github = {
        "permissions": NEEDS["default_permissions"] | {"contents": "read"},
        "events": ["issues"],
        "clock": lambda: time.time() - 3600,
    }
    findings, amiss = await examined(
        github=github,
        prepare=with_a_dead_webhook,
        JOBCARD_TOOLCHAINS=tmp_path / "nowhere",
        JOBCARD_ATTESTATION_KEY_FILE=tmp_path / "nowhere",
        JOBCARD_AGENT="codex",
        JOBCARD_AGENT_PROGRAM=tmp_path / "codex",
        JOBCARD_MODEL_KEY="unused",
        JOBCARD_MODEL_URL=f"http://127.0.0.1:{free_port()}",
    )

    failures = ("permissions", "events", "attestations", "clock", "migrations", "sandbox", "agent")
    assert amiss == {**dict.fromkeys(failures, "failed"), "webhook": "warning", "model": "skipped"}
    assert findings["permissions"].detail == "The App lacks contents: write."
    assert findings["permissions"].remedy.count("/settings/apps/jobcard/permissions") == 1
    assert "issue_comment" in findings["events"].detail
    assert "ahead of GitHub's" in findings["clock"].detail
    assert "newer Jobcard" in findings["migrations"].detail
    assert "toolchain" in findings["sandbox"].remedy


async def test_another_apps_key_and_a_database_that_is_down(examined, tmp_path):
    (tmp_path / "other.pem").write_text(generate_private_key())
    findings, amiss = await examined(
        JOBCARD_PRIVATE_KEY_FILE=tmp_path / "other.pem",
        DATABASE_URL=f"postgresql://a:hunter2@127.0.0.1:{free_port()}/b",
    )

    assert [name for name in amiss if amiss[name] == "failed"] == ["credentials", "database"]
    assert "hunter2" not in str(findings)


async def test_an_installation_that_is_suspended(examined):
    async def suspended(github):
        await install(github)
        github.acts.suspend_installation(REPOSITORY)

    findings, amiss = await examined(prepare=suspended, github={"events": []})

    assert amiss == {"installations": "failed"}
    assert findings["installations"].detail == "On demo it is suspended."
    assert "polling alone" in findings["events"].detail


async def test_the_real_agent_starts_and_its_model_is_asked_for_one_token(examined):
    async with ScriptedModel() as model:
        findings, amiss = await examined(
            **agent_environment("claude-code") | {"JOBCARD_MODEL": ""},
            JOBCARD_MODEL_URL=model.url,
            JOBCARD_MODEL_KEY=model.key,
        )

    assert amiss == {}
    [usage] = model.usages
    assert (usage.output_tokens, usage.tokens < 50) == (1, True)
    assert model.requests[-1].body["model"].startswith("claude-")
    assert model.requests[-1].body["model"] in findings["agent"].detail


async def test_a_program_that_cannot_run_in_the_sandbox(examined, tmp_path):
    shim = tmp_path / "claude"
    shim.write_text('#!/bin/sh\nexec /opt/versions/claude "$@"\n')
    shim.chmod(0o755)
    async with ScriptedModel() as model:
        findings, amiss = await examined(
            JOBCARD_AGENT="claude-code",
            JOBCARD_AGENT_PROGRAM=shim,
            JOBCARD_MODEL_URL=model.url,
            JOBCARD_MODEL_KEY=model.key,
        )

    assert amiss == {"agent": "failed", "model": "skipped"}
    assert "not found" in findings["agent"].detail
    assert "shim" in findings["agent"].remedy


@pytest.mark.parametrize("protocol", ["anthropic", "openai", "gemini"])
async def test_the_model_check_tells_the_faults_apart(protocol):
    async with ScriptedModel() as model:

        async def remedy(url=model.url, key=model.key, outage=None):
            model.outage_status = outage
            return (await check_model("model", Provider(url, key, [protocol]), "a-model")).remedy

        assert await remedy() is None
        assert "JOBCARD_MODEL_KEY" in await remedy(key="wrong")
        assert "JOBCARD_MODEL_URL" in await remedy(url=f"{model.url}/wrong")
        assert "Try again later" in await remedy(outage=529)
        assert "credit" in await remedy(outage=402)
        assert "model's name" in await remedy(outage=404)
    assert "HTTPS_PROXY" in await remedy()
    assert len(model.usages) == 1


async def test_the_model_check_goes_the_way_that_the_gateway_does(monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login made-up password made-up\n")
    async with ScriptedModel() as model, ScriptedModel() as proxy:
        variables = environment(NETRC=tmp_path / "netrc", http_proxy=proxy.url)
        monkeypatch.setattr(os, "environ", variables)
        for protocol in ("anthropic", "openai"):
            provider = Provider(model.url, model.key, [protocol])
            assert (await check_model("model", provider, "a-model")).status == "ok"

    assert (len(model.requests), proxy.requests) == (2, [])
    assert "authorization" not in model.requests[0].headers


async def test_a_placeholder_key_does_not_garble_the_providers_words():
    async with ScriptedModel() as model:
        finding = await check_model("model", Provider(model.url, "x", ["anthropic"]), "a-model")

    assert finding.detail.endswith("invalid x-api-key")


@pytest.mark.parametrize(
    ("setting", "value", "words"),
    [
        ("user/max_user_namespaces", 0, "echo user.max_user_namespaces=15000"),
        ("kernel/unprivileged_userns_clone", 0, "echo kernel.unprivileged_userns_clone=1"),
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "apparmor_parser"),
    ],
)
def test_the_remedy_names_what_restricts_user_namespaces(tmp_path, setting, value, words):
    (tmp_path / setting).parent.mkdir()
    (tmp_path / setting).write_text(f"{1 - value}\n")
    assert namespace_remedy(tmp_path) is None

    (tmp_path / setting).write_text(f"{value}\n")
    assert words in namespace_remedy(tmp_path)


def test_the_databases_clock_counts_too():
    assert checks.clock(0, 30).status == "ok"
    assert checks.clock(0, -90).detail == "The database's clock is 90 s behind GitHub's."
