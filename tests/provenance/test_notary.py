"""Commits made by real git, signed by the stand-in, and pushed from the twin's pack."""

import json
from functools import partial

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from adapters.git.candidates import read_candidate
from adapters.git.drafts import open_draft
from adapters.git.mirror import Mirrors
from adapters.git.runner import HostGit
from adapters.github.commits import GitHubNotary
from adapters.github.host import GitHub
from bot.domain.artifacts import SizeLimits
from bot.domain.records import Installed
from bot.ports import CannotSignError, HostUnavailableError
from lab.github import StandIn
from lab.people import Person
from tests.adapters.sandbox_support import Project
from tests.support.conformance import assert_conforms

REPO = "demo/project"


class Office:
    def __init__(self, root, github):
        self.github, self.project = github, Project(root / "project")
        self.mirrors = Mirrors(root / "mirrors")
        pem = github.app.private_key_pem.encode()
        key = load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
        self.host = GitHub(github.api_url, str(github.app.id), key, self._transport)
        # By collection: what becomes of GitHub's status and reply on their way to us.
        self.rewrites = {}

    async def _transport(self, method, url, headers, body):
        reply = await self.github.handle(method, url, headers, body)
        if rewrite := self.rewrites.get(url.rpartition("/")[2]):
            status, data = rewrite(reply.json())
            return status, reply.headers, json.dumps(data).encode()
        return reply.status, reply.headers, reply.body

    async def publish(self):
        repository = await self.github.add_repository(REPO, self.project.directory)
        self.installed = Installed(repository.id, self.github.installation_id(REPO), REPO)
        self.base = self.project.sh("git rev-parse HEAD")

    async def draft(self, script, merged=None):
        commit = self.project.commit(script)
        git = HostGit(self.project.directory / ".git", self.project.remote)
        return (await read_candidate(git, self.base, commit, SizeLimits(), merged=merged)).artifact

    async def sign(self, draft):
        notary = GitHubNotary(self.host, partial(open_draft, self.mirrors))
        return await notary.sign(self.installed, draft)

    def writes(self):
        return [each for each in self.github.exchanges if "/git/" in each.path]

    def collections(self):
        return [each.path.rpartition("/")[2] for each in self.writes()]


@pytest.fixture
async def office(tmp_path, app_key):
    async with StandIn(tmp_path / "github", private_key_pem=app_key).listening() as github:
        yield Office(tmp_path, github)
    assert_conforms(github.exchanges)


async def test_every_kind_of_change_is_made_again_and_the_twin_can_be_pushed(office):
    office.project.commit("mkdir gone; echo 1 >gone/last; printf 'old\\0' >logo; echo run >tool")
    await office.publish()
    draft = await office.draft(
        "echo edited >>README; rm -r gone; mv logo moved; chmod +x tool; ln -s README link\n"
        "mkdir -p a/b; printf 'na\\303\\257ve\\r\\n' >'a/b/crlf é.txt'; : >empty\n"
        "printf 'caf\\351' >latin-1; printf 'new\\0' >binary; cp binary copy"
    )

    twin = await office.sign(draft)

    assert office.collections() == ["blobs", "blobs", "trees", "commits"]
    assert (twin.tree, twin.base, twin.is_final) == (draft.tree, draft.base, True)
    assert list(office.github.repository(REPO).branches) == ["main"]
    minted = [e.request_body for e in office.github.exchanges if e.path.endswith("access_tokens")]
    assert minted[-1] == {
        "permissions": {"contents": "write"},
        "repository_ids": [office.installed.repository_id],
    }
    remote = await office.host.view(office.installed).remote(may_push=True)
    assert (await office.mirrors.push(remote, twin, "fix", None)).outcome == "pushed"
    pushed = await Person.at(office.github, "outsider").request("GET", "commits/fix")
    assert (pushed["sha"], pushed["commit"]["verification"]["reason"]) == (twin.commit, "valid")


async def test_a_large_change_goes_in_steps_and_a_file_may_become_a_directory(office):
    office.github.behaviours.signature_ends_in_empty_line = True
    office.project.commit("mkdir folder; echo 1 >folder/inner")
    await office.publish()
    draft = await office.draft(
        "rm -r README folder; echo 2 >folder; mkdir README\n"
        "for n in $(seq 251); do echo $n >README/$n; done"
    )

    assert (await office.sign(draft)).tree == draft.tree
    assert [len(each.request_body["tree"]) for each in office.writes()[:-1]] == [2, 250, 2]


async def test_a_merge_keeps_both_parents_and_uploads_nothing_that_github_has(office):
    sh, commit = office.project.sh, office.project.commit
    upstream = commit("echo theirs >README; printf 'up\\0' >upstream.bin")
    sh("git checkout -q -b fix HEAD^")
    commit("echo ours >README; printf 'own\\0' >own.bin")
    await office.publish()
    draft = await office.draft("git merge -q main || echo resolved >README", merged=upstream)

    twin = await office.sign(draft)

    tree, made = office.writes()
    sent = {each["path"]: each.get("content") for each in tree.request_body["tree"]}
    assert sent == {"README": "resolved\n", "own.bin": None}
    assert [each["sha"] for each in made.response_body["parents"]] == [office.base, upstream]
    assert (twin.commit, twin.merged) == (made.response_body["sha"], upstream)


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("printf '\\0' >binary; echo 1 >$(printf 'caf\\351')", "name is not UTF-8"),
        ("for n in $(seq 21); do printf '\\0%s' $n >$n.bin; done", "more than 20 new binary"),
        ("head -c 8388609 /dev/zero >large", "more than 8,388,608 bytes"),
    ],
)
async def test_what_is_past_a_limit_is_given_up_before_any_write(office, script, why):
    await office.publish()

    with pytest.raises(CannotSignError, match=why):
        await office.sign(await office.draft(script))
    assert office.writes() == []


async def test_no_twin_is_taken_unless_it_is_signed_and_is_the_same_change(office):
    await office.publish()
    other = await office.sign(await office.draft("echo other >README"))
    of_other = office.writes()[-1].response_body
    draft = await office.draft("git reset -q --hard HEAD^; echo edited >README")
    lasting, passing = CannotSignError, HostUnavailableError
    is_down = {"verification": {"verified": False, "reason": "gpgverify_unavailable"}}

    for collection, rewrite, error, why in (
        ("trees", lambda made: (201, made | {"sha": other.tree}), lasting, "made another tree"),
        ("commits", lambda made: (201, made | {"sha": other.commit}), lasting, "not be rebuilt"),
        ("commits", lambda _: (201, of_other), lasting, "another tree, parent or message"),
        ("trees", lambda _: (403, {"message": "Resource not accessible"}), lasting, "status 403"),
        ("commits", lambda _: (422, {"message": "Tree SHA does not exist"}), passing, "Tree SHA"),
        ("commits", lambda made: (201, made | is_down), passing, "at the moment"),
    ):
        office.rewrites = {collection: rewrite}
        with pytest.raises(error, match=why):
            await office.sign(draft)

    office.rewrites, office.github.behaviours.signs_commits = {}, False
    with pytest.raises(CannotSignError, match="does not sign"):
        await office.sign(draft)
