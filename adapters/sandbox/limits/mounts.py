"""Reads a process's table of mounts."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Mount:
    # The part of the file system that it shows.
    root: str
    point: str
    kind: str
    is_writable: bool


def mounts_of(process: Path) -> list[Mount]:
    """`process` is its directory in /proc."""
    mounts = []
    for line in os.fsdecode((process / "mountinfo").read_bytes()).removesuffix("\n").split("\n"):
        fields = line.split(" ")
        kind = fields[fields.index("-") + 1]
        mounts.append(Mount(fields[3], fields[4], kind, fields[5].startswith("rw")))
    return mounts
