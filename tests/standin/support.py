"""What the stand-in's own tests share."""

from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import jwt

from lab.github import StandIn
from lab.install import AS_MAINTAINER
from lab.people import Person
from tests.support.processes import finished

REPO = "demo/project"
FILES = {"README.md": "# Project\n", "src/lines.txt": "one\ntwo\nthree\nfour\nfive\n"}


class Git:
    """The real git program, in one directory."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory

    async def attempt(self, *arguments: str) -> tuple[int, str]:
        command = ["git", "-C", self.directory, *arguments]
        status, output, errors = await finished(command, AS_MAINTAINER)
        return status, (output + errors).strip()

    async def run(self, *arguments: str) -> str:
        status, output = await self.attempt(*arguments)
        assert status == 0, output
        return output

    async def refusal(self, *arguments: str) -> str:
        status, output = await self.attempt(*arguments)
        assert status != 0, output
        return output

    async def commit(self, files: dict[str, str | bytes], message: str = "Change") -> str:
        for name, content in files.items():
            path = self.directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        await self.run("add", "--all")
        await self.run("commit", "--message", message)
        return await self.run("rev-parse", "HEAD")


def remote(github: StandIn, credentials: str, name: str = REPO) -> str:
    return github.clone_url(name).replace("://", f"://{credentials}@")


def as_app(github: StandIn, now: float, *, life: int = 540) -> Person:
    """The App itself, by a JWT signed at `now`."""
    claims = {"iss": str(github.app.id), "iat": int(now) - 60, "exp": int(now) + life}
    return Person.at(github, jwt.encode(claims, github.app.private_key_pem, "RS256"))


async def narrowed(github: StandIn, now: float, **narrowing: object) -> Person:
    path = f"/app/installations/{github.installation_id(REPO)}/access_tokens"
    return Person.at(github, (await as_app(github, now).request("POST", path, narrowing))["token"])


async def branch_with_change(person: Person, branch: str = "fix") -> str:
    await person.create_branch(branch)
    return await person.commit_file(f"{branch}.txt", "changed\n", branch=branch)


async def propose(person: Person, branch: str = "fix", body: str = "", draft: bool = False) -> dict:
    await branch_with_change(person, branch)
    return await person.open_pull_request(branch, "A fix", body, draft=draft)


async def status_of(person: Person, method: str, path: str, body: object = None) -> int:
    return (await person.send(method, path, body)).status


def announced(github: StandIn, event: str = "") -> list[str]:
    return [each.name for each in github.deliveries if each.name.startswith(event)]


def query_of(url: str) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(url).query))
