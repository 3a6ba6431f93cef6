"""Everything that the ledger has on one issue, through all of its rounds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bot.domain.effects import Effect
from bot.domain.inputs import Manifest
from bot.domain.records import Attempt, Event, Installed, IssueKey, Verification, Work


@dataclass(frozen=True)
class Logged:
    at: float
    event: Event


@dataclass(frozen=True)
class StoredArtifact:
    """An artifact without its bytes."""

    work_id: str
    commit: str
    tree: str
    base: str
    # The second parent of a merge.
    merged: str | None


@dataclass(frozen=True)
class Dossier:
    key: IssueKey
    installed: Installed
    now: float
    # When the scheduler next looks at the issue.
    due_at: float | None
    # Rounds, attempts, verifications and the log are oldest first.
    works: tuple[Work, ...]
    # By the id that each is stored under.
    manifests: Mapping[str, Manifest]
    attempts: tuple[Attempt, ...]
    # When each attempt that has a lease loses it.
    leases: Mapping[str, float]
    artifacts: tuple[StoredArtifact, ...]
    verifications: tuple[Verification, ...]
    effects: tuple[Effect, ...]
    log: tuple[Logged, ...]

    @property
    def name(self) -> str:
        return f"{self.installed.full_name}#{self.key.number}"

    def events(self, *kinds: str) -> Iterator[Event]:
        return (each.event for each in self.log if each.event.kind in kinds)

    def attempts_at(self, work: Work) -> list[Attempt]:
        return [each for each in self.attempts if each.work_id == work.work_id]

    def verdicts_of(self, attempt: Attempt) -> list[Verification]:
        return [each for each in self.verifications if each.attempt_id == attempt.attempt_id]

    def artifact(self, work_id: str, commit: str) -> StoredArtifact | None:
        found = (
            each for each in self.artifacts if (each.work_id, each.commit) == (work_id, commit)
        )
        return next(found, None)

    def effect_events(self) -> list[tuple[Effect, list[Event]]]:
        """Each effect with its changes of state."""
        paths: dict[str | None, list[Event]] = {}
        for event in self.events("effect"):
            paths.setdefault(event.effect_id, []).append(event)
        return [(effect, paths.get(effect.effect_id, [])) for effect in self.effects]
