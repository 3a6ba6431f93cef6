"""`jobcard demo`: the real App, sandbox and git, against the stand-in."""

import asyncio
import json
import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import SecretStr
from rich.console import Console

from bot.cli.errors import UsageError
from bot.cli.process_log import configure_logging
from bot.cli.roles import Role
from bot.cli.settings import AgentSettings, Settings, load
from bot.cli.wiring import running
from bot.domain.config import CONFIG_PATH
from bot.domain.config_reading import parse_config
from bot.domain.lifecycles import Reason, WorkState
from bot.domain.records import IssueKey, Snapshot
from bot.ledger import events, issues, snapshots, works
from bot.ledger.database import Ledger
from lab.demo import project
from lab.demo.dashboard import show_dashboard
from lab.demo.narrator import Narrator
from lab.github import StandIn
from lab.install import REPOSITORY, create_repository, install
from lab.people import Person, Refused

_POLL_SECONDS = 0.05


async def run_demo(
    source: Path | None, task: str | None, as_json: bool, with_dashboard: bool
) -> None:
    configure_logging(logging.WARNING)
    narrator = Narrator(Console(stderr=as_json, highlight=False))
    with tempfile.TemporaryDirectory(prefix="jobcard-demo-") as name:
        root = Path(name)
        github = StandIn(root / "github")
        await install(github, source or create_repository(root / "project", project.FILES))
        async with (
            github.listening(),
            running(settings := _settings(github, root, is_scripted=not source), Role.ALL) as app,
        ):
            github.webhook_url = f"{app.url}/webhook"
            demo = _Demo(github, app.ledger, narrator)
            await (demo.play_task(task) if task else demo.play_story())
            result = await demo.finish(show=not as_json)
            if as_json:
                print(json.dumps(result), flush=True)
            if with_dashboard:
                await show_dashboard(settings, app)
    if not result["pull_requests"]:
        raise UsageError(f"the work ended with no pull request: {result['reason']}")


def _settings(github: StandIn, root: Path, *, is_scripted: bool) -> Settings:
    """Only the agent comes from the environment. The operator's ledger and App are not touched."""
    values = {name: field.default for name, field in Settings.model_fields.items()}
    if is_scripted:
        values.update(agent="command", agent_command=project.SCRIPTED_AGENT)
    else:
        # The stand-in runs no CI, so there is none to wait for.
        values.update(dict(load(AgentSettings)), checks_grace_seconds=0, checks_start_seconds=0)
    values.update(
        data_dir=root / "data",
        database_url=None,
        app_id=str(github.app.id),
        private_key=SecretStr(github.app.private_key_pem),
        webhook_secret=SecretStr(github.app.webhook_secret),
        github_api_url=github.api_url,
        port=0,
    )
    return Settings.model_construct(**values)


class _Demo:
    def __init__(self, github: StandIn, ledger: Ledger, narrator: Narrator) -> None:
        self._github = github
        self._ledger = ledger
        self._narrator = narrator
        self._maintainer = Person(github.api_url, "maintainer")
        self._key = IssueKey(github.repository(REPOSITORY).id, 0)
        self._told = 0

    async def play_story(self) -> None:
        say, ci = self._narrator.say, Person(self._github.api_url, "ci")
        self._narrator.intro(
            "GitHub is a local stand-in, and the agent is a script, not a model.\n"
            "The App, its ledger, git and the sandbox are the real ones."
        )
        old_commit = (await self._maintainer.branches())["main"]
        await self._file_issue(project.TITLE, project.BODY)
        await self._github.flush()
        labelled = next(each for each in self._github.deliveries if each.name == "issues.labeled")
        await self._github.redeliver(labelled)
        say("github", "delivers the same webhook again")
        snapshot = await self._follow(lambda state, _: not state.is_under_way)
        assert snapshot.work
        if not snapshot.work.head:
            return
        await ci.report_check(old_commit)
        await self._github.flush()
        say("ci", f"reports a green check for {old_commit[:7]}, an old commit")
        await self._follow(lambda state, _: not state.is_under_way)
        pull_request = (await self._maintainer.pull_requests())[0]
        say("github", f"pull request #{pull_request['number']} is {_standing(pull_request)}")
        await ci.report_check(snapshot.work.head)
        say("ci", f"reports a green check for {snapshot.work.head[:7]}, the verified commit")
        await self._follow(_has_come_to_rest)

    async def play_task(self, task: str) -> None:
        self._narrator.intro(
            "GitHub is a local stand-in with a copy of your last commit, and it runs no CI."
        )
        await self._file_issue(task.strip().splitlines()[0][:200], task)
        await self._follow(_has_come_to_rest)

    async def finish(self, *, show: bool) -> dict[str, Any]:
        snapshot = await self._follow(lambda *_: True)
        assert snapshot.work
        pull_requests = await self._maintainer.pull_requests()
        if show:
            for comment in await self._maintainer.comments(self._key.number):
                self._narrator.comment(f"The card on issue #{self._key.number}", comment["body"])
            for each in pull_requests:
                title = f"Pull request #{each['number']}, {_standing(each)}: {each['title']}"
                self._narrator.comment(title, each["body"])
            if snapshot.preview:
                self._narrator.diff(snapshot.work.branch, snapshot.preview.diff)
        head = pull_requests[0]["head"] if pull_requests else {}
        return {
            "pull_requests": len(pull_requests),
            "branch": head.get("ref"),
            "head_sha": head.get("sha"),
            "attempts": len(snapshot.attempts),
            "state": snapshot.work.state,
            "reason": snapshot.work.reason,
        }

    async def _file_issue(self, title: str, body: str) -> None:
        try:
            label = parse_config(await self._maintainer.read_file(CONFIG_PATH)).label
        except Refused:
            label = parse_config(b"").label
        number = await self._maintainer.open_issue(title, body)
        self._key = IssueKey(self._key.repository_id, number)
        await self._maintainer.label(number, label)
        self._narrator.say("maintainer", f"labels issue #{number}, “{title}”")

    async def _follow(self, is_there: Callable[[WorkState, Reason], bool]) -> Snapshot:
        """Narrate the ledger's log until the work gets there and nothing is left to send."""
        while True:
            async with self._ledger.transaction() as tx:
                work = await works.latest(tx, self._key)
                snapshot = await snapshots.load(tx, self._key) if work else None
                log = await events.history(tx, self._key)
                is_due = await issues.is_due(tx, self._key)
            if work and snapshot:
                by_id = {attempt.attempt_id: attempt for attempt in snapshot.attempts}
                for line in log[self._told :]:
                    self._narrator.event(line.event, by_id.get(line.event.attempt_id or ""))
                self._told = len(log)
                is_quiet = not is_due and all(each.due_at is None for each in snapshot.effects)
                if is_quiet and is_there(work.state, work.reason):
                    return snapshot
            await asyncio.sleep(_POLL_SECONDS)


def _has_come_to_rest(state: WorkState, reason: Reason) -> bool:
    return not state.is_under_way and reason not in (
        Reason.CHECKS,
        Reason.MERGEABILITY,
        Reason.IN_DOUBT,
    )


def _standing(pull_request: dict[str, Any]) -> str:
    return "still a draft" if pull_request["draft"] else "ready for review"
