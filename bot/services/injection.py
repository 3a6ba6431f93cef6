"""Injects faults into a scratch copy of an issue's records, through the ledger's own code.

It is given a dossier and never the live ledger, so it cannot change live state.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from bot.domain import identities, sending
from bot.domain.audit.maps import Facts, timeline
from bot.domain.audit.report import Trial
from bot.domain.config import Config
from bot.domain.dossier import Dossier
from bot.domain.effects import CARD_SLOT, Effect, PostComment, Receipt, Request
from bot.domain.inputs import Manifest, Task
from bot.domain.invariants import violations
from bot.domain.lifecycles import AttemptState, Cause, EffectState, Reason
from bot.domain.policy.plan import Plan
from bot.domain.records import Attempt, Work
from bot.domain.rules import Rules
from bot.ledger import attempts, dossiers, issues, outbox, snapshots
from bot.ledger.attempts import Claim, Ending
from bot.ledger.database import Ledger, Transaction
from bot.ledger.schema import migrate

T = TypeVar("T")

_ACTOR = "audit"
_LEASE_SECONDS = 60
# A lost reply takes three turns of the publisher. The bound ends a run that resends for ever.
_MOST_TURNS = 6


class _Scratch:
    """A ledger that holds one issue, on a clock that the trial moves."""

    def __init__(self, path: Path, original: Dossier, rules: Rules) -> None:
        self.original, self.rules, self.now = original, rules, original.now
        self.ledger = Ledger(path, lambda: self.now)
        self.steps: list[str] = []

    async def run(self, action: Callable[[Transaction], Awaitable[T]]) -> T:
        async with self.ledger.transaction() as tx:
            return await action(tx)

    async def read(self) -> Dossier:
        return await self.run(lambda tx: dossiers.load(tx, self.original.key))

    async def decide(self, rule: Callable[[Plan], object]) -> None:
        """A look by the scheduler, with this one rule and without GitHub."""
        async with self.ledger.transaction() as tx:
            look = await issues.claim_look(tx, _LEASE_SECONDS)
            plan = Plan(await snapshots.load(tx, self.original.key), self.rules)
            rule(plan)
            await snapshots.commit(tx, plan.snapshot, plan.decision)
            if look:
                await issues.finish_look(tx, look, tx.now + self.rules.sweep_seconds)

    async def conclude(
        self, fault: str, contracts: tuple[str, ...], state: Facts, breaches: list[str]
    ) -> Trial:
        after, known = await self.read(), violations(self.original)
        caused = [v for v in violations(after) if v.contract in contracts and v not in known]
        breaches = [*breaches, *map(str, caused)]
        events = timeline(after.log[len(self.original.log) :])
        return Trial(fault, contracts, self.steps, events, state, breaches, held=not breaches)


@asynccontextmanager
async def _scratch(dossier: Dossier, rules: Rules) -> AsyncIterator[_Scratch]:
    with TemporaryDirectory(prefix="jobcard-audit-") as directory:
        scratch = _Scratch(Path(directory, "ledger.db"), dossier, rules)
        try:
            await migrate(scratch.ledger)
            await scratch.run(lambda tx: dossiers.copy_into(tx, dossier))
            yield scratch
        finally:
            await scratch.ledger.close()


async def inject_faults(dossier: Dossier, rules: Rules) -> list[Trial]:
    return [await _late_completion(dossier, rules), await _lost_reply(dossier, rules)]


async def _late_completion(dossier: Dossier, rules: Rules) -> Trial:
    async with _scratch(dossier, rules) as scratch:
        late = await _attempt_that_has_ended(scratch)
        before = await scratch.read()
        work = next(each for each in before.works if each.work_id == late.work_id)
        manifest = before.manifests[late.input_state_id]
        claim = Claim(before.key, before.installed, work, late, manifest, ())
        # The opposite of what is on record, so that a write that gets through shows.
        cause = Cause.AGENT_FAILED if late.state is AttemptState.SUCCESS else Cause.ACCEPTED
        scratch.steps.append(
            f"Attempt {late.attempt_id} is on record as {late.state}. "
            f"Its worker now reports {cause.state}, under epoch {late.epoch}."
        )
        is_taken = await scratch.run(lambda tx: attempts.end(tx, claim, Ending(cause)))
        after = await scratch.read()
        logged = [each.event.kind for each in after.log[len(before.log) :]]
        breaches = {
            "the ledger accepted the late result": is_taken,
            "the records changed": (after.works, after.attempts) != (before.works, before.attempts),
            "no refusal was recorded": "refusal" not in logged,
        }
        state: Facts = {
            "attempt": next(a.state for a in after.attempts if a.attempt_id == late.attempt_id),
            "work": next(w.state for w in after.works if w.work_id == late.work_id),
        }
        return await scratch.conclude("late_completion", ("I2", "I3"), state, _found(breaches))


async def _attempt_that_has_ended(scratch: _Scratch) -> Attempt:
    """One that was really replaced if there is one, else the latest, ended here if need be."""
    if not scratch.original.attempts:
        scratch.steps.append("No attempt is on record, so the work is queued and claimed.")
        await scratch.decide(_queue)
        await scratch.run(lambda tx: attempts.claim(tx, _ACTOR, lambda *_: _ACTOR, _LEASE_SECONDS))
    dossier = await scratch.read()
    replaced = (AttemptState.LOST, AttemptState.SUPERSEDED)
    chosen = ([each for each in dossier.attempts if each.state in replaced] or dossier.attempts)[-1]
    if not chosen.state.is_live:
        return chosen
    scratch.steps.append(f"The lease of attempt {chosen.attempt_id} runs out.")
    scratch.now = max(scratch.now, dossier.leases.get(chosen.attempt_id, 0))
    await scratch.run(attempts.expire_one)
    return (await scratch.read()).attempts[-1]


def _queue(plan: Plan) -> None:
    """Put work in line, making up only what it lacks: a live round, or an input state."""
    if not plan.is_live:
        ended, work_id = plan.work, identities.digest(_ACTOR, plan.work.work_id)
        branch = identities.branch_name(work_id, plan.number)
        round_, asked = ended.round + 1, Reason.ASKED
        plan.begin(
            Work(work_id, ended.kind, round_, branch, ended.label, _ACTOR, _ACTOR, asked, plan.now)
        )
    if plan.manifest is None:
        task = Task(_ACTOR, "", is_from_outsider=False)
        plan.freeze(Manifest(plan.snapshot.key.repository_id, "", task, Config()), "")
    plan.move(Reason.QUEUED, actor=_ACTOR)


async def _lost_reply(dossier: Dossier, rules: Rules) -> Trial:
    request, slot, owner = _write_to_repeat(dossier, rules)
    log = tuple(each for each in dossier.log if each.event.kind != "effect")
    async with _scratch(replace(dossier, effects=(), log=log), rules) as scratch:

        def want(plan: Plan) -> None:
            plan.want(request, slot, owner=owner)

        scratch.steps.append(f"The outbox is emptied, and the {request.kind} is intended afresh.")
        sends = 0
        for _ in range(_MOST_TURNS):
            await scratch.decide(want)
            taken = await scratch.run(
                lambda tx: outbox.take(tx, _ACTOR, _LEASE_SECONDS, dossier.now)
            )
            if taken is None:
                break
            sends += taken.effect.state is EffectState.SENDING
            outcome = _answer(scratch, taken.effect)
            async with scratch.ledger.transaction() as tx:
                if outcome.state is taken.effect.state:
                    await outbox.postpone(tx, taken, (outcome.due_at or tx.now) - tx.now)
                else:
                    await outbox.settle(tx, taken, outcome, wakes=True)
            scratch.now = outcome.due_at or outcome.retry_at or scratch.now
        (effect,) = (await scratch.read()).effects
        breaches = {
            "the write was sent again, though GitHub had it": sends > 1,
            "the ledger never learnt that it was made": effect.state is not EffectState.COMMITTED,
        }
        state: Facts = {"effect": effect.state, "sends": sends}
        return await scratch.conclude("lost_reply", ("I5",), state, _found(breaches))


def _write_to_repeat(dossier: Dossier, rules: Rules) -> tuple[Request, str, str]:
    """The write whose duplicate would matter most, with its slot and its work."""
    if not dossier.effects:
        return PostComment(dossier.key.number, ""), CARD_SLOT, dossier.works[0].work_id

    def harm(effect: Effect) -> tuple[bool, ...]:
        rule = rules.effects[effect.kind]
        return effect.kind == "pull_request", rule.gates_work, rule.resend == "converged"

    effect = max(reversed(dossier.effects), key=harm)
    return effect.request, effect.slot, effect.work_id


def _answer(scratch: _Scratch, effect: Effect) -> Effect:
    """Plays a GitHub that commits every send, answers none, and shows it only after a while."""
    now = scratch.now
    if effect.state is EffectState.SENDING:
        scratch.steps.append("The publisher sends it. GitHub commits it, and the reply is lost.")
        return sending.in_doubt(effect, "the reply was lost", now)
    if now == effect.since:
        scratch.steps.append("The publisher looks it up at once. The read lags and shows nothing.")
        return sending.not_found(effect, now, scratch.rules.lag_seconds, now)
    scratch.steps.append("The publisher looks it up again, and finds it.")
    return sending.committed(effect, Receipt("found by the look-up"), now)


def _found(breaches: dict[str, bool]) -> list[str]:
    return [breach for breach, has_happened in breaches.items() if has_happened]
