"""One service's handling of one claim, and what the ledger knew when it was claimed."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from bot.ledger.attempts import Claim
from bot.ledger.issues import Look
from bot.ledger.outbox import Taken
from lab.simulation.journal import NEVER, Moment
from lab.simulation.subjects import Subject


@dataclass(eq=False)
class Job:
    process: str
    item: object
    started: Moment
    # The start of the last recorded look at its issue. What happened later, it cannot know.
    informed: Moment = NEVER
    # Branches and cards that the ledger had seen on GitHub, each with the look that last did.
    seen: dict[str, Moment] = field(default_factory=dict)
    last_read: Moment = NEVER
    has_read_timeline: bool = False
    is_handing_over: bool = False

    @property
    def subject(self) -> Subject | None:
        return Subject.of(self.item.key) if isinstance(self.item, Look | Taken | Claim) else None

    @property
    def about(self) -> Subject:
        """For any job but a sweep."""
        assert self.subject
        return self.subject

    @property
    def name(self) -> str:
        role = {Look: "look", Taken: "publish", Claim: "work"}.get(type(self.item))
        return f"{self.process} {role} {self.subject}" if role else f"{self.process} sweep"

    @property
    def held(self) -> Claim:
        assert isinstance(self.item, Claim)
        return self.item

    @property
    def taken(self) -> Taken:
        assert isinstance(self.item, Taken)
        return self.item


@dataclass(frozen=True)
class Write:
    job: Job
    sent_at: float
    last_read: Moment


# None while a service claims, a webhook is received or a person acts.
current_job: ContextVar[Job | None] = ContextVar("current_job", default=None)


def running_job() -> Job:
    job = current_job.get()
    assert job, "only a job calls a port"
    return job
