"""Finds what no webhook reported, and attempts whose worker has died."""

import structlog

from bot.domain import kinds
from bot.domain.config import BrokenConfig, Config, for_labels
from bot.domain.hints import Hint, IssueHint, PullRequestHint
from bot.domain.identities import BRANCH_PREFIX, issue_of_branch
from bot.domain.observations import Issue
from bot.domain.polling import due_for_sweep
from bot.domain.records import Installed
from bot.domain.rules import Rules
from bot.domain.seconds import DAY
from bot.ledger import attempts, deliveries, repositories, sweeps
from bot.ledger.database import Ledger, LedgerUnavailableError, Topic
from bot.ledger.sweeps import Sweep
from bot.ports import CodeHost, InfrastructureError, RepositoryView
from bot.services.service import Service
from bot.services.welcome import Welcome

log = structlog.get_logger()

# With no record of a repository, this far back its closed issues may hold a card to finish.
_FIRST_SWEEP_SECONDS = 7 * DAY
# Lists trail their subjects more than single reads do.
_OVERLAP_LAGS = 3
# One process keeps the job while it can, as only it holds the ETags that make a sweep free.
_SILENT_SWEEPS_BEFORE_TAKEOVER = 2


class Sweeper(Service[Sweep]):
    """Work that is under way needs no sweep: each look at it sets the time of the next."""

    topic = Topic.SWEEP

    def __init__(
        self,
        ledger: Ledger,
        host: CodeHost,
        rules: Rules,
        name: str,
        welcome: Welcome | None = None,
    ) -> None:
        super().__init__(ledger)
        self._host = host
        self._rules = rules
        self._name = name
        self._welcome = welcome
        self._swept: set[int] = set()
        # None while a sweep is under way.
        self.due_at: float | None = 0

    async def claim(self) -> Sweep | None:
        while True:
            async with self.ledger.transaction() as tx:
                if not await attempts.expire_one(tx):
                    break
        if self.due_at is None or tx.now < self.due_at:
            return None
        # A new process does not wait, since the one before it may be the one that it replaces.
        if self.due_at and (takeover_at := await self._takeover_at()) > tx.now:
            self.due_at = takeover_at
            return None
        self.due_at = None
        return Sweep(self._name, tx.now, tx.now)

    async def _takeover_at(self) -> float:
        async with self.ledger.transaction() as tx:
            last = await sweeps.latest(tx)
        if last is None or last.process == self._name:
            return 0
        return last.active_at + _SILENT_SWEEPS_BEFORE_TAKEOVER * self._rules.sweep_seconds

    async def handle(self, sweep: Sweep) -> None:
        try:
            await self._sweep_all(sweep)
        except InfrastructureError as error:
            log.warning("could not list the App's repositories", error=str(error))
        finally:
            self.due_at = sweep.started_at + self._rules.sweep_seconds

    async def hand_over(self, sweep: Sweep) -> None:
        """A sweep holds nothing: the next one starts from the marks in the ledger."""

    async def _sweep_all(self, sweep: Sweep) -> None:
        reachable = await self._host.installed()
        async with self.ledger.transaction() as tx:
            marks = await repositories.sweep_marks(tx)
            changed = [each for each in reachable if each not in marks]
            await repositories.remember(tx, changed)
            last = await sweeps.latest(tx) or sweep
            # Only now, so that a process that cannot reach GitHub loses the job.
            await sweeps.note_progress(tx, sweep)
        by_id = {installed.repository_id: mark for installed, mark in marks.items()}
        noted_at = self._host.now()
        for installed in due_for_sweep(reachable, by_id, last.started_at, sweep.started_at):
            if self._host.now() > noted_at + self._rules.sweep_seconds:
                noted_at = self._host.now()
                async with self.ledger.transaction() as tx:
                    await sweeps.note_progress(tx, sweep)
            try:
                await self._sweep(installed, by_id.get(installed.repository_id))
            except LedgerUnavailableError:
                raise
            except Exception as error:
                is_bug = not isinstance(error, InfrastructureError)
                name = installed.full_name
                log.warning("could not sweep", repository=name, error=str(error), exc_info=is_bug)

    async def _sweep(self, installed: Installed, mark: float | None) -> None:
        view = self._host.view(installed)
        next_mark = self._host.now() - _OVERLAP_LAGS * self._rules.lag_seconds
        since = mark or next_mark - _FIRST_SWEEP_SECONDS
        changed = await view.issues_since(since)
        threads, has_comments = await view.threads_with_commands(mark or next_mark)
        is_welcome_owed = self._welcome and await self._welcome.is_owed(installed)
        config = await _config(view) if changed or is_welcome_owed or not mark else Config()
        if self._welcome and is_welcome_owed:
            await self._welcome.offer(installed, config)
        numbers = {each.number for each in changed if _may_be_work(each, config, since)}
        if installed.repository_id not in self._swept:
            # A ledger that was lost or restored may have left cards whose label has since gone.
            numbers.update(await view.issues_with_live_cards(since))
        if mark is None:
            for label in for_labels(config).labels:
                numbers.update(await view.labelled_issues(label))
            branches = await view.branches(BRANCH_PREFIX)
            numbers.update(filter(None, map(issue_of_branch, branches)))
        hints: list[Hint] = [IssueHint(installed, n, True) for n in sorted({*numbers, *threads})]
        hints += [PullRequestHint(installed.repository_id, number) for number in threads]
        # Such as an issue whose label was removed. Its routine look may be far off.
        hints += [
            IssueHint(installed, each.number, False)
            for each in changed
            if mark and each.number not in numbers
        ]
        proposed = [each for each in changed if mark and each.is_pull_request and each.is_open]
        hints += [
            IssueHint(installed, each.number, True, kinds.CONFIG)
            for each in proposed
            if not each.is_ours
        ]
        # While nothing happens the mark stays, so the same URLs get free "not modified" replies.
        if hints or changed or has_comments or mark is None:
            async with self.ledger.transaction() as tx:
                await deliveries.follow(tx, hints)
                await repositories.mark_swept(tx, installed.repository_id, next_mark)
        self._swept.add(installed.repository_id)


async def _config(view: RepositoryView) -> Config | BrokenConfig:
    head = await view.head((await view.repository()).default_branch)
    return await view.config(head) if head else Config()


def _may_be_work(issue: Issue, config: Config | BrokenConfig, since: float) -> bool:
    if issue.is_pull_request:
        return any(map(kinds.of_pull_request_label, issue.labels))
    if isinstance(config, BrokenConfig):
        return bool(issue.labels)
    is_new = config.triage.new_issues and issue.created_at >= since
    return is_new or any(map(config.pipeline, issue.labels))
