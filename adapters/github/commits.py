"""Has GitHub make a signed twin of a commit. No ref points at it, so a repeat is harmless."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import structlog

from adapters.git.drafts import Draft
from adapters.github.host import GitHub
from adapters.github.payloads import Json
from adapters.github.session import Session
from adapters.github.trees import Create, create_tree
from bot.domain.artifacts import Artifact
from bot.domain.records import Installed
from bot.ports import CannotSignError, HostUnavailableError, RefusedError, Remote

log = structlog.get_logger()

OpenDraft = Callable[[Remote, Artifact], AbstractAsyncContextManager[Draft]]

SIGNING_PERMISSIONS = {"contents": "write"}
# Refusals that pass: an object that GitHub does not show yet, or a state that people can undo.
_PASSING = ("SHA does not exist", "is not a valid", "archived", "suspended")
_VERIFIER_IS_DOWN = ("gpgverify_error", "gpgverify_unavailable")


@dataclass(frozen=True)
class _Substance:
    """What a commit and its twin have in common."""

    tree: str
    parents: list[str]
    message: str

    @classmethod
    def of(cls, commit: bytes) -> Self:
        head, _, message = commit.decode(errors="replace").partition("\n\n")
        fields = [line.partition(" ")[::2] for line in head.split("\n")]
        parents = [value for name, value in fields if name == "parent"]
        return cls(fields[0][1], parents, message.rstrip("\n"))


class GitHubNotary:
    def __init__(self, github: GitHub, open_draft: OpenDraft) -> None:
        self._github = github
        self._open_draft = open_draft

    async def sign(self, installed: Installed, artifact: Artifact) -> Artifact:
        session = self._github.session(installed)
        remote = await session.remote(may_push=False)
        async with self._open_draft(remote, artifact) as draft:
            twin = await _make_twin(partial(_create, session), draft)
            pack = await draft.repack(twin)
        return replace(artifact, commit=_commit_id(twin), pack=pack, is_final=True)


async def _make_twin(create: Create, draft: Draft) -> bytes:
    ours = _Substance.of(draft.commit)
    if await create_tree(create, draft.base_tree, draft.edits) != ours.tree:
        raise CannotSignError("GitHub made another tree of its files.")
    # GitHub signs only a commit that names no author, committer or signature.
    wanted = {"tree": ours.tree, "parents": ours.parents, "message": f"{ours.message}\n"}
    twin = _rebuild(await create("commits", wanted))
    if _Substance.of(twin) != ours:
        raise CannotSignError("GitHub signed a commit with another tree, parent or message.")
    return twin


async def _create(session: Session, collection: str, body: Json) -> Json:
    credential = session.credential(SIGNING_PERMISSIONS)
    path = f"/repos/{session.full_name}/git/{collection}"
    try:
        made: Json = await session.api.send(credential, "POST", path, {}, body)
    except RefusedError as error:
        if error.status == 404 or any(sign in str(error) for sign in _PASSING):
            raise HostUnavailableError(str(error)) from error
        log.warning("GitHub refused to make a signed commit", error=str(error))
        raise CannotSignError(f"GitHub refused to make it, with status {error.status}.") from error
    return made


def _rebuild(made: Json) -> bytes:
    """The commit's own bytes, which git could not fetch from every server without a ref."""
    verification = made.get("verification") or {}
    if verification.get("reason") in _VERIFIER_IS_DOWN:
        raise HostUnavailableError("GitHub cannot verify signatures at the moment")
    payload, signature = verification.get("payload"), verification.get("signature")
    if not (verification.get("verified") and payload and signature):
        raise CannotSignError("This GitHub server does not sign commits.")
    head, _, message = payload.partition("\n\n")
    folded = signature.rstrip("\n").replace("\n", "\n ")
    # Some stored signatures end in an empty line that the reply leaves out. The id tells which.
    for ending in ("", "\n "):
        commit: bytes = f"{head}\ngpgsig {folded}{ending}\n\n{message}".encode(errors="replace")
        if _commit_id(commit) == made["sha"]:
            return commit
    raise CannotSignError("GitHub's signed commit could not be rebuilt from its reply.")


def _commit_id(commit: bytes) -> str:
    return hashlib.sha1(b"commit %d\0%b" % (len(commit), commit)).hexdigest()
