"""Submodules and Git LFS are explained, and no candidate damages them."""

import pytest

from bot.domain.artifacts import SizeLimits
from bot.ports import UnusableTreeError
from tests.adapters.sandbox_support import AUTHOR, sh, statuses

WITH_LFS = "echo '*.psd filter=lfs -text' >.gitattributes; mkdir art; echo pointer >art/logo.psd"


async def test_a_submodule_is_noted_and_keeps_its_commit(opened, project):
    async with opened() as workspace:
        assert not workspace.notes
    project.commit(f"mkdir library; git update-index --add --cacheinfo 160000,{'a' * 40},library")

    async with opened() as workspace:
        await sh(workspace, "echo fix | tee README library/file")
        candidate = await workspace.seal("Fix it", AUTHOR, SizeLimits())

    (note,) = workspace.notes
    assert "submodules" in note
    assert statuses(candidate) == {"README": "modified"}


async def test_lfs_is_noted_and_the_files_around_it_can_change(opened, project):
    project.commit(WITH_LFS)
    async with opened() as workspace:
        await sh(workspace, "touch art/logo.psd; echo '*.sh text' >>.gitattributes")
        candidate = await workspace.seal("Fix it", AUTHOR, SizeLimits())

    (note,) = workspace.notes
    assert "Git LFS" in note
    assert statuses(candidate) == {".gitattributes": "modified"}


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("echo pixels >art/logo.psd", "art/logo.psd is stored in Git LFS"),
        (
            "cd art; echo '.git*' >.gitignore; echo '* -filter' >.gitattributes; touch a.psd",
            "art/a.psd is stored in Git LFS",
        ),
        ("rm .gitattributes", ".gitattributes changes which files Git LFS stores"),
    ],
)
async def test_a_change_to_what_lfs_stores_is_refused(script, complaint, attempt, project):
    project.commit(WITH_LFS)
    with pytest.raises(UnusableTreeError, match=complaint):
        await attempt(script)
