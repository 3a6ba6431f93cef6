"""A decision in the making. Every rule reads and changes the issue's records through it."""

from dataclasses import replace
from typing import Any

from bot.domain import identities
from bot.domain.course import course_of
from bot.domain.effects import Effect, Receipt, Request
from bot.domain.evidence import Evidence, evidence_for
from bot.domain.inputs import Manifest
from bot.domain.lifecycles import AttemptState, Cause, EffectState, Reason, WorkState
from bot.domain.records import Attempt, Decision, Event, Snapshot, Work, work_event
from bot.domain.rules import Rules

SCHEDULER = "scheduler"


class Plan:
    def __init__(self, snapshot: Snapshot, rules: Rules) -> None:
        self.snapshot = snapshot
        self.rules = rules
        self.now = snapshot.now
        self.number = snapshot.key.number
        self.latest = snapshot.work
        self.manifest = snapshot.manifest
        self.attempts = list(snapshot.attempts)
        self.effects = {effect.effect_id: effect for effect in snapshot.effects}
        self.decision = Decision()
        self._wanted: set[str] = set()

    @property
    def work(self) -> Work:
        assert self.latest
        return self.latest

    @property
    def is_live(self) -> bool:
        return self.latest is not None and self.latest.is_live

    @property
    def attempt(self) -> Attempt | None:
        """The latest at the present stage of what is asked now. In the end, the one to publish."""
        last = self.attempts[-1] if self.attempts else None
        wanted = (self.work.ask, self.work.input_state_id)
        if not last or not self.manifest:
            return None
        course = course_of(self.work, self.manifest, self.attempts)
        if course.stage is None:
            return course.latest or course.finished[-1]
        is_current = (last.ask, last.input_state_id) == wanted
        return last if is_current and last.state is not AttemptState.SUCCESS else None

    @property
    def is_published(self) -> bool:
        """The branch is at what the present input state led to."""
        attempt = self.attempt
        is_accepted = attempt is not None and attempt.cause is Cause.ACCEPTED
        return bool(attempt and is_accepted and attempt.artifact_version == self.work.head)

    @property
    def is_pushing(self) -> bool:
        """An earlier round's push, to another branch, does not count."""
        own = (each for each in self.effects.values() if each.work_id == self.work.work_id)
        return any(each.kind == "push" and each.is_in_flight for each in own)

    def evidence_for(self, commit: str) -> Evidence:
        assert self.manifest
        return evidence_for(commit, self.manifest, self.snapshot.verifications)

    def ask_again(self, key: str, actor: str) -> None:
        """A person's new word: the inputs are read afresh, with a new budget of attempts."""
        self.thaw()
        has_place = self.work.has_place and self.work.head is not None
        self.update(ask=key, asked_by=actor, approved_commit=None, has_place=has_place)
        self.update(repairs=0, refreshes=0)
        self.allow_resending()
        self.move(Reason.ASKED, actor=actor)

    def begin(self, work: Work) -> None:
        self.latest, self.manifest, self.attempts = work, None, []
        self.update()
        self.log("work", work.state, f"{work.reason}: round {work.round}", actor=work.asked_by)

    def update(self, **changes: Any) -> None:
        work = replace(self.work, **changes)
        self.latest = work
        if work != self.snapshot.work or work.work_id in self.decision.works:
            self.decision.works[work.work_id] = work

    def freeze(self, manifest: Manifest, base_branch: str) -> None:
        self.manifest = manifest
        self.decision.manifests.append(manifest)
        self.update(input_state_id=manifest.input_state_id, base_branch=base_branch)

    def thaw(self) -> None:
        """Drop the input state, and with it whatever is running on it."""
        self._withdraw_attempt()
        self.manifest = None
        self.update(input_state_id=None, attempt_id=None, not_before=0)

    def move(self, reason: Reason, detail: str = "", actor: str = SCHEDULER) -> None:
        work = self.work
        assert work.is_live, "ended work stays ended"
        if reason.state is WorkState.CANCELLED:
            self._withdraw_attempt()
            self.update(epoch=work.epoch + 1)
        elif reason not in (Reason.WORKING, Reason.VERIFYING) and self._withdraw_attempt():
            self.update(attempt_id=None)
        self.update(reason=reason, detail=detail)
        if reason is not work.reason:
            self.update(since=self.now, rank=self.now)
            self.log("work", reason.state, f"{reason}: {detail}".removesuffix(": "), actor=actor)

    def defer_to_authority(self, conflict: str, detail: str = "", actor: str = SCHEDULER) -> None:
        """The ledger and GitHub disagree. `authority.yaml` says who is right and what follows."""
        ruling = self.rules.authority.rulings[conflict]
        if ruling.then is not self.work.reason:
            winner = self.rules.authority.facts[ruling.fact]
            self.log("ruling", conflict, f"{winner} is right about {ruling.fact}", actor=actor)
        if ruling.then:
            self.move(ruling.then, detail, actor)

    def _withdraw_attempt(self) -> bool:
        if not self.attempts or not self.attempts[-1].state.is_live:
            return False
        cause = Cause.WITHDRAWN
        attempt = replace(self.attempts[-1], state=cause.state, cause=cause, ended_at=self.now)
        self.attempts[-1] = self.decision.attempts[attempt.attempt_id] = attempt
        self.log("attempt", attempt.state, cause)
        return True

    def effect(self, kind: str, slot: str = "", owner: str | None = None) -> Effect | None:
        return self.effects.get(identities.effect_id(owner or self.work.work_id, kind, slot))

    def want(
        self,
        request: Request,
        slot: str = "",
        *,
        owner: str | None = None,
        again: bool = False,
        delay_seconds: float = 0,
    ) -> Effect:
        """Make sure that this effect is on its way. `again` repeats one that has ended."""
        owner = owner or self.work.work_id
        effect_id = identities.effect_id(owner, request.kind, slot)
        self._wanted.add(effect_id)
        due_at = self.now + delay_seconds
        fresh = Effect(
            effect_id, owner, request.kind, slot, request, EffectState.INTENDED, self.now, due_at
        )
        known = self.effects.get(effect_id)
        if known is None:
            return self._change(fresh)
        if known.state is EffectState.INTENDED:
            return self._put(replace(known, request=request, due_at=min(known.due_at or 0, due_at)))
        if known.is_in_flight:
            return self._put(replace(known, is_outdated=known.request != request))
        if known.retry_at is None or self.is_spent(known):
            return self._change(replace(fresh, claim=known.claim)) if again else known
        if known.retry_at > self.now:
            self.look_again(known.retry_at)
            return known
        return self._change(replace(fresh, claim=known.claim, failures=known.failures))

    def is_spent(self, effect: Effect) -> bool:
        limit = self.rules.effects[effect.kind].max_failures
        return effect.is_retryable and effect.failures >= limit

    def confirm(self, effect: Effect | None, receipt: Receipt) -> None:
        """GitHub shows an effect that the ledger doubts or thinks undone."""
        if effect and effect.state is EffectState.SENDING:
            # Its sender may yet answer for it. If not, this shows that it was once there.
            self._put(replace(effect, remote_id=receipt.remote_id))
        elif effect and effect.state is not EffectState.COMMITTED:
            self.defer_to_authority("effect_found")
            self._settle(effect, EffectState.COMMITTED, receipt.reply, remote_id=receipt.remote_id)

    def withdraw(self, effect: Effect | None) -> None:
        if effect and effect.state is EffectState.INTENDED:
            self._settle(effect, EffectState.REFUSED, "no longer wanted", retry_at=self.now)

    def allow_resending(self) -> None:
        for effect in list(self.effects.values()):
            if effect.state is EffectState.REFUSED and self.rules.effects[effect.kind].gates_work:
                # One failure stays on record, as that is what has a late copy watched for.
                self._put(replace(effect, retry_at=self.now, failures=min(effect.failures, 1)))

    def withdraw_unwanted(self) -> None:
        for effect in list(self.effects.values()):
            if self.rules.effects[effect.kind].gates_work and effect.effect_id not in self._wanted:
                self.withdraw(effect)

    def _settle(self, effect: Effect, state: EffectState, reply: str, **changes: Any) -> None:
        changes = {"retry_at": None, "due_at": None, "claim": effect.claim + 1, **changes}
        self._change(replace(effect, state=state, since=self.now, reply=reply, **changes))

    def _change(self, effect: Effect) -> Effect:
        detail = f"{effect.kind}: {effect.reply}".removesuffix(": ")
        self.log("effect", effect.state, detail, effect_id=effect.effect_id)
        return self._put(effect)

    def _put(self, effect: Effect) -> Effect:
        if effect != self.effects.get(effect.effect_id):
            self.effects[effect.effect_id] = self.decision.effects[effect.effect_id] = effect
        return effect

    def is_handled(self, key: str) -> bool:
        return key in self.snapshot.handled or key in self.decision.handled

    def mark_handled(self, key: str, actor: str, outcome: str) -> None:
        self.decision.handled[key] = outcome
        self.log("act", outcome, key, actor=actor)

    def hold_back_the_agent(self, until: float) -> None:
        """While the work may be about to end, none is paid, nor before the look that decides."""
        if self.work.state is WorkState.ELIGIBLE:
            self.update(not_before=max(self.work.not_before, until + self.rules.lag_seconds))

    def is_within_lag(self, written_at: float) -> bool:
        """A read this soon after a write proves nothing. Look again once it would."""
        return self.is_before(written_at + self.rules.lag_seconds)

    def is_before(self, deadline: float) -> bool:
        """While it is, a look is planned for then."""
        if self.now < deadline:
            self.look_again(deadline)
        return self.now < deadline

    def look_again(self, at: float) -> None:
        planned = self.decision.look_again_at
        self.decision.look_again_at = at if planned is None else min(planned, at)

    def log(
        self,
        kind: str,
        state: str,
        detail: str,
        *,
        actor: str = SCHEDULER,
        effect_id: str | None = None,
    ) -> None:
        event = Event(kind, actor, state, effect_id=effect_id, detail=detail)
        if self.latest:
            last = self.attempts[-1].attempt_id if self.attempts else None
            event = work_event(
                self.latest, kind, actor, state, detail, attempt_id=last, effect_id=effect_id
            )
        self.decision.events.append(event)
