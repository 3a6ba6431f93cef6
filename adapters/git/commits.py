"""Writes a commit whose id depends only on what is given."""

from collections.abc import Iterable

from adapters.git.runner import GitRunner
from bot.domain.artifacts import Signature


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
