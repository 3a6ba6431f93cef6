"""Chooses what people do: at random, in the middle of a job, or as a card asks."""

from collections import Counter

from bot.domain import kinds
from bot.domain.lifecycles import Reason
from bot.domain.markers import checkpoint_of
from bot.ledger.attempts import Claim
from bot.ledger.outbox import Taken
from lab.people import Refused
from lab.simulation.acts import Act, Acts, NotPossibleError
from lab.simulation.checks.reviews import ReviewChecks
from lab.simulation.checks.writes import WriteChecks, card_of
from lab.simulation.facts import Facts
from lab.simulation.habits import RACES, REMEDIES, THEMED_WHIMS, WHIMS
from lab.simulation.jobs import Job
from lab.simulation.openings import open_subject
from lab.simulation.stage import RULES, Stage
from lab.simulation.standing import Standing, standing_of, subjects_with_work
from lab.simulation.subjects import Subject
from lab.simulation.witness import Witness

_READY = (Reason.REVIEW, Reason.KEPT_AS_DRAFT, Reason.UNVERIFIED)
_LOSSES_OF_ACCESS = (Acts.archive, Acts.suspend, Acts.uninstall)
_TRIES = 8
# Each act makes more jobs to interfere with, so some histories would never end their storm.
_MOST_RACES = 12
_PATIENCE_SECONDS = 2 * RULES.sweep_seconds


