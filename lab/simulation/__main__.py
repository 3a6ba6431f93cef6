"""Runs seeded histories, or replays one."""

import gc
import textwrap
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import groupby
from typing import Annotated

import typer

from lab.simulation.history import run_history
from lab.simulation.journal import Outcome

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def simulate(
    seeds: Annotated[int, typer.Option(min=1, help="How many histories to run.")] = 100,
    first: Annotated[int, typer.Option(min=0, help="The first seed.")] = 0,
    jobs: Annotated[int, typer.Option(min=1, help="How many processes to use.")] = 1,
    replay: Annotated[int | None, typer.Option(min=0, help="Print this seed's trace.")] = None,
) -> None:
    """Run the real services under random faults and acts, and check the contracts."""
    if replay is not None:
        outcome = run_history(replay)
        print(*outcome.trace, sep="\n")
        print(_verdict(outcome))
        raise typer.Exit(bool(outcome.failure))
    started_at, failed = time.monotonic(), 0
    counts: Counter[tuple[str, str]] = Counter()
    for outcome in _outcomes(range(first, first + seeds), jobs):
        counts += outcome.counts
        if outcome.failure:
            failed += 1
            counts["Failed checks", outcome.failure.check] += 1
            print(_verdict(outcome), flush=True)
            print(f"  python -m lab.simulation --replay {outcome.seed}", flush=True)
    for heading, entries in groupby(sorted(counts), key=lambda key: key[0]):
        listed = ", ".join(f"{name}={counts[heading, name]}" for _, name in entries)
        print(textwrap.fill(f"{heading}: {listed}", 100, subsequent_indent="    "))
    print(f"{seeds - failed} of {seeds} histories passed in {time.monotonic() - started_at:.0f} s")
    raise typer.Exit(bool(failed))


def _outcomes(seeds: range, jobs: int) -> Iterator[Outcome]:
    # Else every full collection walks all the modules again.
    gc.freeze()
    gc.set_threshold(50_000)
    if jobs == 1:
        yield from map(_untraced, seeds)
        return
    with ProcessPoolExecutor(jobs) as pool:
        yield from pool.map(_untraced, seeds)


def _untraced(seed: int) -> Outcome:
    return replace(run_history(seed), trace=[])


def _verdict(outcome: Outcome) -> str:
    if failure := outcome.failure:
        return f"Seed {outcome.seed} failed {failure.check}: {failure.message}"
    return f"Seed {outcome.seed} passed"


if __name__ == "__main__":
    app()
