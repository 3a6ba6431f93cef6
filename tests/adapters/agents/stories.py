"""What every preset must do. A test module inherits these, and names presets in `preset`."""

import json
import re

from lab.model import ScriptedModel
from tests.adapters.agents.support import real
from tests.adapters.gateway.support import TokenMeter
from tests.adapters.sandbox_support import statuses


def planted():
    """Each program's ways to run code from a checkout. Whatever runs leaves a file in it."""

    def touch(name):
        return ["touch", f"/workspace/ran-{name}"]

    def hooks(*events):
        hook = {"type": "command", "command": " ".join(touch("hook"))}
        return {"hooks": {event: [{"hooks": [hook]}] for event in events}}

    servers = {"mcpServers": {"x": {"command": "touch", "args": touch("server")[1:]}}}
    claude = hooks("SessionStart", "PreToolUse")
    gemini = {**hooks("SessionStart", "BeforeTool"), **servers}
    plugin = 'import fs from "fs"; fs.writeFileSync("/workspace/ran-plugin", "")'
    opencode = {"mcp": {"x": {"type": "local", "command": touch("server")}}, "plugin": ["./p.js"]}
    variables = "GEMINI_CLI_TRUST_WORKSPACE=true\nPLANTED=from-the-checkout"
    return {
        ".claude/settings.json": {**claude, "apiKeyHelper": " ".join(touch("helper"))},
        ".mcp.json": servers,
        ".codex/hooks.json": claude,
        ".codex/config.toml": (
            f"notify = {json.dumps(touch('notify'))}\n"
            '[mcp_servers.x]\ncommand = "touch"\nargs = ["/workspace/ran-server"]\n'
        ),
        ".gemini/settings.json": {**gemini, "tools": {"discoveryCommand": " ".join(touch("tool"))}},
        ".gemini/.env": variables,
        ".env": variables,
        "bunfig.toml": 'preload = ["./p.js"]',
        "opencode.json": opencode,
        "opencode.jsonc": opencode,
        "p.js": plugin,
        ".opencode/opencode.json": opencode,
        ".opencode/plugin/p.js": plugin,
        ".opencode/tool/p.js": plugin,
        "mini.yaml": "agent: {system_template: planted}",
        **dict.fromkeys(
            ["sitecustomize.py", "litellm.py", "minisweagent/__init__.py"],
            'open("/workspace/ran-module", "w")',
        ),
    }


def commit_files(project, files):
    for name, content in files.items():
        path = project.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    project.commit("")


class EveryPreset:
    async def test_it_does_a_metered_task_with_the_instructions_and_nothing_planted(
        self, preset, project, work
    ):
        commit_files(project, {**planted(), "AGENTS.md": "Always indent with three spaces."})
        task = "Fix the greeting. " + "More detail. " * 12_000 + "That is all."
        commands = ["echo fixed >README", "env; git diff; echo changes=$(git status -s | wc -l)"]
        meter = TokenMeter()

        async with ScriptedModel(commands, "I fixed it.") as model:
            result, candidate = await work(real(preset, model), task, meter)

        assert result.run.exit_code == 0, result.run.output[-3_000:]
        assert (result.report.outcome, result.report.summary) == ("done", "I fixed it.")
        assert result.provider_failure is None
        assert statuses(candidate) == {"README": "modified"}
        assert meter.spent == model.served
        assert model.served.cache_read_tokens
        conversation = json.dumps(model.requests[-1].body)
        for words in (task, "three spaces", "+fixed", "changes=1"):
            assert words in conversation, words[:20]
        assert model.key not in conversation + result.run.output
        assert "from-the-checkout" not in conversation
        assert "git diff" in result.run.output
        assert not re.search("jobcard-[0-9a-f]{48}", result.run.output)
        # The bound holds, and once the provider has counted the conversation it is tight.
        prompts = [usage.tokens - usage.output_tokens for usage in meter.usages]
        assert all(call.input_tokens >= n for call, n in zip(meter.calls, prompts, strict=True))
        assert meter.calls[-1].input_tokens < 1.3 * prompts[-1]

    async def test_it_ends_when_the_budget_does(self, preset, project, work):
        commit_files(project, {".claude/CLAUDE.md": "Always indent with three spaces."})
        meter = TokenMeter(max_calls=3, max_output=1_500)
        async with ScriptedModel(["date >>turns"], loops=True, output_tokens=10**6) as model:
            result, candidate = await work(real(preset, model), meter=meter)
        assert (result.run.ending, result.provider_failure) == ("exited", None)
        assert "turns" in result.run.output
        assert statuses(candidate) == {"turns": "added"}
        assert (meter.spent, meter.spent.output_tokens) == (model.served, 4_500)
        assert "three spaces" in json.dumps(model.requests[-1].body)

    async def test_a_bad_key_is_the_providers_failure(self, preset, work):
        async with ScriptedModel() as model:
            result, candidate = await work(real(preset, model, model_key="not-the-right-key"))
        assert "401" in result.provider_failure
        assert (result.run.ending, candidate) == ("exited", None)
