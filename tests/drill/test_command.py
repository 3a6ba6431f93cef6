"""`jobcard drill` itself. The special trials are shared out between the two databases."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import protocols
from lab.drill.stories import STORIES
from lab.drill.trials import Point, list_trials, load_faults

# The real command, on the trials that are named. It keeps to one core, or its many processes
# would starve the tests that run beside it.
ON_A_PART = """
import json, os, sys
cores = sorted(os.sched_getaffinity(0))
os.sched_setaffinity(0, [cores[int(os.getenv("PYTEST_XDIST_WORKER", "gw0")[2:]) % len(cores)]])
from bot.cli.main import app
from lab.drill import run
part, every = json.loads(sys.argv.pop(1)), run.list_trials(full=False)
run.list_trials = lambda full: [trial for trial in every if str(trial) in part]
app()
"""
FAULTS = load_faults()
RESTART = "the ledger's server restarts"
TRIALS = list_trials(full=False)
SPECIAL = [str(t) for t in TRIALS if not isinstance(t.name, Point) and t.name != RESTART]


def each_write_at_one_point(first, *stories):
    """The next write takes the next point."""
    targets = dict.fromkeys(t.target for t in TRIALS if t.name in FAULTS.points)
    return [
        f"{target}: {FAULTS.points[place % len(FAULTS.points)]}"
        for place, target in enumerate(targets, first)
        if FAULTS.writes[target].story in stories
    ]


def drill(part, *options, **environment):
    argv = [sys.executable, "-c", ON_A_PART, json.dumps(part), "drill", *options]
    inherited = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
    return subprocess.Popen(
        argv,
        env={**inherited, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def processes_naming(directory):
    found = []
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if bytes(directory) in command_line.read_bytes():
                found.append(command_line.parent.name)
    return found


def passed(process):
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    result = json.loads(stdout)
    guarded, naive = result["guarded"], result["naive"]
    assert (guarded["duplicates"], guarded["lost"]) == (0, 0)
    assert naive["duplicates"] > 0
    assert guarded["trials"] == len(guarded["results"]) >= naive["trials"] > 0
    assert all(each["reached"] for each in (*guarded["results"], *naive["results"]))
    return result


@pytest.mark.timeout(600)
def test_on_sqlite_nothing_is_duplicated_or_lost_but_by_the_control(tmp_path):
    # With either of the operator's settings, no process would get as far as the ledger.
    operators = {"JOBCARD_WORKERS": "0", "JOBCARD_PRIVATE_KEY": "the operator's"}
    part = [*each_write_at_one_point(3, *STORIES), *SPECIAL[::2], f"pull_request: {RESTART}"]

    result = passed(drill(part, "--json", TMPDIR=str(tmp_path), **operators))

    struck = [FAULTS.writes.get(each["target"]) for each in result["guarded"]["results"]]
    assert {write.effect for write in struck if write} >= set(protocols.load("effects"))
    assert "SQLite" in {each["name"]: each["why"] for each in result["not_run"]}[RESTART]
    assert not list(tmp_path.iterdir())
    assert not processes_naming(tmp_path)


@pytest.mark.timeout(600)
def test_on_postgresql_too_and_the_operators_server_is_not_used(postgres):
    # Any connection to this database would fail.
    url = postgres.create_database()
    postgres.drop_database(url)
    part = [*each_write_at_one_point(2, "opening"), *SPECIAL[1::2], f"pull_request: {RESTART}"]

    result = passed(drill(part, "--json", DATABASE_URL=url))

    assert result["database"].startswith("PostgreSQL")
    assert RESTART in [each["name"] for each in result["guarded"]["results"]]


def test_a_control_with_no_duplicates_fails_the_drill_after_the_table_is_printed():
    process = drill(["push: recorded"])
    stdout, stderr = process.communicate()

    assert process.returncode == 1
    assert "the control made no duplicates" in stderr
    rows = [line.split() for line in stdout.splitlines()]
    assert ["push", "ok"] in rows
    assert ["Jobcard", "1", "0", "0", "0"] in rows


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_an_interrupted_drill_leaves_no_process_and_no_file(tmp_path, number):
    process = drill(["worker: killed mid-agent"], TMPDIR=str(tmp_path))
    while not list(tmp_path.glob("*/*/worker.log")):
        assert process.poll() is None
        time.sleep(0.01)
    assert processes_naming(tmp_path)

    os.killpg(process.pid, number)
    # The fork server holds these pipes too, so this also waits for its clean-up.
    _, stderr = process.communicate()

    assert "Traceback" not in stderr
    assert ("the drill was interrupted" in stderr) == (number is signal.SIGINT)
    assert not list(tmp_path.iterdir())
    assert not processes_naming(tmp_path)
