"""`jobcard drill`: every trial, on the App and on a naive control."""

import asyncio
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from bot.cli.errors import UsageError
from bot.cli.process import stop_signal
from lab.drill import tables
from lab.drill.bench import Bench
from lab.drill.databases import Databases, choose_databases
from lab.drill.processes import fork_server
from lab.drill.results import Results
from lab.drill.trials import Side, Trial, list_trials, share_jobs

# A job spends most of its time waiting for a dead process's lease to run out.
_JOBS_PER_CORE = 4


async def run_drill(as_json: bool, full: bool, postgres: bool = False) -> None:
    stop = stop_signal()
    drill = asyncio.create_task(_drill(full=full, postgres=postgres))
    stopping = asyncio.create_task(stop.wait())
    await asyncio.wait([drill, stopping], return_when=asyncio.FIRST_COMPLETED)
    stopping.cancel()
    if drill.cancel():
        with suppress(asyncio.CancelledError):
            await drill
        raise UsageError("the drill was interrupted")
    results = drill.result()
    if as_json:
        print(json.dumps(results.as_json()))
    else:
        tables.show(Console(highlight=False, markup=False), results)
    if problems := results.problems():
        raise UsageError("\n".join(problems))


async def _drill(*, full: bool, postgres: bool) -> Results:
    started_at = time.monotonic()
    async with AsyncExitStack() as stack:
        forks = stack.enter_context(fork_server())
        databases = choose_databases(stack, wants_private_cluster=postgres)
        bench = Bench(forks, databases)
        await bench.prepare()
        trials = list_trials(full=full)
        not_run = {trial: why for trial in trials if (why := _why_not(trial, databases))}
        results = Results(databases.name, trials, not_run)
        jobs = _jobs([trial for trial in trials if trial not in not_run], full=full)
        await _run_all(bench, jobs, results, _most_at_once(databases))
    results.seconds = time.monotonic() - started_at
    return results


def _why_not(trial: Trial, databases: Databases) -> str | None:
    if trial.known_limit:
        return f"a known limit, which Jobcard would fail: {trial.known_limit}"
    return databases.why_no_restart if trial.restarts_ledger else None


def _jobs(trials: Sequence[Trial], *, full: bool) -> list[tuple[Side, list[Trial]]]:
    controls = [each for each in trials if each.has_control or (full and not each.needs_removal)]
    jobs = [
        (side, job)
        for side, chosen in ((Side.GUARDED, trials), (Side.NAIVE, controls))
        for job in ([[each] for each in chosen] if full else share_jobs(chosen))
    ]
    # The longest first, so that none of them is left to run on its own.
    return sorted(jobs, key=lambda job: -_blows(job[1]))


def _blows(trials: Sequence[Trial]) -> int:
    return sum(len(trial.strikes) for trial in trials)


def _most_at_once(databases: Databases) -> int:
    return min(_JOBS_PER_CORE * len(os.sched_getaffinity(0)), databases.most_jobs)


async def _run_all(
    bench: Bench, jobs: list[tuple[Side, list[Trial]]], results: Results, most_at_once: int
) -> None:
    console, room = Console(stderr=True, highlight=False), asyncio.Semaphore(most_at_once)

    async def run(side: Side, trials: list[Trial], on_blow: Callable[[], None]) -> None:
        async with room, bench.job(side, trials) as job:
            results.outcomes.append(await job.run(on_blow))
        if not console.is_terminal:
            console.print(f"{len(results.outcomes)} of {len(jobs)} jobs done")

    console.print(f"Ledger: {results.database}. GitHub: a local stand-in.")
    columns = ("blows dealt", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        bar = progress.add_task("", total=sum(_blows(trials) for _, trials in jobs))
        try:
            async with asyncio.TaskGroup() as group:
                for side, trials in jobs:
                    group.create_task(run(side, trials, lambda: progress.advance(bar)))
        except* UsageError as errors:
            raise errors.exceptions[0] from None
