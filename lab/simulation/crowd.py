"""Chooses what people do: at random, in the middle of a job, or as a card asks."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping

from bot.domain.config import DEFAULT_LABEL
from bot.domain.lifecycles import Reason
from bot.domain.markers import checkpoint_of
from bot.ledger.attempts import Claim
from bot.ledger.outbox import Taken
from lab.github.model import Issue
from lab.people import Refused
from lab.simulation.acts import Acts, NotPossibleError
from lab.simulation.checks.writes import WriteChecks, card_of
from lab.simulation.facts import Facts
from lab.simulation.jobs import Job
from lab.simulation.stage import RULES, Stage
from lab.simulation.standing import Standing, standing_of

Act = Callable[[Acts], Awaitable[str]]

_WHIMS: Mapping[Act, float] = {
    Acts.command: 5,
    **dict.fromkeys((Acts.label, Acts.relabel, Acts.retry, Acts.approve_as_outsider), 3),
    **dict.fromkeys((Acts.edit, Acts.chat, Acts.edit_comment, Acts.delete_revision), 2),
    **dict.fromkeys((Acts.unlabel, Acts.stop, Acts.label_as_triager, Acts.push_to_main), 1),
    **dict.fromkeys((Acts.delete_card, Acts.edit_card, Acts.lock, Acts.close_issue), 1),
    **dict.fromkeys((Acts.rename_repository, Acts.archive, Acts.suspend, Acts.uninstall), 0.4),
    **dict.fromkeys((Acts.remove_issue, Acts.break_configuration), 0.4),
    Acts.approve_another_commit: 1,
    # These need a branch, so they get their chance less often.
    **dict.fromkeys((Acts.ci_fails, Acts.ci_reports_on_old_commit, Acts.push_to_branch), 7),
    **dict.fromkeys((Acts.ci_passes, Acts.command_on_pull_request), 4),
    **dict.fromkeys((Acts.close_pull_request, Acts.delete_branch, Acts.return_to_draft), 2),
    Acts.merge: 1,
}
# The acts that are most awkward while a worker runs, or an effect of some kind is on its way.
_RACES: Mapping[str, tuple[Act, ...]] = {
    "work": (Acts.stop, Acts.unlabel, Acts.relabel, Acts.edit, Acts.chat),
    "push": (*[Acts.take_branch] * 4, Acts.delete_branch, Acts.relabel),
    "pull_request": (Acts.close_pull_request, Acts.delete_branch, Acts.relabel),
    "ready": (Acts.push_to_branch, Acts.ci_fails, Acts.close_pull_request),
    "comment": (Acts.delete_card, Acts.command),
}
# What each card asks for. Where it offers a choice, people take the options in turn.
_REMEDIES: Mapping[Reason, tuple[Act, ...]] = {
    Reason.APPROVAL: (Acts.approve,),
    **dict.fromkeys(
        (
            Reason.CHECKS,
            Reason.CHECKS_MISSING,
            Reason.CHECKS_CANCELLED,
            Reason.CHECKS_INFRASTRUCTURE,
            Reason.CHECKS_AWAITING_APPROVAL,
        ),
        (Acts.ci_passes,),
    ),
    Reason.CHECKS_FAILED: (Acts.retry, Acts.ci_passes),
    **dict.fromkeys(
        (Reason.REVIEW, Reason.TAKEN_OVER, Reason.KEPT_AS_DRAFT, Reason.UNVERIFIED),
        (Acts.merge, Acts.close_pull_request),
    ),
    **dict.fromkeys((Reason.EARLIER_PULL_REQUEST, Reason.CONFLICT), (Acts.close_pull_request,)),
    **dict.fromkeys(
        (Reason.VERIFIER_INCONCLUSIVE, Reason.INFRASTRUCTURE, Reason.BRANCH_UNFINISHED),
        (Acts.retry,),
    ),
    **dict.fromkeys((Reason.FOREIGN_COMMIT, Reason.IN_DOUBT), (Acts.resolve,)),
    Reason.REFUSED_BY_GITHUB: (Acts.resolve, Acts.retry, Acts.close_pull_request),
    Reason.CONFIG_INVALID: (Acts.mend_configuration,),
    Reason.TASK_UNAVAILABLE: (Acts.relabel,),
}
_LOSSES_OF_ACCESS = (Acts.archive, Acts.suspend, Acts.uninstall)
_TRIES = 8
_PATIENCE_SECONDS = 2 * RULES.sweep_seconds


class Crowd:
    def __init__(self, stage: Stage, facts: Facts, writes: WriteChecks) -> None:
        self._stage = stage
        self._facts = facts
        self._writes = writes
        self._whims = stage.some_of(_WHIMS)
        self._most_issues = stage.pick({1: 14, 2: 4, 3: 1})
        self._has_access = True
        self._helped_at: dict[Standing, float] = {}
        self._turns: Counter[tuple[int, Reason]] = Counter()
        self.issues: list[Issue] = []

    async def act(self) -> None:
        stage = self._stage
        if not self._has_access:
            if stage.random.random() < 0.6:
                await self._do(Acts.restore_access, self.issues[0])
                return
        elif len(self.issues) < self._most_issues and (not self.issues or stage.strikes(0.4)):
            await self.file_issue()
            return
        issue = stage.random.choice(self.issues)
        if stage.strikes(0.65) or not await self._help(issue):
            await self._act_on_whim(issue)

    async def help_to_publish(self) -> bool:
        """False once the first issue has a pull request, or never will."""
        work = standing_of(self._stage, self.issues[0].number)
        if self._stage.repository.pull_requests or (work and work.reason.state.is_terminal):
            return False
        await self._help(self.issues[0])
        return True

    async def interfere(self, job: Job) -> None:
        issue = self._stage.repository.issues.get(job.issue or 0)
        if issue is None or issue not in self.issues:
            return
        doing = "work" if isinstance(job.item, Claim) else ""
        awkward = _RACES.get(job.item.effect.kind if isinstance(job.item, Taken) else doing)
        if not awkward or not await self._do(self._stage.random.choice(awkward), issue):
            await self._act_on_whim(issue)

    async def make_amends(self) -> None:
        """Removes the obstacles that would keep a card from saying anything."""
        if not self._has_access:
            await self._do(Acts.restore_access, self.issues[0])
        for issue in self.issues:
            if issue.locked:
                await self._do(Acts.lock, issue)

    async def follow_cards(self) -> bool:
        """Does what the cards ask, and does it again where that led nowhere."""
        now, has_acted = self._stage.clock.now, False
        for issue in self.issues:
            work = standing_of(self._stage, issue.number)
            if work is None or not self._card_agrees(issue, work):
                continue
            # That card asks for nothing unless the doubt lasts.
            first_at = work.since + (_PATIENCE_SECONDS if work.reason is Reason.IN_DOUBT else 0)
            helped_at = self._helped_at.get(work)
            if now >= (helped_at + _PATIENCE_SECONDS if helped_at else first_at):
                self._helped_at[work] = now
                has_acted |= await self._help(issue)
        return has_acted

    def _card_agrees(self, issue: Issue, work: Standing) -> bool:
        """Where a person deleted or overwrote the card, they go by `jobcard status`."""
        cards = self._writes.standing(card_of(issue.number))
        shown = checkpoint_of(cards[0].body) if cards else None
        return shown is None or shown.reason is work.reason

    async def _help(self, issue: Issue) -> bool:
        work = standing_of(self._stage, issue.number)
        if work is None or work.reason not in _REMEDIES:
            return False
        options, turn = _REMEDIES[work.reason], (issue.number, work.reason)
        for _ in options:
            self._turns[turn] += 1
            if await self._do(options[(self._turns[turn] - 1) % len(options)], issue):
                return True
        return False

    async def _act_on_whim(self, issue: Issue) -> None:
        for _ in range(_TRIES):
            if await self._do(self._stage.pick(self._whims), issue):
                return

    async def file_issue(self) -> None:
        stage, repository = self._stage, self._stage.repository
        by = stage.pick({"maintainer": 3, "outsider": 2})
        words = self._facts.foreign_word if by == "outsider" else lambda: "It is wrong."
        labels = [DEFAULT_LABEL] if stage.strikes(0.25) else []
        number = stage.github.acts.file_from_template(
            repository.full_name, words(), words(), labels, by
        )
        self._facts.catch_up(repository.branches)
        self.issues.append(repository.issues[number])
        stage.journal.note(f"person #{number}", f"{by} files it" + " from a template" * len(labels))
        if stage.strikes(0.5):
            await self._do(Acts.ci_passes_on_main, self.issues[-1])
        if not labels and stage.strikes(0.9):
            await self._do(Acts.label, self.issues[-1])
        elif by == "outsider" and stage.strikes(0.5):
            await self._do(Acts.relabel, self.issues[-1])

    async def _do(self, act: Act, issue: Issue) -> bool:
        stage = self._stage
        if issue.fate and act is not Acts.restore_access:
            return False
        branches = stage.repository.branches
        try:
            done = await act(Acts(stage, self._facts, self._writes, issue))
        except (NotPossibleError, Refused):
            return False
        finally:
            self._facts.catch_up(branches)
            stage.github.exchanges.clear()
        stage.journal.note(f"person #{issue.number}", done)
        stage.journal.count("Acts", act.__name__)
        if act in _LOSSES_OF_ACCESS or act is Acts.restore_access:
            self._has_access = act is Acts.restore_access
        return True
