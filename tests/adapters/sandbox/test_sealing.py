"""Only a tree comes out of a workspace: the one that the agent left, and nothing else."""

import shutil

import pytest

from bot.domain.artifacts import SUBMODULE_MODE, SizeLimits
from bot.ports import UnusableTreeError
from tests.adapters.sandbox_support import AUTHOR, sh, statuses

EVERY_KIND_OF_CHANGE = r"""
printf '\000\001\377' >image.bin
mv numbers.txt renamed.txt
rm gone
chmod +x README
ln -s /etc/passwd link
echo accents >'naïve 日本語.txt'
echo odd >"$(printf 'line\nbreak\t"and" \\ *')"
echo odd >./--force; echo odd >':(glob)x'; echo latin >"$(printf 'caf\351')"
rm was-file; mkdir was-file; echo inner >was-file/inner
mv was-directory moved; ln -s moved was-directory
"""


async def test_every_kind_of_change_arrives_intact(attempt, project, mirrors, opened):
    project.commit("touch gone was-file; mkdir was-directory; echo x >was-directory/x")

    candidate = await attempt(EVERY_KIND_OF_CHANGE)

    await mirrors.push(project.remote, candidate.artifact, "fix", None)
    async with opened(artifact=candidate.artifact) as workspace:
        applied = await sh(workspace, "git status -s; git add -A; git write-tree")
    project.commit(EVERY_KIND_OF_CHANGE)
    by_hand = project.sh("git rev-parse HEAD^{tree}")
    assert candidate.artifact.tree == project.sh("git rev-parse fix^{tree}") == applied == by_hand

    changes = {change.path: change for change in candidate.changes}
    assert (changes["image.bin"].added, changes["image.bin"].size_bytes) == (b"\0\1\377", 3)
    assert (changes["link"].new_mode, changes["link"].added) == ("120000", b"/etc/passwd")
    assert (changes["README"].new_mode, changes["README"].added) == ("100755", b"")
    assert (changes["numbers.txt"].status, changes["renamed.txt"].status) == ("deleted", "added")
    assert {"naïve 日本語.txt", "caf\\xe9", 'line\nbreak\t"and" \\ *'} <= set(changes)
    assert "rename to renamed.txt" in candidate.diff


async def test_the_same_change_is_the_same_commit(attempt, project, mirrors):
    first, second = await attempt("echo fix >README"), await attempt("echo fix >README")
    assert first.artifact == second.artifact
    await mirrors.push(project.remote, first.artifact, "fix", None)
    assert project.sh("git log -1 --format='%an %ce %ct %P %s' fix") == (
        f"{AUTHOR.name} {AUTHOR.email} {AUTHOR.at} {project.head} Fix it"
    )


@pytest.mark.parametrize("script", ["true", "find . -exec touch {} +"])
async def test_untouched_files_never_show_as_changed(script, attempt, project):
    project.commit(r"""
        printf 'a\r\nb\r\n' >committed-with-crlf.txt; printf 'a\r\nb\n' >mixed.txt
        printf 'a\nb\n' >run.bat; echo '$Id$' >id.c; echo tracked >tracked.log
    """)
    project.head = project.sh(rf"""
        printf '*.txt text\n*.bat text eol=crlf\n*.c ident\n' >.gitattributes
        echo '*.log' >.gitignore
        git add .gitattributes .gitignore
        git update-index --add --cacheinfo 160000,{project.head},library
        git commit -qm attributes; git rev-parse HEAD
    """)
    assert await attempt(script) is None
    assert statuses(await attempt(f"{script}; echo fix >README")) == {"README": "modified"}


async def test_line_endings_are_converted_as_the_repository_asks(attempt, project):
    project.commit(r"printf 'a\n' >run.bat; echo '*.bat text eol=crlf' >.gitattributes")
    candidate = await attempt(r"test $(wc -c <run.bat) = 3; printf 'b\r\n' >>run.bat")
    assert [(change.added, change.size_bytes) for change in candidate.changes] == [(b"b\n", 4)]


async def test_ignored_files_and_caches_stay_out_unless_they_are_tracked(attempt, project):
    project.commit("echo '*.log' >.gitignore; echo old >tracked.log; git add -f tracked.log")
    candidate = await attempt("""
        mkdir -p src/__pycache__ .pytest_cache; touch src/__pycache__/a.pyc .pytest_cache/x new.log
        echo new >tracked.log
    """)
    assert statuses(candidate) == {"tracked.log": "modified"}


