"""The `command` agent in the sandbox, and the settings that choose an agent."""

import asyncio
import json
import shlex
import subprocess
from pathlib import Path

import pytest

from adapters.agents import stopping
from bot.domain.runs import Report
from bot.ports import InfrastructureError
from lab.model import ScriptedModel
from tests.adapters.agents.support import agent, assignment, real
from tests.adapters.gateway.support import HELLO, TokenMeter
from tests.adapters.sandbox_support import processes_with, sh

# Bash is the one HTTP client that every host has.
CALL_THE_MODEL = "bash -ec " + shlex.quote(rf"""
exec 3<>/dev/tcp/127.0.0.1/${{ANTHROPIC_BASE_URL##*:}}
printf "POST /v1/messages HTTP/1.0\r\nx-api-key: $ANTHROPIC_API_KEY\r\n" >&3
printf 'content-length: {len(json.dumps(HELLO))}\r\n\r\n{json.dumps(HELLO)}' >&3
grep -a '"type"' <&3""")


def calling(model, command):
    return agent(command=command, model_url=model.url, model_key=model.key)


async def test_a_command_reads_its_task_from_outside_the_checkout(work):
    command = 'wc -c <"$JOBCARD_TASK_FILE" >size; echo "Done$ANTHROPIC_API_KEY"'
    result, candidate = await work(agent(command=command), "é" * 150_000)
    assert (result.run.exit_code, result.report.summary, result.provider_failure) == (
        0,
        "Done",
        None,
    )
    assert [(change.path, change.added) for change in candidate.changes] == [("size", b"300000\n")]


async def test_a_commands_key_and_gateway_last_only_for_its_run(opened):
    async with ScriptedModel() as model, opened() as workspace:
        command = f"env | grep ^ANTHROPIC >~/settings; {CALL_THE_MODEL}"
        caller = agent(command=command, model_url=f"{model.url}/v1/", model_key=model.key)
        result = await caller.work(workspace, assignment())
        first = await sh(workspace, "cat ~/settings")
        later = await sh(workspace, f"set -a; . ~/settings; {CALL_THE_MODEL} || true")
        await caller.work(workspace, assignment())
        second = await sh(workspace, "cat ~/settings")
    assert "Done." in result.report.summary
    assert "refused" in later
    assert first != second
    assert model.key not in first


async def test_cancelling_the_work_cuts_off_the_model(aiohttp_raw_server, work):
    called, left = asyncio.Event(), asyncio.Event()

    async def hang(request):
        called.set()
        try:
            await asyncio.Event().wait()
        finally:
            left.set()

    url = str((await aiohttp_raw_server(hang)).make_url(""))
    caller = agent(command=CALL_THE_MODEL, model_url=url, model_key="made-up-key-of-ours")
    working = asyncio.create_task(work(caller))
    await called.wait()
    assert not processes_with("made-up-key-of-ours")
    working.cancel()
    await left.wait()
    with pytest.raises(asyncio.CancelledError):
        await working


@pytest.mark.parametrize(("status", "blamed"), [(503, True), (400, False), (None, False)])
async def test_the_provider_is_blamed_only_for_its_own_failures(status, blamed, work):
    async with ScriptedModel() as model:
        model.outage_status = status
        command = f"{CALL_THE_MODEL}; exit 1"
        result, _ = await work(calling(model, command))
    assert bool(result.provider_failure) == blamed


@pytest.mark.parametrize("is_asked_first", [True, False])
async def test_an_agent_that_retries_a_refused_call_for_ever_is_ended(
    is_asked_first, monkeypatch, work
):
    monkeypatch.setattr(stopping, "GRACE_SECONDS", 0.5)
    # The watcher is the sandbox's only other process.
    deafen = "" if is_asked_first else "kill -KILL -1; "
    command = f"{deafen}echo half >done; while true; do {CALL_THE_MODEL}; sleep 0.1; done"
    async with ScriptedModel() as model:
        result, candidate = await work(calling(model, command), meter=TokenMeter(max_calls=1))
    assert ("The budget is spent." in result.run.output) == is_asked_first
    assert (result.provider_failure, len(model.requests)) == (None, 1)
    assert candidate


