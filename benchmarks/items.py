"""Work items per second through the ledger, against DBOS's six-step workflows."""

from functools import partial

from benchmarks.rig import (
    DATABASES,
    PEERS,
    PEERS_PYTHON,
    Run,
    describe,
    in_turns,
    output_of,
    python,
    rate,
    row,
)

ITEMS_PER_SECOND_ASKED = 75
IN_FLIGHT = 16
PROGRAMS = {
    "Jobcard": python("benchmarks.ledger_items"),
    "DBOS": (PEERS_PYTHON, PEERS / "dbos_workflows.py"),
}


async def measure(rig):
    async def run(argv, kind):
        count = ITEMS_PER_SECOND_ASKED * rig.seconds
        output = await output_of(*argv, rig.new_database(kind), count, IN_FLIGHT)
        return Run(count, *map(float, output.split()))

    for kind in DATABASES:
        programs = {name: partial(run, argv, kind) for name, argv in PROGRAMS.items()}
        ours, theirs = (await in_turns(rig.rounds, programs)).values()
        figures = describe(ours), f"DBOS {describe(theirs)}", rate(ours) / rate(theirs)
        yield row(f"Work items per second, {kind}", *figures, least=2)
