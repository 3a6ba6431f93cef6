"""The agent programs that Jobcard knows how to drive."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from adapters.agents.reports import Speech
from bot.domain.usage import Protocol

INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md")


@dataclass(frozen=True)
class Preset:
    # Run under `sh -c` in the checkout, with the task in the file $JOBCARD_TASK_FILE. The
    # directory $JOBCARD_STATE is empty, whereas `setup` may have left settings in the home.
    script: str
    protocols: tuple[Protocol, ...]
    # Found on the host's PATH, and mounted at $JOBCARD_PROGRAM.
    program: str | None = None
    needs_model: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)
    # Keyed by the path inside the sandbox.
    files: Mapping[str, str] = field(default_factory=dict)
    # The first of these that the checkout has is $JOBCARD_INSTRUCTIONS_FILE.
    instructions: tuple[str, ...] = INSTRUCTIONS
    # Names at the top of the checkout that the program would run code from. They are moved away
    # for the length of the run.
    hidden: tuple[str, ...] = ()
    # None: its last words are the end of its output.
    speech: Speech | None = None


OPENCODE_SETTINGS = {
    "provider": {
        "jobcard": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": "{env:OPENAI_BASE_URL}", "apiKey": "{env:OPENAI_API_KEY}"},
            "models": {"model": {"id": "{env:JOBCARD_MODEL}"}},
        }
    },
    "instructions": ["{env:JOBCARD_INSTRUCTIONS_FILE}"],
    # Formatters and language servers are found in the checkout.
    "formatter": False,
    "lsp": False,
    "snapshot": False,
    "share": "disabled",
}
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"maxAttempts": 4},
    "context": {"fileName": "${JOBCARD_INSTRUCTIONS_FILE:-GEMINI.md}"},
    "tools": {"exclude": ["google_web_search", "web_fetch"]},
    "advanced": {"ignoreLocalEnv": True},
}
# Its task is an argument, which the kernel limits to 128 KiB, and it reads no instructions.
MINI_LAUNCHER = """
import json, os, pathlib
from minisweagent.run.mini import DEFAULT_CONFIG_FILE, app

paths = filter(None, map(os.getenv, ["JOBCARD_TASK_FILE", "JOBCARD_INSTRUCTIONS_FILE"]))
task = "\\n\\n".join(pathlib.Path(path).read_text(errors="replace") for path in paths)
agent = app(standalone_mode=False, args=[
    "--yolo", "--exit-immediately", "--cost-limit", "0", "--task", task,
    "--model", "openai/" + os.environ["JOBCARD_MODEL"],
    "--config", str(DEFAULT_CONFIG_FILE), "--config", "environment.timeout=600",
])
said = [each["content"] for each in agent.messages if each.get("role") == "assistant"]
print(json.dumps({"type": "result", "result": next(filter(None, reversed(said)), "")}))
"""

PRESETS = {
    "claude-code": Preset(
        program="claude",
        protocols=("anthropic",),
        # Safe mode turns off the repository's hooks, plugins and MCP servers, but also its
        # instructions, so those are passed by name.
        script="""
            exec "$JOBCARD_PROGRAM" --print --output-format stream-json --verbose --safe-mode \
                --setting-sources '' --strict-mcp-config --no-session-persistence \
                --dangerously-skip-permissions --disallowed-tools WebSearch,WebFetch \
                ${JOBCARD_INSTRUCTIONS_FILE:+--append-system-prompt-file} \
                $JOBCARD_INSTRUCTIONS_FILE <"$JOBCARD_TASK_FILE"
        """,
        environment={
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # A call that breaks off is charged its whole limit, which is 128,000 by default.
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "32000",
            "CLAUDE_CODE_MAX_RETRIES": "6",
            "ENABLE_TOOL_SEARCH": "false",
        },
        instructions=("CLAUDE.md", ".claude/CLAUDE.md", *INSTRUCTIONS),
        speech=Speech({"type": "result"}, "result"),
    ),
    "codex": Preset(
        program="codex",
        protocols=("openai",),
        # It ignores the settings of a project that it has not been told to trust.
        script="""
            export CODEX_HOME="$JOBCARD_STATE"
            [ -f AGENTS.md ] || cat "${JOBCARD_INSTRUCTIONS_FILE:-/dev/null}" \
                >"$CODEX_HOME/AGENTS.md"
            exec "$JOBCARD_PROGRAM" exec --json --ephemeral \
                --dangerously-bypass-approvals-and-sandbox \
                ${JOBCARD_MODEL:+--model} ${JOBCARD_MODEL:+"$JOBCARD_MODEL"} \
                -c web_search=disabled -c model_provider=jobcard \
                -c model_providers.jobcard.name=jobcard \
                -c model_providers.jobcard.base_url="$OPENAI_BASE_URL" \
                -c model_providers.jobcard.env_key=OPENAI_API_KEY \
                - <"$JOBCARD_TASK_FILE"
        """,
        speech=Speech({"type": "item.completed", "item.type": "agent_message"}, "item.text"),
    ),
    "opencode": Preset(
        program="opencode",
        protocols=("openai",),
        needs_model=True,
        # Without a title, it pays the model for one.
        script="""
            exec "$JOBCARD_PROGRAM" run --pure --auto --format json --title Jobcard \
                --model jobcard/model <"$JOBCARD_TASK_FILE"
        """,
        environment={
            "OPENCODE_CONFIG_CONTENT": json.dumps(OPENCODE_SETTINGS),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
        },
        hidden=(".opencode", "opencode.json", "opencode.jsonc"),
        speech=Speech({"type": "text"}, "part.text"),
    ),
    "gemini": Preset(
        program="gemini",
        protocols=("gemini",),
        script="""
            export GEMINI_CLI_HOME="$JOBCARD_STATE"
            install -D /run/jobcard/gemini.json "$GEMINI_CLI_HOME/.gemini/settings.json"
            exec "$JOBCARD_PROGRAM" --yolo --skip-trust --output-format stream-json \
                <"$JOBCARD_TASK_FILE"
        """,
        files={"/run/jobcard/gemini.json": json.dumps(GEMINI_SETTINGS)},
        instructions=("GEMINI.md", *INSTRUCTIONS),
        hidden=(".gemini",),
        speech=Speech({"type": "message", "role": "assistant"}, "content", is_in_pieces=True),
    ),
    "mini-swe-agent": Preset(
        program="mini",
        protocols=("openai",),
        needs_model=True,
        # Isolated, so that it imports nothing from the checkout.
        script="""
            python=$(sed -n '1s/^#!//p' "$JOBCARD_PROGRAM")
            [ -f "${JOBCARD_PROGRAM%/*}/../pyvenv.cfg" ] && python=${JOBCARD_PROGRAM%/*}/python
            exec "$python" -I -u /run/jobcard/mini.py
        """,
        environment={
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_MODE": "PRODUCTION",
            "MSWEA_CONFIGURED": "true",
            "MSWEA_COST_TRACKING": "ignore_errors",
            "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "4",
        },
        files={"/run/jobcard/mini.py": MINI_LAUNCHER},
        speech=Speech({"type": "result"}, "result"),
    ),
}
