"""From the copies that a story counts on the stand-in, to what was duplicated or lost."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Copies:
    """Of something that should exist once: how many were ever made, and how many are there now."""

    made: int
    showing: int


def standing(count: int) -> Copies:
    """For what is never taken away again."""
    return Copies(int(count), int(count))


@dataclass(frozen=True)
class Tally:
    duplicates: int = 0
    lost: int = 0
    # Second copies that the trial itself made land late, and that the App has removed.
    converged: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.duplicates + other.duplicates,
            self.lost + other.lost,
            self.converged + other.converged,
        )


def judge(copies: Mapping[str, Copies], sent_late: Mapping[str, int]) -> dict[str, Tally]:
    """Any other second copy counts even once it is removed: people were notified of it."""
    verdict = {}
    for subject, each in copies.items():
        extra = max(each.made - 1, 0)
        converged = min(extra, each.made - each.showing, sent_late.get(subject, 0))
        verdict[subject] = Tally(extra - converged, int(not each.showing), converged)
    return verdict
