"""One work item, with all that the ledger has on it."""

import re
from dataclasses import dataclass

from bot.domain.admission import Crowd
from bot.domain.budget import work_account
from bot.domain.commands import PREFIX
from bot.domain.dossier import Dossier, Logged
from bot.domain.effects import Effect
from bot.domain.lifecycles import Reason
from bot.domain.policy import card
from bot.domain.policy.plan import Plan
from bot.domain.records import Attempt, Snapshot, Work
from bot.domain.wording import cards
from bot.domain.wording.reasons import wording_for
from bot.ledger import dossiers, spending
from bot.ledger.boards import work_items
from bot.ledger.boards.work_items import Item
from bot.ledger.database import Transaction
from bot.web.dashboard.surroundings import Surroundings, surroundings
from bot.web.dashboard.visits import Visit, not_found

COMMANDS = ("approve", "resolve", "retry", "stop")
_HEADING = re.compile(r"\A#+ .*\n+")


@dataclass(frozen=True)
class Case:
    item: Item
    dossier: Dossier
    around: Surroundings
    places: dict[str, int]
    facts: cards.Facts
    # The commit that waits for approval. In a pipeline, the last attempt may be a review of it.
    to_approve: str | None

    @property
    def work(self) -> Work:
        return self.item.work

    @property
    def attempts(self) -> list[Attempt]:
        return self.dossier.attempts_at(self.work)

    @property
    def log(self) -> list[Logged]:
        return [each for each in self.dossier.log if each.event.work_id == self.work.work_id]

    @property
    def effects(self) -> list[Effect]:
        """By the log, because every round edits a card that is in the first one's name."""
        logged = {each.event.effect_id for each in self.log}
        return [each for each in self.dossier.effects if each.effect_id in logged]

    @property
    def commits(self) -> dict[str, Attempt]:
        """Each stored commit with the last attempt that offered it, the latest last."""
        offered = {a.artifact_version: a for a in self.attempts if a.artifact_version}
        return {
            commit: attempt
            for commit, attempt in sorted(offered.items(), key=lambda each: each[1].number)
            if self.dossier.artifact(self.work.work_id, commit)
        }

    @property
    def latest_round(self) -> Work:
        return self.dossier.works[-1]

    @property
    def explanation(self) -> str:
        """What the card says under its headline, in Markdown."""
        return _HEADING.sub("", cards.summary(self.facts))

    @property
    def offers(self) -> list[str]:
        """The commands that the card suggests, and stop. Policy still judges each one given."""
        if self.work != self.latest_round:
            return []
        action = wording_for(self.work.reason, self.work.kind).action
        return [
            command
            for command in COMMANDS
            if (self.work.is_live if command == "stop" else f"{PREFIX} {command}" in action)
        ]


async def asked_item(tx: Transaction, visit: Visit) -> Item:
    item = await work_items.find(tx, visit.viewer.scope, visit.request.match_info["work_id"])
    if item is None:
        raise not_found()
    return item


async def asked_case(tx: Transaction, visit: Visit) -> Case:
    item = await asked_item(tx, visit)
    work, dossier = item.work, await dossiers.load(tx, item.key, lock=False)
    around = await surroundings(tx, visit, item.key.repository_id)
    places = await work_items.places(tx, [item])
    # The ledger's own snapshot is of the latest round, and this may be an earlier one.
    snapshot = Snapshot(
        key=item.key,
        installed=dossier.installed,
        now=tx.now,
        revision=0,
        effects=dossier.effects,
        work=work,
        manifest=dossier.manifests.get(work.input_state_id or ""),
        attempts=tuple(dossier.attempts_at(work)),
        verifications=dossier.verifications,
        crowd=Crowd(place=places.get(work.work_id, len(places) + 1)),
        spent=await spending.spent(tx, work_account(work.work_id)),
        is_paused=around.is_paused(item.key.repository_id),
    )
    plan = Plan(snapshot, visit.site.rules)
    waiting = plan.attempt if work.reason is Reason.APPROVAL else None
    to_approve = waiting.artifact_version if waiting else None
    return Case(item, dossier, around, places, card.facts(plan), to_approve)
