"""The agent programs that Jobcard knows how to drive."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from adapters.agents.reports import Speech
from bot.domain.usage import Protocol

INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md")


@dataclass(frozen=True)
class Preset:
    # Run under `sh -c` in the checkout, with the task in the file $JOBCARD_TASK_FILE.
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
            "CLAUDE_CODE_MAX_RETRIES": "6",
            "ENABLE_TOOL_SEARCH": "false",
        },
        instructions=("CLAUDE.md", ".claude/CLAUDE.md", *INSTRUCTIONS),
        speech=Speech({"type": "result"}, "result"),
    ),
}
