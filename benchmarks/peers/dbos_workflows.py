"""Six-step DBOS workflows whose steps do nothing: dbos_workflows.py URL ITEMS IN_FLIGHT

Prints the seconds, and the seconds of CPU, that they took. They are started directly, since a
queue would add its polling.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS

STEPS = ("accept", "claim", "candidate", "verdict", "push", "pull request")


@DBOS.step()
def step(name):
    return name


@DBOS.workflow()
def work_item(_number):
    return tuple(step(name) for name in STEPS)


url, items, in_flight = sys.argv[1], *map(int, sys.argv[2:])
DBOS(config={"name": "work", "system_database_url": url, "log_level": "WARNING"})
DBOS.launch()
with ThreadPoolExecutor(in_flight) as threads:
    list(threads.map(work_item, range(in_flight)))
    began, cpu = time.perf_counter(), time.process_time()
    assert list(threads.map(work_item, range(items))) == [STEPS] * items
    print(time.perf_counter() - began, time.process_time() - cpu)
DBOS.destroy()
