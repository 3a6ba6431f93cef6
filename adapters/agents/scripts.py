"""The shell that runs in the sandbox before and after an agent's program."""

import shlex

from adapters.agents.presets import Preset
from adapters.agents.reports import MAX_REPORT_BYTES
from adapters.agents.stopping import WATCH_FOR_STOP
from adapters.sandbox.userland import HOME

# In the home directory, since only it and the checkout outlast a run.
OURS = f"{HOME}/.jobcard"
REPORT_FILE = f"{OURS}/report.json"
HIDDEN = f"{OURS}/hidden"
STATE = f"{OURS}/state"

PREPARE = f"rm -rf {OURS} && mkdir -p {HIDDEN} {STATE} || exit"
# A mount would do this more neatly, but would follow a symlink that the checkout holds.
HIDE = f"""
if [ -e "$path" ] || [ -L "$path" ]; then
    git ls-files -z -- "$path" | git update-index -z --skip-worktree --stdin
    mv "$path" {HIDDEN}/ || exit
fi
"""
# What the agent has written there since is kept.
RESTORE = f'cp -an "{HIDDEN}/$path" .'
FIND_INSTRUCTIONS = '[ -f "$path" ] && export JOBCARD_INSTRUCTIONS_FILE="$path" && break'
PRINT_REPORT = f"[ -f {REPORT_FILE} ] && head -c {MAX_REPORT_BYTES} {REPORT_FILE}"


def start(preset: Preset) -> list[str]:
    steps = [
        WATCH_FOR_STOP,
        PREPARE,
        _for_each(preset.hidden, HIDE),
        _for_each(preset.instructions, FIND_INSTRUCTIONS),
        'exec /bin/sh -c "$1"',
    ]
    return ["/bin/sh", "-c", "\n".join(steps), "sh", preset.script]


def afterwards(preset: Preset) -> list[str]:
    steps = ["exec 2>/dev/null", _for_each(preset.hidden, RESTORE), PRINT_REPORT]
    return ["/bin/sh", "-c", "\n".join(steps)]


def _for_each(paths: tuple[str, ...], step: str) -> str:
    return f"for path in {shlex.join(paths)}; do\n{step}\ndone"