@pytest.mark.parametrize(
    "meddling",
    [
        "git commit -qam mine",
        "git update-index --assume-unchanged README; git rm -q --cached numbers.txt",
        "git config filter.f.clean 'echo filtered'; echo '* filter=f' >.git/info/attributes",
        "git config core.fsmonitor 'touch planted'; echo '*' >.git/info/exclude",
        "mkdir .git/hooks; cd .git/hooks; echo 'exit 1' >post-index-change; chmod +x *",
        "rm -rf .git",
        "rm -rf .git; echo 'gitdir: /nowhere' >.git",
        "chmod 0 .git .",
    ],
)
async def test_nothing_done_to_dot_git_affects_the_tree(meddling, attempt):
    candidate = await attempt(f"echo fix >README; echo new >new; {meddling}")
    assert {change.path: change.added for change in candidate.changes} == {
        "README": b"fix\n",
        "new": b"new\n",
    }


async def test_an_edit_that_keeps_size_and_time_is_seen(attempt):
    script = "cp -p README /tmp/old; echo jello >README; touch -r /tmp/old README"
    assert statuses(await attempt(script)) == {"README": "modified"}


async def test_a_nested_repository_shows_as_a_submodule(attempt):
    candidate = await attempt("""
        git init -q empty; git init -q full; cd full; touch file; git add file
        git -c user.name=a -c user.email=a@b commit -qm file
    """)
    modes = {change.path: change.new_mode for change in candidate.changes}
    assert modes == {"empty": SUBMODULE_MODE, "full": SUBMODULE_MODE}


async def test_attributes_cannot_hide_new_lines(attempt, project):
    project.commit(r"printf 'old\000' >data.bin")
    candidate = await attempt(r"""
        echo '* binary' >.gitattributes
        sed -i -e '3a ++secret' -e '15a diff --git a b' numbers.txt; printf new >>data.bin
    """)
    added = {change.path: change.added for change in candidate.changes}
    assert added["numbers.txt"] == b"++secret\ndiff --git a b\n"
    assert added["data.bin"] == b"old\0new"
    assert "\n+++secret\n" in candidate.diff
    assert candidate.diff_is_whole


async def test_a_long_diff_is_cut_at_a_line(attempt):
    candidate = await attempt("seq 100000 >long", diff_bytes=500)
    assert not candidate.diff_is_whole
    assert 480 < len(candidate.diff) <= 500
    assert candidate.diff.endswith("\n")
    assert candidate.changes[0].added.endswith(b"\n100000\n")


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("seq 2000 | xargs touch", "more than 1,000 files"),
        ("truncate -s 5G sparse", "The largest is sparse"),
        ("truncate -s 5G README", "The largest is README"),
        ("touch closed; chmod 0 closed", "closed.*Permission denied"),
        ("mkdir closed; touch closed/file; chmod 0 closed", "closed.*Permission denied"),
        ("rm README; mkfifo README", "README"),
        ("mkdir .GIT; touch .GIT/config", "does not allow the path .GIT/config"),
        ("ln -s README .gitmodules", ".gitmodules"),
        (r"""touch "$(printf '.g\342\200\214it')" """, "hasDotgit"),
        (r"""printf '[submodule "x"]\npath = x\nurl = -x\n' >.gitmodules""", "gitmodulesUrl"),
    ],
)
async def test_files_that_cannot_become_a_candidate_say_why(script, complaint, attempt):
    with pytest.raises(UnusableTreeError, match=complaint):
        await attempt(script)


SETUP = """
mkdir env build; seq 5 | (cd env; xargs touch); touch generated build/output
echo configured >>README; rm numbers.txt; git init -q vendored; ln -s env link
"""


async def test_what_setup_did_stays_on_disk_but_out_of_the_candidate(attempt):
    looks = "test -f env/1; grep -q configured README; touch -hd @0 generated link; rm -r env"
    assert await attempt(looks, setup=SETUP, files=1) is None


async def test_what_the_agent_changes_after_setup_is_in_the_candidate(attempt, project):
    project.commit("echo build >.gitignore")
    candidate = await attempt("echo mine >generated; touch build/new; : >.gitignore", setup=SETUP)
    assert statuses(candidate) == {
        ".gitignore": "modified",
        "build/new": "added",
        "generated": "added",
    }


async def test_applying_after_setup_gives_exactly_the_artifacts_files(attempt, opened):
    artifact = (await attempt("echo mine >generated")).artifact
    async with opened(f"{SETUP} rm -rf .git", artifact=artifact) as workspace:
        seen = await sh(
            workspace, "git rev-parse HEAD; git status -suno; cat README generated; ls env/1 n*"
        )
    assert seen.split() == [artifact.commit, "hello", "mine", "env/1", "numbers.txt"]


async def test_deleting_the_mirror_does_not_lose_the_agents_work(opened, mirrors, project):
    async with opened() as workspace:
        await sh(workspace, "echo fix >README")
        shutil.rmtree(mirrors.objects(project.remote).parent)
        assert await workspace.seal("Fix it", AUTHOR, SizeLimits())
