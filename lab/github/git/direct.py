"""A push without the git program, for commits that the store already holds."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from lab.github.git import wire
from lab.github.git.transport import RECEIVE
from lab.github.messages import Reply

Handle = Callable[[str, str, Mapping[str, str], bytes], Awaitable[Reply]]


@dataclass(frozen=True)
class PushResult:
    """`status` is the HTTP status; with 200, `refusal` is what git would print in brackets."""

    status: int
    refusal: str | None = None

    @property
    def accepted(self) -> bool:
        return self.refusal is None


async def push_with_lease(
    handle: Handle, clone_url: str, token: str, update: wire.RefUpdate
) -> PushResult:
    """Makes the two requests of `git push --force-with-lease=REF:OLD`."""
    headers = {"authorization": f"Bearer {token}"}
    reply = await handle("GET", f"{clone_url}/info/refs?service={RECEIVE}", headers, b"")
    if reply.status == 200:
        _, advertisement = wire.read_section(reply.body)
        listed = (
            line.partition("\0")[0].split(" ") for line in wire.read_section(advertisement)[0]
        )
        current = next((sha for sha, ref in listed if ref == update.ref), None)
        if current == update.new:
            return PushResult(200)
        if current != update.old:
            return PushResult(200, "stale info")
        command = wire.section([f"{update}\0report-status"])
        reply = await handle("POST", f"{clone_url}/{RECEIVE}", headers, command)
    if reply.status != 200:
        return PushResult(reply.status, reply.body.decode())
    verdict = wire.read_section(reply.body)[0][1]
    return PushResult(200, verdict.split(" ", 2)[2] if verdict.startswith("ng ") else None)
