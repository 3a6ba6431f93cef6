"""Writes trees and commits whose ids depend only on what is given."""

from collections.abc import Iterable, Mapping

from adapters.git.candidates import Entry
from adapters.git.process import nul_terminated
from adapters.git.runner import GitRunner
from bot.domain.artifacts import Signature


async def write_tree(
    git: GitRunner, start: str, entries: Iterable[Entry], index: Mapping[str, str] | None = None
) -> str:
    """`start` with the entries' new sides. It overwrites git's index, or the one named."""
    lines = nul_terminated(entry.index_line for entry in entries)
    await git.run("read-tree", start, environment=index)
    await git.run("update-index", "-z", "--index-info", stdin=lines, environment=index)
    return await git.line("write-tree", environment=index)


async def write_commit(
    git: GitRunner, tree: str, parents: Iterable[str], message: str, author: Signature
) -> str:
    fields = {"NAME": author.name, "EMAIL": author.email, "DATE": f"@{author.at} +0000"}
    return await git.line(
        *("commit-tree", tree, *(word for parent in parents for word in ("-p", parent))),
        stdin=message.replace("\0", "").rstrip("\n").encode(errors="replace") + b"\n",
        environment={
            f"GIT_{role}_{name}": value
            for role in ("AUTHOR", "COMMITTER")
            for name, value in fields.items()
        },
    )
