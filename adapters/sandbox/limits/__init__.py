"""Holds a run to its limits on memory, processes and disk."""
