"""Which repositories a sweep reads, so that idle ones use little of GitHub's quota."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bot.domain.records import Installed

# An unchanged list is free, but only until the hour's token expires, and its ETag with it.
ALWAYS_SWEPT = 40
IDLE_SWEEPS_PER_HOUR = 40


def due_for_sweep(
    reachable: Sequence[Installed], changed_at: Mapping[int, float | None], since: float, now: float
) -> Iterator[Installed]:
    """In each installation: any that is new, those that changed last, and the rest by turns."""
    known = defaultdict[int, list[tuple[float, int, Installed]]](list)
    for each in reachable:
        if (at := changed_at.get(each.repository_id)) is None:
            yield each
        else:
            known[each.installation_id].append((-at, each.repository_id, each))
    slots = range(*(int(at * IDLE_SWEEPS_PER_HOUR / 3600) for at in (since, now)))
    for listed in known.values():
        ranked = sorted(listed)
        yield from (each for *_, each in ranked[:ALWAYS_SWEPT])
        idle = sorted(entry[1:] for entry in ranked[ALWAYS_SWEPT:])
        yield from (idle[slot % len(idle)][1] for slot in slots[: len(idle)])
