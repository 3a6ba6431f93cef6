"""Finding and using a v2 group, which plain directories play here."""

import os

import pytest

from adapters.sandbox.jobs import Containment
from adapters.sandbox.limits.cgroups import PREFIX, DelegatedGroup, RunGroup, find_delegated_group
from bot.domain.runs import RunLimits


def v2_group(directory, offered="cpu memory pids"):
    directory.mkdir(parents=True)
    (directory / "cgroup.procs").touch()
    (directory / "cgroup.subtree_control").write_text(offered)
    return directory


def test_a_directory_that_will_not_do_is_explained(tmp_path):
    with pytest.raises(ValueError, match=r"JOBCARD_CGROUP.*not a cgroup"):
        Containment(cgroup=tmp_path)
    with pytest.raises(ValueError, match=r"JOBCARD_CGROUP.*\+memory \+pids"):
        Containment(cgroup=v2_group(tmp_path / "idle", offered="cpu"))


def test_a_runs_group_gets_its_limits_and_tells_which_was_hit(tmp_path):
    parent = v2_group(tmp_path / "service")
    group = RunGroup(DelegatedGroup(parent))
    group.create(RunLimits(1, memory_bytes=1000, processes=7))
    (made,) = parent.glob(f"{PREFIX}*")
    assert {each.name: each.read_text() for each in made.iterdir()} == {
        "memory.max": "1000",
        "pids.max": "7",
    }

    (made / "memory.events").write_text("max 12\noom 0\noom_kill 0\n")
    assert group.breach() is None
    (made / "pids.events").write_text("max 1\n")
    assert group.breach() == "process_limit"
    (made / "memory.events").write_text("max 12\noom 1\noom_kill 1\n")
    assert group.breach() == "memory_limit"


def test_a_start_removes_only_the_groups_that_a_killed_jobcard_left(tmp_path):
    parent = v2_group(tmp_path / "service")
    for name in (f"{PREFIX}old", f"{PREFIX}new", "other"):
        (parent / name).mkdir()
    for name in (f"{PREFIX}old", "other"):
        os.utime(parent / name, (0, 0))
    DelegatedGroup(parent)
    assert {each.name for each in parent.iterdir() if each.is_dir()} == {f"{PREFIX}new", "other"}


def test_a_group_is_used_unasked_only_if_it_is_marked_as_delegated(tmp_path, monkeypatch):
    service = v2_group(tmp_path / "fs/jobcard.service")
    v2_group(service / "main", offered="")
    (tmp_path / "cgroup").write_text("0::/jobcard.service/main\n")
    (tmp_path / "mountinfo").write_text(f"1 0 0:9 / {tmp_path}/fs rw - cgroup2 cgroup2 rw\n")
    assert find_delegated_group(tmp_path) is None

    monkeypatch.setattr(os, "getxattr", lambda path, _: b"1" if path == service else b"")
    assert find_delegated_group(tmp_path).directory == service
