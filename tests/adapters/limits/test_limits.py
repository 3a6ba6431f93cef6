"""Each limit ends a run by name. Every flood here is small, and stops by itself."""

import asyncio
import os
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from adapters.sandbox.limits.disk import MAX_DEPTH, MIN_INODES, DiskGauge
from adapters.sandbox.limits.rlimits import SPARE_PROCESSES
from tests.adapters.limits.support import MIB, Box, python
from tests.adapters.sandbox_support import until

STAY = "import time; time.sleep(20)"


def own_v1_groups():
    """The groups that this process is in and may add a group to, by controller."""
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    groups = {name: Path(f"/sys/fs/cgroup/{name}{path}") for _, name, path in rows}
    return {
        name: group
        for name, group in groups.items()
        if name in ("memory", "pids") and os.access(group / "tasks", os.W_OK)
    }


def enforced_by(controller):
    """Only a host that grants a cgroup can show one at work. Any host shows the watchdog."""
    granted = [controller] if controller in own_v1_groups() else []
    return pytest.mark.parametrize("cgroup", [None, *granted], indirect=True)


@pytest.fixture
def cgroup(request):
    if not (controller := getattr(request, "param", None)):
        yield None
        return
    group = own_v1_groups()[controller] / f"jobcard-test-{uuid.uuid4().hex}"
    group.mkdir()
    yield group
    left = [each for each in group.iterdir() if each.is_dir()]
    for each in [*left, group]:
        each.rmdir()
    assert not left


@pytest.fixture
def box(tmp_path, cgroup):
    return Box(tmp_path, cgroup=cgroup)


MEMORY_FLOODS = {
    "one process": python(f"held = b'x' * {96 * MIB}; {STAY}"),
    "many processes": python(f"import os; os.fork(); os.fork(); held = b'x' * {24 * MIB}; {STAY}"),
    "files in memory": ("for d in /tmp /var/tmp /dev/shm; do head -c 30M /dev/zero >$d/f; done"),
    "a file with no name": python(
        f"import os; f = os.memfd_create('f')\n"
        f"for _ in range(96): os.write(f, bytes({MIB}))\n{STAY}"
    ),
}


@enforced_by("memory")
@pytest.mark.parametrize("flood", MEMORY_FLOODS)
async def test_memory_counts_wherever_it_is_held(box, cgroup, flood):
    run = await box.run(MEMORY_FLOODS[flood], memory_bytes=64 * MIB)
    assert (run.ending, run.exit_code) == ("memory_limit", None)
    assert not cgroup or "memory 64 MiB (cgroup v1)" in run.enforcement


@enforced_by("memory")
async def test_memory_that_workers_share_counts_once(box):
    forks = f"import os, time; held = b'x' * {32 * MIB}; os.fork(); os.fork(); time.sleep(0.5)"
    run = await box.run(python(forks), memory_bytes=96 * MIB)
    assert (run.ending, run.exit_code) == ("exited", 0)


@enforced_by("memory")
async def test_a_runtime_may_reserve_far_more_than_the_limit(box):
    wasm = "node -e 'new WebAssembly.Memory({initial: 16384})'"
    run = await box.run(wasm, memory_bytes=256 * MIB)
    assert (run.ending, run.exit_code) == ("exited", 0), run.output


@enforced_by("pids")
@pytest.mark.parametrize(
    "flood",
    [
        "for i in $(seq 40); do sleep 20 & done; wait",
        python(
            "import threading, time\n"
            "for _ in range(40): threading.Thread(target=time.sleep, args=[20]).start()"
        ),
    ],
    ids=["processes", "threads"],
)
async def test_too_many_processes_end_a_run(box, cgroup, flood):
    run = await box.run(flood, processes=20)
    assert (run.ending, run.exit_code) == ("process_limit", None)
    assert not cgroup or "processes 20 (cgroup v1)" in run.enforcement


