"""Plays a person, or CI, through GitHub's ordinary REST paths."""

import base64
import json
from collections.abc import Iterable
from typing import Self

from lab.github.messages import Json
from lab.rest_client import Refused, RestClient
from lab.runner import Runner

__all__ = ["Person", "Refused", "Runner"]


class Person(RestClient):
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

    async def block(self, number: int, by: int, repository: str | None = None) -> None:
        """Marks an issue as blocked by issue `by`, of this repository or the one named."""
        blocker = await self._object("GET", f"/repos/{repository or self.repository}/issues/{by}")
        await self._object(
            "POST", f"issues/{number}/dependencies/blocked_by", issue_id=blocker["id"]
        )

    async def unblock(self, number: int, by: int, repository: str | None = None) -> None:
        blocker = await self._object("GET", f"/repos/{repository or self.repository}/issues/{by}")
        await self.request("DELETE", f"issues/{number}/dependencies/blocked_by/{blocker['id']}")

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

    async def update_branch(self, number: int) -> None:
        await self.request("PUT", f"pulls/{number}/update-branch")

    async def delete_branches_on_merge(self) -> None:
        await self._object("PATCH", "", delete_branch_on_merge=True)

    async def close_pull_request(self, number: int) -> Json:
        return await self._object("PATCH", f"pulls/{number}", state="closed")

    async def fork(self) -> Self:
        """The same person, working on their fork. Its branches are proposed as `login:branch`."""
        name = (await self._object("POST", "forks"))["full_name"]
        return type(self)(self.api_url, self.token, name, handle=self._handle)

    async def make_private(self, private: bool = True) -> None:
        await self._object("PATCH", "", private=private)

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

    async def protect_branch(self, branch: str, *checks: str, strict: bool = False) -> None:
        """Requires the checks by classic protection, which people who may push can bypass."""
        body = {
            "required_status_checks": {"strict": strict, "contexts": list(checks)},
            **dict.fromkeys(("enforce_admins", "required_pull_request_reviews", "restrictions")),
        }
        await self.request("PUT", f"branches/{branch}/protection", body)

    async def add_ruleset(self, branch: str, *checks: str, strict: bool = False) -> None:
        """Requires the checks by a ruleset, which binds everyone."""
        parameters = {
            "strict_required_status_checks_policy": strict,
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

    async def rerun_check(self, check_run_id: int) -> None:
        """Presses Re-run on an App's check run."""
        await self.request("POST", f"check-runs/{check_run_id}/rerequest")

    async def rerun_check_suite(self, check_suite_id: int) -> None:
        await self.request("POST", f"check-suites/{check_suite_id}/rerequest")

    async def workflow_runs(self, sha: str) -> list[Json]:
        """Newest first."""
        return await self.every("actions/runs", "workflow_runs", head_sha=sha)

    async def rerun_failed_jobs(self, run_id: int) -> None:
        await self.request("POST", f"actions/runs/{run_id}/rerun-failed-jobs")

    async def approve_workflow(self, run_id: int) -> None:
        await self.request("POST", f"actions/runs/{run_id}/approve")

    async def cancel_workflow(self, run_id: int) -> None:
        await self.request("POST", f"actions/runs/{run_id}/cancel")

    async def review(
        self,
        number: int,
        event: str | None,
        body: str = "",
        comments: Iterable[tuple[str, int, str]] = (),
    ) -> Json:
        """APPROVE, REQUEST_CHANGES, COMMENT, or None for pending. Comments: path, line, text."""
        inline = [{"path": path, "line": line, "body": text} for path, line, text in comments]
        path = f"pulls/{number}/reviews"
        return await self._object("POST", path, event=event, body=body, comments=inline)

    async def submit_review(self, number: int, review_id: int, event: str) -> Json:
        return await self._object("POST", f"pulls/{number}/reviews/{review_id}/events", event=event)

    async def dismiss_review(self, number: int, review_id: int, message: str = "Settled") -> Json:
        path = f"pulls/{number}/reviews/{review_id}/dismissals"
        return await self._object("PUT", path, message=message)

    async def reviews(self, number: int) -> list[Json]:
        return await self.every(f"pulls/{number}/reviews")

    async def comment_on_line(self, number: int, path: str, line: int, body: str) -> Json:
        commit = (await self.pull_request(number))["head"]["sha"]
        return await self._object(
            "POST", f"pulls/{number}/comments", commit_id=commit, path=path, line=line, body=body
        )

    async def reply(self, number: int, comment_id: int, body: str) -> Json:
        """In the thread of an inline comment."""
        path = f"pulls/{number}/comments/{comment_id}/replies"
        return await self._object("POST", path, body=body)

    async def delete_review_comment(self, comment_id: int) -> None:
        await self.request("DELETE", f"pulls/comments/{comment_id}")

    async def review_comments(self, number: int) -> list[Json]:
        return await self.every(f"pulls/{number}/comments")

    async def create_label(self, name: str) -> Json:
        return await self._object("POST", "labels", name=name)

    async def labels(self) -> list[str]:
        """The repository's."""
        return [label["name"] for label in await self.every("labels")]

    async def create_app(self, form_url: str, manifest: Json) -> str:
        """Confirms the manifest. Like the next two, returns where the browser is sent next."""
        return await self._submit(form_url, {"manifest": json.dumps(manifest), "create": "yes"})

    async def install_app(self, install_url: str) -> str:
        owner = self.repository.partition("/")[0]
        chosen = {"account": owner, f"repository:{self.repository}": "yes"}
        return await self._submit(install_url, chosen)

    async def sign_in(self, authorize_url: str) -> str:
        return await self._submit(authorize_url, {"login": self.token})
