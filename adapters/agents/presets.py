"""The agent programs that Jobcard knows how to drive."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

MAX_CLAIM_CHARACTERS = 4_000


def last_words(output: str) -> str:
    return output.strip()[-MAX_CLAIM_CHARACTERS:]


def json_result(output: str) -> str:
    """The `result` of the last line that is a JSON object with one."""
    for line in reversed(output.split("\n")):
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            return str(json.loads(line)["result"])[:MAX_CLAIM_CHARACTERS]
    return last_words(output)


@dataclass(frozen=True)
class Preset:
    # Run under `sh -c` in the checkout, with the task in the file $JOBCARD_TASK_FILE.
    script: str
    # Found on the host's PATH, and mounted at $JOBCARD_PROGRAM.
    program: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    read_claim: Callable[[str], str] = last_words


PRESETS = {
    "claude-code": Preset(
        program="claude",
        # Safe mode turns off the repository's hooks, plugins and MCP servers, but also its
        # instructions, so those are passed by name.
        script="""
            for file in CLAUDE.md .claude/CLAUDE.md AGENTS.md; do
                [ -f "$file" ] && set -- --append-system-prompt-file "$file" && break
            done
            exec "$JOBCARD_PROGRAM" --print --output-format json --safe-mode \
                --setting-sources '' --strict-mcp-config --no-session-persistence \
                --dangerously-skip-permissions --disallowed-tools WebSearch,WebFetch \
                "$@" <"$JOBCARD_TASK_FILE"
        """,
        environment={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        read_claim=json_result,
    ),
}
