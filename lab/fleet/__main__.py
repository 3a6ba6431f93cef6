"""Takes a fleet through faults, or one installation through a burst of labels."""

import asyncio
import logging
import time
from functools import partial
from typing import Annotated

import structlog
import typer

from lab.fleet.burst import Burst
from lab.fleet.storm import cpu_seconds, run_storm

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_say = partial(print, flush=True)


@app.command()
def storm(
    issues: Annotated[int, typer.Option(min=1)] = 24,
    repositories: Annotated[int, typer.Option(min=1)] = 4,
    rounds: Annotated[int, typer.Option(min=1, help="How often each blow is dealt.")] = 1,
    lease_seconds: Annotated[float, typer.Option(min=1)] = 12,
) -> None:
    """Take issues to pull requests on real processes, which are killed, frozen and cut off."""
    started_at = time.monotonic()
    outcome = asyncio.run(run_storm(issues, repositories, rounds, lease_seconds, _say))
    print(f"\n{outcome}\n{outcome.issues} issues in {repositories} repositories", end=" ")
    print(f"took {time.monotonic() - started_at:.0f} s, and {cpu_seconds():.0f} s of CPU")
    raise typer.Exit(bool(outcome.faults))


@app.command()
def burst(labels: Annotated[int, typer.Option(min=1)] = 300) -> None:
    """Label many issues at once under GitHub's limits: without the governor, then with it."""
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    control = asyncio.run(Burst(is_governed=False).run(labels, _say))
    _say(f"Without the governor\n{control}\n\nWith the governor")
    outcome = asyncio.run(Burst(is_governed=True).run(labels, _say))
    print(f"{outcome}\nThat took {cpu_seconds():.0f} s of CPU")
    if not control.limits_met:
        print("FAILED: so few labels trip no limit in any case")
    raise typer.Exit(not (outcome.has_passed and control.limits_met))


if __name__ == "__main__":
    app()
