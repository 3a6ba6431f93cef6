"""Chooses what people do: at random, in the middle of a job, or as a card asks."""

from collections import Counter

from bot.domain.config import DEFAULT_LABEL
from bot.domain.lifecycles import Reason
from bot.domain.markers import checkpoint_of
from bot.ledger.attempts import Claim
from bot.ledger.outbox import Taken
from lab.github.model import Issue
from lab.people import Refused
from lab.simulation.acts import Act, Acts, NotPossibleError
from lab.simulation.checks.reviews import ReviewChecks
from lab.simulation.checks.writes import WriteChecks, card_of
from lab.simulation.facts import Facts
from lab.simulation.habits import RACES, REMEDIES, THEMED_WHIMS, WHIMS
from lab.simulation.jobs import Job
from lab.simulation.stage import RULES, Stage
from lab.simulation.standing import Standing, standing_of

_READY = (Reason.REVIEW, Reason.KEPT_AS_DRAFT, Reason.UNVERIFIED)
_LOSSES_OF_ACCESS = (Acts.archive, Acts.suspend, Acts.uninstall)
_TRIES = 8
_PATIENCE_SECONDS = 2 * RULES.sweep_seconds


class Crowd:
    def __init__(self, stage: Stage, facts: Facts, writes: WriteChecks) -> None:
        self._stage = stage
        self._facts = facts
        self._writes = writes
        self._reviews = ReviewChecks(stage, writes)
        self._whims = stage.some_of(WHIMS)
        self._most_issues = stage.pick({1: 14, 2: 14 if stage.theme == "courtesy" else 3, 3: 1})
        self._has_access = True
        self._helped_at: dict[Standing, float] = {}
        self._turns: Counter[tuple[int, Reason]] = Counter()
        self.issues: list[Issue] = []

    @property
    def has_a_turn(self) -> bool:
        work = standing_of(self._stage, self.issues[0].number) if self.issues else None
        if work is None or work.reason is Reason.IN_DOUBT:
            return False
        return work.reason in REMEDIES or work.reason.state.is_terminal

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
        work = standing_of(stage, issue.number)
        # A merge ends the story, so people are in no hurry.
        whim_chance = 0.85 if work and work.reason in _READY else 0.6
        if stage.strikes(whim_chance) or not await self._help(issue):
            await self._act_on_whim(issue)

    async def help_to_publish(self) -> bool:
        """False once the first issue has a pull request."""
        work = standing_of(self._stage, self.issues[0].number)
        if self._stage.repository.pull_requests:
            return False
        if work is None or work.reason.state.is_terminal:
            return await self._do(Acts.relabel, self.issues[0])
        await self._help(self.issues[0])
        return True

    async def interfere(self, job: Job) -> None:
        issue = self._stage.repository.issues.get(job.issue or 0)
        if issue is None or issue not in self.issues:
            return
        doing = "work" if isinstance(job.item, Claim) else ""
        awkward = RACES.get(job.item.effect.kind if isinstance(job.item, Taken) else doing)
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
            if work.reason in _READY and self._reviews.is_answer_owed(issue, work.branch):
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
        if work is None or work.reason not in REMEDIES:
            return False
        options, turn = REMEDIES[work.reason], (issue.number, work.reason)
        for _ in options:
            self._turns[turn] += 1
            if await self._do(options[(self._turns[turn] - 1) % len(options)], issue):
                return True
        return False

    async def _act_on_whim(self, issue: Issue) -> None:
        stage, theme = self._stage, THEMED_WHIMS[self._stage.theme]
        whims = theme if theme and stage.strikes(0.75) else self._whims
        for _ in range(_TRIES):
            if await self._do(stage.pick(whims), issue):
                return

    async def file_issue(self, *, is_wanted: bool = False) -> None:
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
        if stage.random.random() < 0.5:
            await self._do(Acts.ci_passes_on_main, self.issues[-1])
        if not labels and (is_wanted or stage.strikes(0.9)):
            await self._do(Acts.label, self.issues[-1])
        elif by == "outsider" and (is_wanted or stage.strikes(0.5)):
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
