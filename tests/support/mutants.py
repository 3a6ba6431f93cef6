"""Finds the history that notices a missing safeguard."""

from lab.simulation.history import run_history
from lab.simulation.stage import THEMES

# A search ends at the first history that notices.
SEEDS = range(3000)


def assert_noticed(monkeypatch, theme, checks):
    """A history of the theme fails one of the checks, and passes once the patches are undone."""
    seeds = (seed for seed in SEEDS if THEMES[seed % len(THEMES)] == theme)
    failures = ((seed, run_history(seed).failure) for seed in seeds)
    seed = next((seed for seed, failure in failures if failure and failure.check in checks), None)
    monkeypatch.undo()

    assert seed is not None
    assert run_history(seed).failure is None
