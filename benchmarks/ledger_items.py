"""Work items through the real services and ledger, with a scripted policy and idle adapters.

python -m benchmarks.ledger_items URL ITEMS IN_FLIGHT

Prints the seconds, and the seconds of CPU, that they took.
"""

import asyncio
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from types import SimpleNamespace

from bot.cli.settings import Settings
from bot.cli.wiring import _CONCURRENT_LOOKS, _CONCURRENT_WRITES, make_rules
from bot.domain.admission import Limits
from bot.domain.artifacts import Artifact, Candidate
from bot.domain.config import Config
from bot.domain.effects import Effect, OpenPullRequest, Push, Receipt
from bot.domain.hints import Delivery, IssueHint
from bot.domain.identities import digest
from bot.domain.inputs import Manifest, Task
from bot.domain.lifecycles import Cause, EffectState, Reason, Verdict
from bot.domain.records import Decision, Installed, Verification, Work, work_event
from bot.ledger import attempts
from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from bot.ports import PushResult
from bot.services.fence import Fence
from bot.services.intake import Intake
from bot.services.leases import Lease
from bot.services.publisher import Publisher
from bot.services.scheduler import Scheduler
from bot.services.worker import Worker

REPOSITORIES = 50
WORKERS = 4
COMMIT = "1" * 40
CANDIDATE = Candidate(Artifact(COMMIT, "2" * 40, "0" * 40, bytes(500)), (), "+fixed\n", True)
EFFECTS = (Push("branch", COMMIT, None), OpenPullRequest("branch", "main", "A task", ""))


class Idle:
    """The code host, git and the workshop."""

    name = "idle"
    limits = Limits()

    def view(self, _installed):
        return self

    def agent_for(self, *_turn):
        return self

    async def remote(self, *, may_push):
        return None

    async def push(self, *_arguments):
        return PushResult("pushed")

    async def perform(self, *_arguments):
        return Receipt("done")


class ScriptedScheduler(Scheduler):
    """It loads and commits as ever. Only the decision is scripted."""

    async def _decide(self, snapshot, seen):
        seen.answers["repository", ()] = SimpleNamespace(full_name=snapshot.installed.full_name)
        decision = Decision(look_again_at=snapshot.now + 3600)
        if snapshot.work is None:
            queue(snapshot, decision)
        elif not snapshot.effects and any(each.cause for each in snapshot.attempts):
            publish(snapshot, decision)
        return decision


def queue(snapshot, decision):
    key = snapshot.key
    manifest = Manifest(key.repository_id, "0" * 40, Task(f"Task {key}", "", False), Config())
    work = Work(
        *(digest(key.number), key.kind, 1, "branch", "jobcard", "labeled-1", "maintainer"),
        reason=Reason.QUEUED,
        since=snapshot.now,
        input_state_id=manifest.input_state_id,
    )
    decision.manifests.append(manifest)
    decision.handled[work.ask] = "accepted"
    move(decision, work)


def publish(snapshot, decision):
    work, now, intended = snapshot.work, snapshot.now, EffectState.INTENDED
    move(decision, replace(work, reason=Reason.REVIEW, since=now))
    for request in EFFECTS:
        id_ = digest(work.work_id, request.kind)
        decision.effects[id_] = Effect(
            id_, work.work_id, request.kind, "", request, intended, now, now
        )
        decision.events.append(work_event(work, "effect", "scheduler", intended, effect_id=id_))


def move(decision, work):
    decision.works[work.work_id] = work
    decision.events.append(work_event(work, "work", "scheduler", work.state, work.reason))


class InstantWorker(Worker):
    async def handle(self, held):
        fence, attempt = Fence(self.ledger, self._lease, held), held.attempt
        ids = digest(attempt.attempt_id), attempt.attempt_id, COMMIT, attempt.input_state_id
        passed = Verification(*ids, "verify", "1", "none", Verdict.PASS, "passed")
        ending = attempts.Ending(Cause.ACCEPTED, verifications=[passed])
        await fence.write(lambda tx: attempts.submit(tx, held, CANDIDATE, None))
        await fence.write(lambda tx: attempts.end(tx, held, ending))


async def run(url, items, in_flight):
    ledger, idle, lease = Ledger(url), Idle(), Lease(60)
    await migrate(ledger)
    rules, intake, stop = make_rules(Settings.model_construct()), Intake(ledger), asyncio.Event()
    sent, published = Counter(), defaultdict(asyncio.Event)

    def note(key, event):
        sent[key.number] += event.state == EffectState.COMMITTED
        if sent[key.number] == len(EFFECTS):
            published[key.number].set()

    async def label_each(numbers):
        for number in numbers:
            id_ = 1 + number % REPOSITORIES
            hint = IssueHint(Installed(id_, 1, f"demo/project-{id_}"), number, True)
            await intake.accept(Delivery(f"delivery-{number}", "issues", hint))
            await asyncio.wait_for(published[number].wait(), 60)

    async def take_through(numbers):
        await asyncio.gather(*(label_each(numbers) for _ in range(in_flight)))

    ledger.listeners.append(note)
    services = asyncio.gather(
        ScriptedScheduler(ledger, idle, rules, lease).run(_CONCURRENT_LOOKS, stop),
        InstantWorker(ledger, idle, idle, lease, "worker").run(WORKERS, stop),
        Publisher(ledger, idle, idle, rules, lease, "publisher").run(_CONCURRENT_WRITES, stop),
    )
    await take_through(iter(range(items + 1, items + 1 + in_flight)))
    began, cpu = time.perf_counter(), time.process_time()
    await take_through(iter(range(1, items + 1)))
    print(time.perf_counter() - began, time.process_time() - cpu)
    stop.set()
    await services
    await ledger.close()


if __name__ == "__main__":
    asyncio.run(run(sys.argv[1], *map(int, sys.argv[2:])))