async def test_a_program_cannot_lift_the_hard_stops(box):
    run = await box.run(
        "prlimit --nproc --fsize --noheadings -o HARD", processes=20, disk_bytes=MIB
    )
    assert sorted(map(int, run.output.split())) == [20 + SPARE_PROCESSES, 2 * MIB]


async def test_one_runs_processes_do_not_count_against_another(box):
    crowd = "for i in $(seq 100); do sleep 20 & done; touch crowded; wait"
    crowded = asyncio.create_task(box.run(crowd))
    await until((box.files / "crowded").exists)
    run = await box.run("sleep 0.3 | cat", processes=10)
    crowded.cancel()
    with suppress(asyncio.CancelledError):
        await crowded
    assert (run.ending, run.exit_code) == ("exited", 0)


DISK_FLOODS = {
    "across checkout and home": "head -c 3M /dev/zero | tee a >~/b; sleep 20",
    "and gone at once": "head -c 16M /dev/zero >a",
    "in empty files": f"seq {MIN_INODES + 1} | xargs touch; sleep 20",
    "in deleted files": "exec 3>a 4>b; rm a b; for n in 3 4; do head -c 3M /dev/zero >&$n; done; "
    "sleep 20",
}


@pytest.mark.parametrize("flood", DISK_FLOODS)
async def test_writing_too_much_ends_a_run(box, flood):
    run = await box.run(DISK_FLOODS[flood], disk_bytes=4 * MIB)
    assert (run.ending, run.exit_code) == ("disk_limit", None)


async def test_a_run_answers_only_for_what_it_wrote(box, tmp_path):
    (box.files / "was-there").write_bytes(bytes(8 * MIB))
    script = f"head -c 3M /dev/zero >a; ln a b; ln -s {tmp_path} out; touch wrote; "
    running = asyncio.create_task(
        box.run(script + "until test -e go; do sleep 0.01; done", disk_bytes=4 * MIB)
    )
    await until((box.files / "wrote").exists)
    (tmp_path / "a-neighbours").write_bytes(bytes(8 * MIB))
    (box.files / "go").touch()
    assert (await running).ending == "exited"


def test_a_run_that_hides_a_directory_answers_for_the_whole_disk(tmp_path, monkeypatch):
    free_blocks = 10_000
    monkeypatch.setattr(
        os, "statvfs", lambda _: os.statvfs_result((0, 4096, 10_000, free_blocks, *[0] * 6))
    )
    gauge = DiskGauge([tmp_path], 4 * MIB)
    free_blocks = 0
    assert gauge.may_be_over()
    assert not gauge.is_over()
    assert not gauge.may_be_over()

    tmp_path.joinpath(*"d" * (MAX_DEPTH + 1)).mkdir(parents=True)
    assert gauge.is_over()


async def test_silence_ends_a_run(box):
    run = await box.run("echo starting; sleep 20", silent_seconds=0.5)
    assert (run.ending, run.exit_code) == ("silent", None)


async def test_output_and_a_busy_gateway_each_break_the_silence(box):
    talking, thinking = await asyncio.gather(
        box.run("while echo .; do sleep 0.05; done", seconds=2, silent_seconds=1.5),
        box.run("sleep 20", last_active=time.monotonic, seconds=2, silent_seconds=0.2),
    )
    assert (talking.ending, thinking.ending) == ("timed_out", "timed_out")


@enforced_by("memory")
async def test_a_cancelled_run_leaves_no_cgroup_and_no_descriptor(box):
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    running = asyncio.create_task(box.run("touch started; sleep 20", hosts=["example.test"]))
    await until((box.files / "started").exists)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    await until(lambda: len(list(Path("/proc/self/fd").iterdir())) <= descriptors)


async def test_a_run_says_what_held_it(box):
    run = await box.run("true")
    assert run.enforcement.startswith("time 30 s, silence 900 s, output 64 MiB, memory 4 GiB (")
    assert run.enforcement.endswith("disk 10 GiB (rlimit and watchdog)")
