"""The real services under random faults and acts, replayable from a seed: docs/simulation.md."""