class Crowd:
    def __init__(self, stage: Stage, facts: Facts, witness: Witness, writes: WriteChecks) -> None:
        self._stage = stage
        self._facts = facts
        self._witness = witness
        self._writes = writes
        self._reviews = ReviewChecks(stage, facts, writes)
        self._whims = stage.some_of(WHIMS)
        needs_two = stage.theme in ("courtesy", "triage")
        self._most_opened = stage.pick({1: 14, 2: 14 if needs_two else 3, 3: 1})
        self._has_access = True
        self._has_broken_configuration = False
        self._races = 0
        self._helped_at: dict[Standing, float] = {}
        self._turns: Counter[tuple[Subject, Reason]] = Counter()
        self._opened: list[Subject] = []

    @property
    def subjects(self) -> list[Subject]:
        asked = {fact.subject for fact in self._facts.all if fact.is_ask and fact.subject}
        found = {*self._opened, *asked, *subjects_with_work(self._stage)}
        return sorted(each for each in found if each.kind != "none")

    @property
    def has_a_turn(self) -> bool:
        works = [standing_of(self._stage, each) for each in self.subjects]
        return any(works) and all(
            work.reason.state.is_terminal
            or (work.reason in REMEDIES and work.reason is not Reason.IN_DOUBT)
            for work in filter(None, works)
        )

    async def act(self) -> None:
        stage = self._stage
        if not self._has_access:
            if stage.random.random() < 0.6:
                await self._do(Acts.restore_access, self._opened[0])
                return
        elif len(self._opened) < self._most_opened and (not self._opened or stage.strikes(0.4)):
            await self.open_subject()
            return
        subject = stage.random.choice(self.subjects)
        work = standing_of(stage, subject)
        # A merge ends the story, so people are in no hurry, unless a backport is to follow.
        is_ending = work and work.reason in _READY and stage.theme != "backport"
        if stage.strikes(0.85 if is_ending else 0.6) or not await self._help(subject):
            await self._act_on_whim(subject)

    async def help_to_publish(self) -> bool:
        """False once the first subject has a pull request, or its theme needs none."""
        stage, first = self._stage, self._opened[0]
        work = standing_of(stage, first)
        if stage.theme == "backport" and work and work.reason is Reason.MERGED:
            await self._do(Acts.ask_for_a_backport, first)
            return False
        if work is None or work.reason.state.is_terminal:
            return await self._do(Acts.relabel, first)
        is_published = first.kind == kinds.FIX and stage.repository.pull_requests
        return (stage.theme == "backport" or not is_published) and await self._help(first)

    async def interfere(self, job: Job) -> None:
        if job.subject not in self.subjects or self._races == _MOST_RACES:
            return
        self._races += 1
        doing = "work" if isinstance(job.item, Claim) else ""
        awkward = RACES.get(job.item.effect.kind if isinstance(job.item, Taken) else doing)
        if not awkward or not await self._do(self._stage.random.choice(awkward), job.about):
            await self._act_on_whim(job.about)

    async def make_amends(self) -> None:
        """Removes the obstacles that would keep a card from saying anything."""
        if not self._has_access:
            await self._do(Acts.restore_access, self._opened[0])
        if self._has_broken_configuration:
            await self._do(Acts.mend_configuration, self._opened[0])
        for issue in self._stage.repository.issues.values():
            if issue.locked:
                await self._do(Acts.lock, Subject(issue.number))

    async def follow_cards(self) -> bool:
        """Does what the cards ask, and does it again where that led nowhere."""
        now, has_acted = self._stage.clock.now, False
        for subject in self.subjects:
            work = standing_of(self._stage, subject)
            if work is None or not self._card_agrees(work):
                continue
            if work.reason in _READY and self._reviews.is_answer_owed(work):
                continue
            # That card asks for nothing unless the doubt lasts.
            first_at = work.since + (_PATIENCE_SECONDS if work.reason is Reason.IN_DOUBT else 0)
            helped_at = self._helped_at.get(work)
            if now >= (helped_at + _PATIENCE_SECONDS if helped_at else first_at):
                self._helped_at[work] = now
                has_acted |= await self._help(subject)
        return has_acted

    async def open_subject(self, *, is_wanted: bool = False) -> None:
        stage, branches = self._stage, self._stage.repository.branches
        subject = await open_subject(stage, self._facts)
        self._witness.catch_up(branches)
        stage.github.exchanges.clear()
        self._opened.append(subject)
        issue = stage.repository.issues[subject.number]
        if stage.random.random() < 0.5:
            await self._do(Acts.ci_passes_on_main, subject)
        if stage.theme == "pipeline" and stage.random.random() < 0.3:
            await self._do(Acts.block, subject)
        if subject.kind == kinds.TRIAGE and stage.triages_new_issues:
            return
        if not issue.labels and (is_wanted or stage.strikes(0.9)):
            await self._do(Acts.label, subject)
        elif issue.author.login == "outsider" and (is_wanted or stage.strikes(0.5)):
            await self._do(Acts.relabel, subject)

    def _card_agrees(self, work: Standing) -> bool:
        """Where a person deleted or overwrote the card, they go by `jobcard status`."""
        cards = self._writes.standing(card_of(work.subject))
        shown = checkpoint_of(cards[0].body) if cards else None
        return shown is None or shown.reason is work.reason

    async def _help(self, subject: Subject) -> bool:
        work = standing_of(self._stage, subject)
        if work is None or work.reason not in REMEDIES:
            return False
        options, turn = REMEDIES[work.reason], (subject, work.reason)
        for _ in options:
            self._turns[turn] += 1
            if await self._do(options[(self._turns[turn] - 1) % len(options)], subject):
                return True
        return False

    async def _act_on_whim(self, subject: Subject) -> None:
        stage, theme = self._stage, THEMED_WHIMS[self._stage.theme]
        whims = theme if theme and stage.strikes(0.7) else self._whims
        for _ in range(_TRIES):
            if await self._do(stage.pick(whims), subject):
                return

    async def _do(self, act: Act, subject: Subject) -> bool:
        stage = self._stage
        if stage.repository.issues[subject.number].fate and act is not Acts.restore_access:
            return False
        branches = stage.repository.branches
        try:
            done = await act(Acts(stage, self._facts, self._writes, subject))
        except (NotPossibleError, Refused):
            return False
        finally:
            self._witness.catch_up(branches)
            stage.github.exchanges.clear()
        stage.journal.note(f"person {subject}", done)
        stage.journal.count("Acts", act.__name__)
        if act in _LOSSES_OF_ACCESS or act is Acts.restore_access:
            self._has_access = act is Acts.restore_access
        if act in (Acts.break_configuration, Acts.mend_configuration):
            self._has_broken_configuration = act is Acts.break_configuration
        return True
