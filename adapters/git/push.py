"""Moves a branch by compare-and-swap, and says what is known about the outcome."""

import re

from adapters.git.runner import HostGit
from bot.ports import InfrastructureError, PushResult

# Rejections that say nothing about the commit. The same push may succeed later.
TRANSIENT = re.compile(
    r"due to timeout|timed out|internal server error|rate limit|try again|unpacker error"
    r"|fatal error in commit_refs|\[remote rejected\] \(failure\)|\.lock'",
    re.IGNORECASE,
)
FORBIDDEN = "The requested URL returned error: 403"


async def push_commit(
    git: HostGit, url: str, commit: str | None, branch: str, expected: str | None
) -> PushResult:
    """With no commit, the branch is deleted."""
    ref = f"refs/heads/{branch}"
    output = await git.run(
        *("push", "--porcelain", f"--force-with-lease={ref}:{expected or ''}"),
        *("--", url, f"{commit or ''}:{ref}"),
        may_fail=True,
    )
    # Git also succeeds, whatever the lease, when the branch is already at the commit.
    if output.exit_code == 0:
        return PushResult("pushed")

    report = git.without_token(output.stdout.decode(errors="replace"))
    summary = "".join(re.findall(r"^!\t[^\t]*\t(.*)", report, re.MULTILINE))
    if summary == "[rejected] (stale info)":
        is_gone_already = commit is None and await _read_ref(git, url, ref) is None
        return PushResult("pushed") if is_gone_already else _stale(branch)
    rejected = summary.startswith("[remote rejected]")
    if rejected:
        # The host words a race that we lost after git's own check like any other rejection.
        current = await _read_ref(git, url, ref)
        if current == commit:
            return PushResult("pushed")
        if current != expected:
            return _stale(branch)

    everything = f"{output.stderr}\n{summary}".strip()
    if (rejected or FORBIDDEN in output.stderr) and not TRANSIENT.search(everything):
        said = re.findall(r"^remote: *(\S.*?) *$", output.stderr, re.MULTILINE)
        reason = re.findall(r"\((.*)\)", summary)
        return PushResult("refused", "\n".join(said + reason) or everything)
    raise InfrastructureError(f"The push to {branch} was not confirmed: {everything}")


def _stale(branch: str) -> PushResult:
    return PushResult("stale", f"The branch {branch} is not where Jobcard expected it.")


async def _read_ref(git: HostGit, url: str, ref: str) -> str | None:
    listing = await git.line("ls-remote", "--", url, ref)
    # The pattern also matches longer names that end the same way.
    found = re.search(rf"^(\w+)\t{re.escape(ref)}$", listing, re.MULTILINE)
    return found[1] if found else None
