"""Changes are carried to another base by git alone; an agent resolves what git cannot."""

import shutil

import pytest

from bot.domain.artifacts import Graft, SizeLimits
from bot.domain.runs import Setup
from bot.ports import UnusableTreeError
from tests.adapters.sandbox_support import AUTHOR, LIMITS, NO_SETUP, sh, statuses

TINY = SizeLimits(files=2, total_bytes=500)


@pytest.fixture
def graft(mirrors, project):
    async def graft(source, *, onto, since=None, pack=b"", limits=TINY):
        wanted = Graft(source=source, since=since, pack=pack)
        return await mirrors.graft(project.remote, onto, wanted, "Carry it", AUTHOR, limits)

    return graft


@pytest.fixture
def resolve(workspaces, project):
    async def resolve(candidate, script):
        artifact = candidate.artifact
        async with workspaces.open(project.remote, artifact.base, NO_SETUP, artifact) as workspace:
            await sh(workspace, script)
            return await workspace.seal("Resolve it", AUTHOR, TINY)

    return resolve


@pytest.fixture
def push(mirrors, project):
    """As another worker would, with no mirror yet. Returns the parents that the remote sees."""

    async def push(candidate):
        shutil.rmtree(mirrors.objects(project.remote).parent)
        result = await mirrors.push(project.remote, candidate.artifact, "result", None)
        assert result.outcome == "pushed"
        return project.sh("git fsck --strict >/dev/null; git log -1 --format=%P result").split()

    return push


def diverge(project, on_topic, on_main):
    """The commit that both started from, and the two tips."""
    fork = project.head
    topic = project.commit(f"git checkout -qb topic; {on_topic}")
    return fork, topic, project.commit(f"git checkout -q main; {on_main}")


async def test_a_stored_change_is_replayed_into_a_file_that_the_base_renamed(
    attempt, graft, push, project
):
    stored = (await attempt("sed -i s/^2$/two/ numbers.txt")).artifact
    moved = project.commit("git mv numbers.txt counts.txt; sed -i s/^19$/nineteen/ counts.txt")

    replayed = await graft(stored.commit, onto=moved, since=stored.base, pack=stored.pack)

    assert replayed.conflicts == ()
    assert statuses(replayed.candidate) == {"counts.txt": "modified"}
    assert await push(replayed.candidate) == [moved]
    assert project.sh("git show result:counts.txt | grep '[a-z]'").split() == ["two", "nineteen"]


async def test_a_backport_takes_only_its_own_commits_and_only_once(graft, push, project):
    release = project.head
    since = project.commit("echo feature >feature")
    project.commit("echo one >one")
    source = project.commit("echo two >two")

    picked = (await graft(source, onto=release, since=since)).candidate

    assert statuses(picked) == {"one": "added", "two": "added"}
    assert await push(picked) == [release]
    again = await graft(source, onto=picked.artifact.commit, since=since)
    assert (again.candidate, again.conflicts) == (None, ())
    with pytest.raises(UnusableTreeError, match="more than 2 files"):
        await graft(source, onto=release, since=release)


async def test_a_conflicting_pick_is_sealed_whole_once_its_markers_are_gone(
    graft, resolve, push, project
):
    since, topic, main = diverge(project, "echo topic >README; echo new >new", "echo main >README")
    picked = await graft(topic, onto=main, since=since)
    assert picked.conflicts == ("README",)

    with pytest.raises(UnusableTreeError, match="README still holds conflict markers"):
        await resolve(picked.candidate, "grep -x topic README; grep -x main README")
    resolved = await resolve(picked.candidate, "echo both >README")

    assert statuses(resolved) == {"README": "modified", "new": "added"}
    assert await push(resolved) == [main]


@pytest.mark.parametrize(
    ("on_topic", "on_main", "conflicts"),
    [
        ("echo edit >>README", "rm README", {"README"}),
        ("rm README", "echo edit >>README", {"README"}),
        (r"printf 'a\0' >README", r"printf 'b\0' >README", {"README"}),
        ("mv numbers.txt a", "mv numbers.txt b", {"numbers.txt", "a", "b"}),
        ("echo new >lib/new", "mkdir a b; mv lib/one a; mv lib/two b", {"lib"}),
    ],
    ids=["deleted on the base", "deleted by the change", "binary", "renamed twice", "split"],
)
async def test_a_conflict_without_markers_is_named_too(
    on_topic, on_main, conflicts, graft, project
):
    project.commit("mkdir lib; seq 30 40 >lib/one; seq 50 60 >lib/two")
    since, topic, main = diverge(project, on_topic, on_main)

    picked = await graft(topic, onto=main, since=since, limits=SizeLimits())

    assert set(picked.conflicts) == conflicts
    assert picked.candidate.artifact.base == main


