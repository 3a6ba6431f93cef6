"""What the agent is told."""

from collections.abc import Sequence

from bot.domain.foreign_text import head, one_line
from bot.domain.gate import ALWAYS_PROTECTED
from bot.domain.inputs import Manifest
from bot.domain.records import Attempt
from bot.domain.secrets import redact

_DIFF_CHARACTERS = 20_000


def briefing(manifest: Manifest, rejected: Attempt | None, rejected_diff: str) -> str:
    config = manifest.config
    protected = ", ".join((*ALWAYS_PROTECTED, *config.protected))
    parts = [
        "Resolve the issue below by editing the files in the current directory. "
        "There is no network. The files as you leave them are the result: you need not commit. "
        "End with a short account of what you changed and why.",
        f"A change is refused if it adds a secret or a submodule, or touches: {protected}",
    ]
    if config.verify:
        parts.append("It is accepted only if these commands pass:\n" + "\n".join(config.verify))
    parts.append(manifest.task.text)
    if rejected:
        parts.append(
            "# The previous attempt was rejected\n\n"
            f"Its changes are not in the checkout. The reason: {rejected.summary}"
        )
        parts.append(rejected.output)
        if rejected_diff:
            parts.append(f"What it had changed:\n\n{head(redact(rejected_diff), _DIFF_CHARACTERS)}")
    return "\n\n".join(filter(None, parts)) + "\n"


def with_branch_note(task_text: str, failed_checks: Sequence[str]) -> str:
    note = "# Earlier work\n\nThe checkout holds earlier work on this issue. Build on it."
    if failed_checks:
        note += f" These CI checks failed on it: {one_line(', '.join(failed_checks), 1_000)}"
    return f"{task_text}\n\n{note}"
