"""Shows the demo as it happens. What it says of Jobcard comes from the ledger's own log."""

import re
import time

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel
from rich.syntax import Syntax
from rich.text import Text

from bot.domain.foreign_text import one_line, visible
from bot.domain.lifecycles import REASONS
from bot.domain.records import Attempt, Event
from bot.domain.wording.reasons import WORDING

_STYLES = {"maintainer": "cyan", "github": "magenta", "ci": "magenta", "agent": "yellow"}
_PUBLISHED = {
    "push": "pushed the branch",
    "pull_request": "opened a draft pull request",
    "check_run": "posted its evidence as a check run",
    "ready": "marked the pull request ready",
}
_FOLDED = re.compile(r"<details><summary>(.*?)</summary>.*?\n</details>", re.DOTALL)


class Narrator:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._started = time.monotonic()
        self._drafts: dict[str, str] = {}

    def intro(self, text: str) -> None:
        self._console.print(Text(text, style="dim"), end="\n\n")

    def say(self, who: str, what: str) -> None:
        self._console.print(
            Text.assemble(
                (f"{time.monotonic() - self._started:5.1f}s  ", "dim"),
                (f"{who:<11}", _STYLES.get(who, "green")),
                one_line(what, 300),
            )
        )

    def event(self, event: Event, attempt: Attempt | None) -> None:
        subject = event.detail.partition(":")[0]
        if event.kind == "work":
            self.say("jobcard", WORDING[REASONS[subject]].headline.lower())
        elif event.kind == "effect" and event.state == "committed" and subject in _PUBLISHED:
            self.say("jobcard", _PUBLISHED[subject])
        elif event.kind == "attempt" and attempt:
            if event.state == "outcome_ready":
                self._offer(attempt, event.detail)
            elif attempt.cause and event.state == attempt.state:
                failures = [line for line in attempt.output.splitlines() if "FAIL" in line]
                parts = filter(None, [attempt.state, attempt.summary, *failures[:1]])
                self.say("verifier", ": ".join(parts))

    def _offer(self, attempt: Attempt, commit: str) -> None:
        """An attempt's second commit is its first, as GitHub signed it."""
        draft = self._drafts.get(attempt.attempt_id)
        if draft is None:
            self._drafts[attempt.attempt_id] = commit
            claim = f": “{attempt.claim}”" if attempt.claim else ""
            self.say("agent", f"offers {commit[:7]}{claim}")
        elif draft != commit:
            self.say("github", f"signs it as {commit[:7]}")

    def comment(self, title: str, markdown: str) -> None:
        shown = re.sub(r"<!--.*?-->\n|</?sub>", "", _FOLDED.sub(r"▸ \1", markdown))
        self._panel(title, Markdown(visible(shown), hyperlinks=False))

    def diff(self, title: str, text: str) -> None:
        self._panel(
            title, Syntax(visible(text).rstrip(), "diff", theme="ansi_dark", word_wrap=True)
        )

    def _panel(self, title: str, content: Markdown | Syntax) -> None:
        self._console.print()
        self._console.print(Panel(content, title=Text(one_line(title, 90)), title_align="left"))