async def test_upstreams_changes_count_toward_nothing_in_a_merge(
    graft, push, mirrors, workspaces, project
):
    many = "mkdir many; seq 2100 | split -l1 -a4 - many/; head -c 99999 /dev/urandom >large"
    _, topic, main = diverge(project, "echo fix >fix", f"{many}; echo newer >deps.lock")

    merge = (await graft(main, onto=topic)).candidate

    assert (merge.changes, merge.diff, merge.artifact.merged) == ((), "", main)
    assert len(merge.artifact.pack) < 1_000
    shutil.rmtree(mirrors.objects(project.remote).parent)
    setup = Setup(("cat deps.lock >~/installed",), LIMITS, trusted_commit=main)
    async with workspaces.open(project.remote, topic, setup, merge.artifact) as workspace:
        seen = await sh(workspace, "git status -s; cat fix ~/installed; ls many | wc -l")
    assert seen.split() == ["fix", "newer", "2100"]
    assert await push(merge) == [topic, main]

    merged = merge.artifact.commit
    assert statuses(await mirrors.describe(project.remote, merged, main, TINY)) == {"fix": "added"}
    assert (await graft(main, onto=merged)).candidate is None


async def test_a_resolved_merge_shows_only_the_resolution_whatever_the_attributes_say(
    graft, resolve, push, mirrors, project
):
    project.commit("echo '* merge=union conflict-marker-size=3' >.gitattributes")
    _, topic, main = diverge(project, "echo topic >README", "echo main | tee README a b c")
    merge = await graft(main, onto=topic)
    assert merge.conflicts == ("README",)
    shutil.rmtree(mirrors.objects(project.remote).parent)

    with pytest.raises(UnusableTreeError, match="README still holds conflict markers"):
        await resolve(merge.candidate, "true")
    first = await resolve(merge.candidate, "echo both >README")
    second = await resolve(first, "echo note >note")

    assert statuses(second) == {"README": "modified", "note": "added"}
    assert "-<<<<<<< " in second.diff
    assert await push(second) == [topic, main]
    assert project.sh("git show result:README result:c").split() == ["both", "main"]


async def test_what_a_merge_moves_along_upstreams_renames_is_shown_to_the_gate(
    graft, resolve, project
):
    project.commit("mkdir lib; seq 30 40 >lib/one")
    ours = "sed -i s/^2$/two/ numbers.txt; echo new >lib/new; echo fix >fix"
    _, topic, main = diverge(project, ours, "mv numbers.txt CODEOWNERS; mv lib .github")
    moved = {"CODEOWNERS": "modified", ".github/new": "added"}

    merge = (await graft(main, onto=topic)).candidate

    assert statuses(merge) == moved
    assert "+two" in merge.diff
    assert statuses(await resolve(merge, "true")) == moved
    undone = await resolve(merge, f"git checkout -q {main} CODEOWNERS; rm .github/new")
    assert statuses(undone) == {}


async def test_unrelated_histories_are_not_merged(graft, project):
    main = project.head
    orphan = project.commit("git checkout -q --orphan other; echo new >new")
    with pytest.raises(UnusableTreeError, match="shares no history"):
        await graft(orphan, onto=main)


async def test_a_fix_inherits_a_stored_test_but_not_across_bases(attempt, resolve, opened, project):
    failing = await attempt("echo test >test")
    assert set(statuses(await resolve(failing, "echo fix >fix"))) == {"test", "fix"}

    project.commit("echo later >later")
    async with opened(artifact=failing.artifact) as workspace:
        with pytest.raises(ValueError, match="another base"):
            await workspace.seal("Fix it", AUTHOR, TINY)


async def test_a_forks_head_is_described_and_opened(mirrors, workspaces, project):
    _, head, main = diverge(project, "echo theirs >theirs", "echo later >later")
    project.sh("git update-ref refs/pull/5/head topic; git branch -qD topic")

    assert set(statuses(await mirrors.describe(project.remote, head, main, TINY))) == {"theirs"}
    setup = Setup(("true",), LIMITS, trusted_commit=main)
    async with workspaces.open(project.remote, head, setup) as workspace:
        assert await sh(workspace, "git status -s; cat theirs; test ! -e later") == "theirs"
