"""Plays a person, or CI, through GitHub's ordinary REST paths."""

import base64
import json
from collections.abc import Iterable, Mapping
from typing import Any, Self
from urllib.parse import quote, urlencode

import aiohttp

from lab.github import Reply, StandIn
from lab.github.git.direct import Handle
from lab.github.messages import Json

_PAGE_SIZE = 100


class Refused(Exception):
    def __init__(self, method: str, path: str, reply: Reply) -> None:
        super().__init__(f"{method} {path}: {reply.status} {reply.body.decode(errors='replace')}")
        self.status = reply.status
        self.reply = reply


async def _over_http(method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
    async with aiohttp.request(
        method, url, headers=headers, data=body or None, allow_redirects=False
    ) as response:
        lowered = {name.lower(): value for name, value in response.headers.items()}
        return Reply(response.status, lowered, await response.read())


class Person:
    """Works on one repository. A path that starts with a slash is relative to the API instead."""

    def __init__(
        self,
        api_url: str,
        token: str,
        repository: str = "demo/project",
        *,
        handle: Handle = _over_http,
    ) -> None:
        self.api_url = api_url
        self.token = token
        self.repository = repository
        self._handle = handle

    @classmethod
    def at(cls, standin: StandIn, token: str, repository: str = "demo/project") -> Self:
        """Calls the stand-in directly, so it need not be listening."""
        return cls(standin.api_url, token, repository, handle=standin.handle)

    async def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        headers: Mapping[str, str] | None = None,
        **query: str | int,
    ) -> Reply:
        """The reply as it comes: no redirect is followed and no status raises."""
        if not path.startswith("/"):
            path = f"/repos/{self.repository}" + (f"/{path}" if path else "")
        url = f"{self.api_url}{quote(path)}?{urlencode(query)}".removesuffix("?")
        return await self._send_to(method, url, body, headers or {})

    async def request(self, method: str, path: str, body: Any = None, **query: str | int) -> Any:
        """The reply's JSON. Follows a renamed repository; raises Refused for any error."""
        reply = await self.send(method, path, body, headers=None, **query)
        if reply.status == 307 or (reply.status == 301 and method == "GET"):
            reply = await self._send_to(method, reply.headers["location"], body, {})
        if reply.status >= 300:
            raise Refused(method, path, reply)
        return reply.json()

    async def every(self, path: str, key: str | None = None, **query: str | int) -> list[Json]:
        """All pages of a list. `key` names the list where an object wraps it."""
        found: list[Json] = []
        while True:
            number = len(found) // _PAGE_SIZE + 1
            reply = await self.request("GET", path, per_page=_PAGE_SIZE, page=number, **query)
            page = reply[key] if key else reply
            found += page
            if len(page) < _PAGE_SIZE:
                return found

    async def open_issue(self, title: str, body: str = "", labels: Iterable[str] = ()) -> int:
        """Returns the issue's number."""
        issue = await self._object("POST", "issues", title=title, body=body, labels=list(labels))
        return int(issue["number"])

    async def issue(self, number: int) -> Json:
        return await self._object("GET", f"issues/{number}")

    async def edit_issue(
        self, number: int, *, title: str | None = None, body: str | None = None
    ) -> Json:
        return await self._object("PATCH", f"issues/{number}", title=title, body=body)

    async def close_issue(self, number: int) -> Json:
        return await self._object("PATCH", f"issues/{number}", state="closed")

    async def reopen(self, number: int) -> Json:
        """An issue or a pull request."""
        return await self._object("PATCH", f"issues/{number}", state="open")

    async def lock(self, number: int) -> None:
        await self.request("PUT", f"issues/{number}/lock")

    async def label(self, number: int, *names: str) -> None:
        await self.request("POST", f"issues/{number}/labels", {"labels": list(names)})

    async def unlabel(self, number: int, name: str) -> None:
        await self.request("DELETE", f"issues/{number}/labels/{name}")

    async def comment(self, number: int, body: str) -> Json:
        return await self._object("POST", f"issues/{number}/comments", body=body)

    async def edit_comment(self, comment_id: int, body: str) -> Json:
        return await self._object("PATCH", f"issues/comments/{comment_id}", body=body)

    async def delete_comment(self, comment_id: int) -> None:
        await self.request("DELETE", f"issues/comments/{comment_id}")

    async def comments(self, number: int) -> list[Json]:
        return await self.every(f"issues/{number}/comments")

    async def open_pull_request(
        self, head: str, title: str, body: str = "", *, base: str | None = None, draft: bool = False
    ) -> Json:
        base = base or await self.default_branch()
        return await self._object(
            "POST", "pulls", head=head, base=base, title=title, body=body, draft=draft
        )

    async def pull_request(self, number: int) -> Json:
        return await self._object("GET", f"pulls/{number}")

    async def pull_requests(self, state: str = "all") -> list[Json]:
        """Oldest first."""
        return await self.every("pulls", state=state, direction="asc")

    async def merge(self, number: int, method: str = "merge") -> str:
        """Returns the base branch's new tip."""
        return str((await self._object("PUT", f"pulls/{number}/merge", merge_method=method))["sha"])

    async def close_pull_request(self, number: int) -> Json:
        return await self._object("PATCH", f"pulls/{number}", state="closed")

    async def default_branch(self) -> str:
        return str((await self._object("GET", ""))["default_branch"])

    async def branches(self) -> dict[str, str]:
        """Each branch's tip."""
        return {branch["name"]: branch["commit"]["sha"] for branch in await self.every("branches")}

    async def create_branch(self, name: str, sha: str | None = None) -> None:
        """By default at the default branch's tip."""
        sha = sha or (await self.branches())[await self.default_branch()]
        await self._object("POST", "git/refs", ref=f"refs/heads/{name}", sha=sha)

    async def delete_branch(self, name: str) -> None:
        await self.request("DELETE", f"git/refs/heads/{name}")

    async def read_file(self, path: str, ref: str = "HEAD") -> bytes:
        listed = await self.request("GET", f"contents/{path}", ref=ref)
        return base64.b64decode(
            (await self._object("GET", f"git/blobs/{listed['sha']}"))["content"]
        )

    async def commit_file(
        self, path: str, content: str | bytes, *, branch: str | None = None, message: str = ""
    ) -> str:
        """Creates or replaces the file, by default on the default branch. Returns the commit."""
        try:
            replaced = (await self.request("GET", f"contents/{path}", ref=branch or "HEAD"))["sha"]
        except Refused as refusal:
            if refusal.status != 404:
                raise
            replaced = None
        data = content.encode() if isinstance(content, str) else content
        done = await self._object(
            "PUT",
            f"contents/{path}",
            message=message or f"Update {path}",
            content=base64.b64encode(data).decode(),
            branch=branch,
            sha=replaced,
        )
        return str(done["commit"]["sha"])

    async def protect_branch(self, branch: str, *checks: str) -> None:
        """Requires the checks by classic protection, which people who may push can bypass."""
        body = {
            "required_status_checks": {"strict": False, "contexts": list(checks)},
            **dict.fromkeys(("enforce_admins", "required_pull_request_reviews", "restrictions")),
        }
        await self.request("PUT", f"branches/{branch}/protection", body)

    async def add_ruleset(self, branch: str, *checks: str) -> None:
        """Requires the checks by a ruleset, which binds everyone."""
        parameters = {
            "strict_required_status_checks_policy": False,
            "required_status_checks": [{"context": check} for check in checks],
        }
        await self._object(
            "POST",
            "rulesets",
            name=f"Checks on {branch}",
            enforcement="active",
            conditions={"ref_name": {"include": [f"refs/heads/{branch}"], "exclude": []}},
            rules=[{"type": "required_status_checks", "parameters": parameters}],
        )

    async def report_check(
        self, sha: str, name: str = "test", conclusion: str | None = "success", summary: str = ""
    ) -> Json:
        """Creates a check run. With no conclusion it is in progress."""
        return await self._object(
            "POST",
            "check-runs",
            head_sha=sha,
            name=name,
            status="completed" if conclusion else "in_progress",
            conclusion=conclusion,
            output={"title": name, "summary": summary} if summary else None,
        )

    async def finish_check(self, check_run_id: int, conclusion: str = "success") -> Json:
        path = f"check-runs/{check_run_id}"
        return await self._object("PATCH", path, status="completed", conclusion=conclusion)

    async def report_status(self, sha: str, context: str = "test", state: str = "success") -> Json:
        return await self._object("POST", f"statuses/{sha}", context=context, state=state)

    async def check_runs(self, ref: str) -> list[Json]:
        """Every App's runs, superseded ones too, newest first."""
        return await self.every(f"commits/{ref}/check-runs", "check_runs", filter="all")

    async def _object(self, method: str, path: str, /, **fields: Any) -> Json:
        body = {name: value for name, value in fields.items() if value is not None}
        return dict(await self.request(method, path, body or None))

    async def _send_to(self, method: str, url: str, body: Any, extra: Mapping[str, str]) -> Reply:
        headers = {
            "accept": "application/vnd.github+json",
            "authorization": f"Bearer {self.token}",
            "content-type": "application/json",
            **extra,
        }
        data = b"" if body is None else json.dumps(body).encode()
        return await self._handle(method, url, headers, data)
