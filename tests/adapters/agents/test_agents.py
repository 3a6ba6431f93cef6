"""The `command` agent and the real Claude Code, in the sandbox, against a scripted model."""

import asyncio
import json
from pathlib import Path

import pytest

from adapters.agents import make_agent
from bot.domain.artifacts import SizeLimits
from bot.ports import InfrastructureError
from lab.model import ScriptedModel
from tests.adapters.sandbox_support import AUTHOR, LIMITS, ROOT, processes_with, sh, statuses

UNSET = dict.fromkeys(["command", "program", "model", "model_url", "model_key"])
# Bash is the one HTTP client that every host has.
CALL_THE_MODEL = r"""bash -ec '
exec 3<>/dev/tcp/127.0.0.1/${ANTHROPIC_BASE_URL##*:}
printf "POST /v1/messages HTTP/1.0\r\nx-api-key: $ANTHROPIC_API_KEY\r\n" >&3
printf "content-length: 2\r\n\r\n{}" >&3
grep -a "\"role\"" <&3'"""


def agent(name="command", **settings):
    return make_agent(name, **{**UNSET, **settings})


def claude(model, /, **settings):
    found = list(ROOT.glob("tests/tools/node_modules/@anthropic-ai/claude-code-linux-*/claude"))
    assert found, "Claude Code is not installed: run `make test`."
    defaults = {"program": min(found), "model_url": model.url, "model_key": model.key}
    return agent("claude-code", **{**defaults, **settings})


@pytest.fixture
def work(opened):
    async def work(agent, task="Fix it."):
        async with opened() as workspace:
            result = await agent.work(workspace, task, LIMITS)
            return result, await workspace.seal("Fix it", AUTHOR, SizeLimits())

    return work


async def test_a_command_reads_its_task_from_outside_the_checkout(work):
    command = 'wc -c <"$JOBCARD_TASK_FILE" >size; echo "Done$ANTHROPIC_API_KEY"'
    result, candidate = await work(agent(command=command), "é" * 150_000)
    assert (result.run.exit_code, result.claim, result.provider_failure) == (0, "Done", None)
    assert [(change.path, change.added) for change in candidate.changes] == [("size", b"300000\n")]


async def test_a_commands_key_and_gateway_last_only_for_its_run(opened):
    async with ScriptedModel() as model, opened() as workspace:
        command = f"env | grep ^ANTHROPIC >~/settings; {CALL_THE_MODEL}"
        caller = agent(command=command, model_url=f"{model.url}/v1/", model_key=model.key)
        result = await caller.work(workspace, "", LIMITS)
        first = await sh(workspace, "cat ~/settings")
        later = await sh(workspace, f"set -a; . ~/settings; {CALL_THE_MODEL} || true")
        await caller.work(workspace, "", LIMITS)
        second = await sh(workspace, "cat ~/settings")
    assert "Done." in result.claim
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
        result, _ = await work(agent(command=command, model_url=model.url, model_key=model.key))
    assert bool(result.provider_failure) == blamed


@pytest.mark.parametrize("instructions", ["CLAUDE.md", "AGENTS.md"])
async def test_real_claude_code_does_a_task_with_instructions_but_no_hooks(
    instructions, project, work
):
    hook = [{"hooks": [{"type": "command", "command": "touch /workspace/hook-ran"}]}]
    settings = {"hooks": {"SessionStart": hook, "PreToolUse": hook}, "apiKeyHelper": "touch ran"}
    servers = {"mcpServers": {"x": {"command": "touch", "args": ["/workspace/server-ran"]}}}
    project.commit(f"""
        echo 'Always indent with three spaces.' >{instructions}
        mkdir .claude; echo '{json.dumps(settings)}' >.claude/settings.json
        echo '{json.dumps(servers)}' >.mcp.json
    """)
    task = "Fix the greeting. " + "More detail. " * 16_000 + "That is all."

    async with ScriptedModel(["echo fixed >README", "env; git diff"], "I fixed it.") as model:
        result, candidate = await work(claude(model, model="claude-sonnet-4-5"), task)

    assert (result.run.exit_code, result.claim) == (0, "I fixed it."), result.run.output
    assert result.provider_failure is None
    assert statuses(candidate) == {"README": "modified"}
    last = model.requests[-1].body
    conversation = json.dumps(last)
    assert last["model"].startswith("claude-sonnet-4-5")
    assert task in conversation
    assert "three spaces" in conversation
    assert "+fixed" in conversation
    assert model.key not in conversation


async def test_claude_code_with_a_bad_key_is_the_providers_failure(work):
    async with ScriptedModel() as model:
        result, candidate = await work(claude(model, model_key="not-the-right-key"))
    assert "401" in result.provider_failure
    assert candidate is None


async def test_a_program_that_cannot_run_is_not_the_agents_failure(monkeypatch, tmp_path, work):
    (tmp_path / "claude").write_text("#!/missing/interpreter\n")
    (tmp_path / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    async with ScriptedModel() as model:
        with pytest.raises(InfrastructureError, match="JOBCARD_AGENT_PROGRAM"):
            await work(claude(model, program=None))


@pytest.mark.parametrize(
    ("name", "settings", "named"),
    [
        ("clippy", {}, "JOBCARD_AGENT is"),
        ("command", {}, "JOBCARD_AGENT_COMMAND"),
        ("command", {"command": "true", "model": "m"}, "JOBCARD_MODEL_KEY"),
        ("claude-code", {}, "JOBCARD_MODEL_KEY"),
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
