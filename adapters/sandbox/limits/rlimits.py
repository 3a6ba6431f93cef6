"""Hard stops a little beyond the limits, for what a run can do between two looks at it.

There is none on memory. RLIMIT_AS and RLIMIT_DATA count address space, of which Node, the JVM and
the sanitisers reserve far more than they use.
"""

import platform
import re
import resource
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bot.domain.runs import RunLimits

# Before this, RLIMIT_NPROC counted all of a user's processes on the host, not one sandbox's.
COUNTS_PER_SANDBOX = tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (5, 14)
# A run must be able to pass a limit, or the watchdog could not say which one ended it.
SPARE_PROCESSES = 64
SPARE_FILE_BYTES = 1024**2


def restrain(pids: Sequence[int], limits: RunLimits) -> None:
    for pid in pids:
        _lower(pid, resource.RLIMIT_FSIZE, limits.disk_bytes + SPARE_FILE_BYTES)
        if COUNTS_PER_SANDBOX:
            _lower(pid, resource.RLIMIT_NPROC, limits.processes + SPARE_PROCESSES)
        # Should the host run out of memory all the same, a sandbox goes before Jobcard does.
        with suppress(OSError):
            Path(f"/proc/{pid}/oom_score_adj").write_text("1000")


def _lower(pid: int, which: int, value: int) -> None:
    soft, hard = (
        value if present == resource.RLIM_INFINITY else min(present, value)
        for present in resource.prlimit(pid, which)
    )
    resource.prlimit(pid, which, (soft, hard))
