"""A quick subset of the histories, and the promise that a seed replays."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from lab.simulation.history import run_history

QUICK_SEEDS = range(16)


def simulate(*arguments, hash_seed="0"):
    command = [sys.executable, "-m", "lab.simulation", *arguments]
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_the_quick_histories_pass_and_reach_the_hard_parts():
    outcomes = [run_history(seed) for seed in QUICK_SEEDS]

    failures = {each.seed: each.failure for each in outcomes if each.failure}
    assert not failures, "replay one with: python -m lab.simulation --replay SEED"
    counts = sum((each.counts for each in outcomes), Counter())
    reached = {
        ("Final reasons", "merged"),
        *(("Effects put in doubt", kind) for kind in ("push", "pull_request", "comment")),
        *(("Stale jobs stopped", role) for role in ("look", "publish", "work")),
        *(("Mishaps", kind) for kind in ("crash", "sigterm", "freeze", "race")),
        *(("Follow-ups", purpose) for purpose in ("carried", "refresh")),
        *(("Stages", does) for does in ("triage", "reproduce", "change", "review")),
        *(
            ("Writes", kind)
            for kind in ("answer to a review", "branch deletion", "labels", "review")
        ),
        ("Writes", "backport"),
        ("Commits", "signed"),
    }
    assert reached - set(counts) == set()


@pytest.mark.parametrize(("seed", "hash_seed"), [(2, "1"), (9, "2")])
def test_another_process_replays_a_seed_line_for_line(seed, hash_seed):
    run_history(0)  # One history must leave nothing behind for the next.
    trace = run_history(seed).trace

    replay = simulate("--replay", str(seed), hash_seed=hash_seed)

    assert replay.stdout == "\n".join([*trace, f"Seed {seed} passed\n"])
    assert len(trace) > 20


def test_a_run_on_two_processes_counts_what_its_histories_reached():
    run = simulate("--seeds", "2", "--first", "2", "--jobs", "2")

    looks = sum(run_history(seed).counts["Jobs", "look"] for seed in (2, 3))
    assert f"Jobs: look={looks}," in run.stdout
    assert "2 of 2 histories passed" in run.stdout
    assert run.returncode == 0
