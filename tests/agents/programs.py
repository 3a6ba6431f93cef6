"""The real agent programs, where `make test` and `scripts/install-agents` put them."""

import shutil
from pathlib import Path

TOOLS = Path(__file__).parents[1] / "tools"
# For each preset: its program, and a model whose price is known.
PROGRAMS = {
    "claude-code": ("node_modules/@anthropic-ai/claude-code-linux-*/claude", "claude-sonnet-4-5"),
    "codex": ("agents/node_modules/.bin/codex", "gpt-5.5"),
    "opencode": ("agents/node_modules/opencode-linux-*/bin/opencode", "gpt-4.1"),
    "gemini": ("agents/node_modules/.bin/gemini", "gemini-2.5-pro"),
    "mini-swe-agent": ("agents/mini/bin/mini", "gpt-4.1"),
}


def agent_environment(preset):
    """The settings that run a preset, all but JOBCARD_MODEL_URL and JOBCARD_MODEL_KEY."""
    pattern, model = PROGRAMS[preset]
    program = min(TOOLS.glob(pattern), default=None)
    assert program, f"{preset} is not installed: run `make test-agents`."
    return {
        "JOBCARD_AGENT": preset,
        "JOBCARD_AGENT_PROGRAM": str(program),
        "JOBCARD_TOOLCHAINS": _toolchain(preset, program),
        "JOBCARD_MODEL": model,
    }


def _toolchain(preset, program):
    """Where the interpreter that the program needs is installed, unless under /usr."""
    if preset == "mini-swe-agent":
        interpreter = program.with_name("python")
    elif preset in ("codex", "gemini"):
        interpreter = shutil.which("node")
        assert interpreter, f"{preset} needs Node."
    else:
        return ""
    prefix = Path(interpreter).resolve().parents[1]
    return "" if prefix == Path("/usr") else str(prefix)
