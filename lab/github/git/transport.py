"""Git's smart HTTP service. Git itself serves fetches; pushes go through GitHub's rules."""

import re

from lab.github.auth import Caller
from lab.github.git import wire
from lab.github.git.disk import DiskStore, GitFailed
from lab.github.git.store import NO_SHA, GitStore
from lab.github.messages import ApiError, Reply, Request
from lab.github.model import Repository
from lab.github.records import Push
from lab.github.rules.guards import Refusal, check_ref_update
from lab.github.rules.refs import move_ref
from lab.github.scene import Scene, Urls
from lab.github.world import World

GIT_PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
UPLOAD, RECEIVE = "git-upload-pack", "git-receive-pack"
_CAPABILITIES = "report-status delete-refs side-band-64k quiet atomic ofs-delta"


def refuse(error: ApiError) -> Reply:
    """Git shows a plain-text body to the user, and offers credentials only after a challenge."""
    headers = {"content-type": "text/plain; charset=utf-8", **error.headers}
    if error.status != 401:
        return Reply(error.status, headers, error.message.encode())
    headers["www-authenticate"] = 'Basic realm="GitHub"'
    return Reply(401, headers, b"Invalid username or token.")


async def serve(world: World, urls: Urls, caller: Caller, request: Request) -> Reply:
    match = GIT_PATH.fullmatch(request.path)
    assert match
    advertising = match[2] == "info/refs"
    service = request.query.get("service") if advertising else match[2]
    if service not in (UPLOAD, RECEIVE) or request.reads != advertising:
        raise ApiError(403, "Please upgrade your git client.")
    repository = _admit(caller, world.find_repository(match[1]), pushing=service == RECEIVE)
    banner = wire.section([f"# service={service}"])
    if service == UPLOAD:
        protocol = request.headers.get("git-protocol", "")
        body = await _disk(repository).upload_pack(None if advertising else request.body, protocol)
        if advertising and "version=2" not in protocol:
            body = banner + body
    elif advertising:
        body = banner + _advertise_refs(repository.git)
    else:
        body = await _receive(Scene(world, urls, repository, caller), request.body)
    content_type = f"application/x-{service}-{'advertisement' if advertising else 'result'}"
    return Reply(200, {"content-type": content_type, "cache-control": "no-cache"}, body)


def _admit(caller: Caller, repository: Repository | None, *, pushing: bool) -> Repository:
    if repository is None or not caller.sees(repository):
        raise ApiError(404 if caller.account else 401, "Repository not found.")
    if not caller.may(repository, "contents", write=pushing, role="write" if pushing else "read"):
        if caller.account is None:
            raise ApiError(401, "Requires authentication")
        denial = f"Permission to {repository.full_name}.git denied to {caller.account.login}."
        raise ApiError(403, denial)
    if pushing and repository.archived:
        raise ApiError(403, "This repository was archived so it is read-only.")
    return repository


def _disk(repository: Repository) -> DiskStore:
    if not isinstance(repository.git, DiskStore):
        raise ApiError(501, "This repository is kept in memory, so it exchanges no packs.")
    return repository.git


def _advertise_refs(store: GitStore) -> bytes:
    refs = sorted(store.refs.items())
    lines = [f"{sha} {ref}" for ref, sha in refs if not ref.startswith("refs/pull/")]
    first, *others = lines or [f"{NO_SHA} capabilities^{{}}"]
    return wire.section([f"{first}\0{_CAPABILITIES}", *others])


async def _receive(scene: Scene, body: bytes) -> bytes:
    try:
        updates, capabilities, pack = wire.read_push(body)
    except ValueError:
        raise ApiError(400, "Bad Request") from None
    if not updates:  # Git probes with an empty request before it streams a large one.
        return b""
    unpacked = "ok"
    try:
        if pack:
            await _disk(scene.repository).receive_pack(pack)
    except GitFailed:
        unpacked = "index-pack failed"
        refusals = dict.fromkeys(updates, Refusal("failed"))
    else:
        refusals = _apply(scene, updates, atomic="atomic" in capabilities)
    report = [f"unpack {unpacked}"]
    for update in updates:
        reason = refusals[update].reason if update in refusals else None
        report.append(f"ng {update.ref} {reason}" if reason else f"ok {update.ref}")
        name, login = scene.repository.full_name, scene.actor.login
        scene.world.pushes.add(Push(name, update.ref, update.old, update.new, login, reason))
    if "side-band-64k" not in capabilities:
        return wire.section(report)
    notes = "".join(f"error: {each.detail}\n" for each in refusals.values() if each.detail)
    notes_band = wire.band(2, notes.encode(errors="surrogateescape"))
    return notes_band + wire.band(1, wire.section(report)) + wire.FLUSH


def _apply(
    scene: Scene, updates: list[wire.RefUpdate], *, atomic: bool
) -> dict[wire.RefUpdate, Refusal]:
    if injected := scene.world.faults.push_refusal(scene.actor.login):
        return dict.fromkeys(updates, Refusal(*injected))
    refusals = {}
    for update in updates:
        try:
            check_ref_update(scene, update)
        except Refusal as refusal:
            refusals[update] = refusal
        else:
            if not atomic:
                move_ref(scene, update)
    if atomic and refusals:
        return dict.fromkeys(updates, Refusal("atomic transaction failed")) | refusals
    for update in updates if atomic else ():
        move_ref(scene, update)
    return refusals