async def test_a_broken_meter_is_jobcards_failure(work):
    class Broken(TokenMeter):
        async def reserve(self, call):
            raise OSError("The ledger is down.")

    async with ScriptedModel() as model:
        with pytest.raises(InfrastructureError, match="ledger is down"):
            await work(calling(model, CALL_THE_MODEL), meter=Broken())
    assert not model.requests


async def test_a_command_learns_of_all_three_protocols_and_of_its_hosts(work):
    async with ScriptedModel() as model:
        result, _ = await work(calling(model, "env"), hosts=["example.invalid"])
    for name in ("ANTHROPIC", "OPENAI", "GEMINI"):
        assert f"{name}_API_KEY=[attempt key]" in result.run.output
    assert "HTTPS_PROXY=" in result.run.output


def writes(text):
    return f'printf %s {shlex.quote(text)} >"$JOBCARD_REPORT_FILE"'


@pytest.mark.parametrize(
    ("command", "report"),
    [
        (
            writes('{"outcome": "blocked", "question": "Why?"}'),
            Report("blocked", "", "Bye", "Why?"),
        ),
        (
            writes(json.dumps({"outcome": "manual", "title": "T" * 999, "summary": "A\0B"})),
            Report("manual", "T" * 200, "AB"),
        ),
        (writes('{"outcome": "success"}'), Report(summary="Bye")),
        (writes(json.dumps({"outcome": "manual", "x": "x" * 70_000})), Report(summary="Bye")),
        ('mkfifo "$JOBCARD_REPORT_FILE"', Report(summary="Bye")),
    ],
    ids=["blocked", "manual", "malformed", "too large", "not a file"],
)
async def test_an_agent_may_leave_a_report(command, report, work):
    result, candidate = await work(agent(command=f"{command}; echo Bye"))
    assert (result.report, candidate) == (report, None)


async def test_a_report_belongs_to_one_run(opened):
    async with opened() as workspace:
        await agent(command=writes('{"outcome": "manual"}')).work(workspace, assignment())
        assert (await agent(command="true").work(workspace, assignment())).report == Report()


async def test_a_script_from_npm_finds_the_packages_beside_it(tmp_path, work):
    install = """
        mkdir -p node_modules/tool node_modules/other bin; echo beside >node_modules/other/data
        printf '#!/bin/sh\\ncat "${0%%/*}/../other/data"' >node_modules/tool/cli
        chmod -R a+rx node_modules; ln -s ../node_modules/tool/cli bin/tool
    """
    subprocess.run(["sh", "-ec", install], cwd=tmp_path, check=True)
    result, _ = await work(agent(command='"$JOBCARD_PROGRAM"', program=tmp_path / "bin/tool"))
    assert result.report.summary == "beside"


async def test_a_program_that_cannot_run_is_not_the_agents_failure(monkeypatch, tmp_path, work):
    (tmp_path / "claude").write_text("#!/missing/interpreter\n")
    (tmp_path / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    async with ScriptedModel() as model:
        with pytest.raises(InfrastructureError, match="JOBCARD_AGENT_PROGRAM"):
            await work(real("claude-code", model, program=None))


@pytest.mark.parametrize(
    ("name", "settings", "named"),
    [
        ("clippy", {}, "JOBCARD_AGENT is"),
        ("command", {}, "JOBCARD_AGENT_COMMAND"),
        ("command", {"command": "true", "model": "m"}, "JOBCARD_MODEL_KEY"),
        ("claude-code", {}, "JOBCARD_MODEL_KEY"),
        ("claude-code", {"model_key": "k", "model": "gpt-5.5"}, "JOBCARD_MODEL_URL"),
        ("claude-code", {"model_key": "k", "model": 'a "b"'}, "JOBCARD_MODEL is"),
        ("claude-code", {"model_key": "two\nlines"}, "JOBCARD_MODEL_KEY"),
        ("claude-code", {"model_key": "k", "model_url": "localhost:1"}, "JOBCARD_MODEL_URL"),
        ("claude-code", {"model_key": "k"}, "JOBCARD_AGENT_PROGRAM"),
        ("claude-code", {"model_key": "k", "program": Path("/missing")}, "JOBCARD_AGENT_PROGRAM"),
    ],
)
def test_a_missing_setting_is_named(name, settings, named, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ValueError, match=named):
        agent(name, **settings)
