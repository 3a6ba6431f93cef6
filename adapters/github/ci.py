"""What GitHub says of a commit's checks and workflows."""

import re

from adapters.github import payloads
from adapters.github.credentials import ACTIONS_PERMISSIONS
from adapters.github.payloads import Json
from adapters.github.reads import Reads
from bot.domain.observations import Check, RequiredCheck, WorkflowRun
from bot.ports import HostUnavailableError, NoAccessError, RefusedError

_ANNOTATIONS = 20
_LINES_BEFORE_AN_ERROR = 120
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


class CiReads(Reads):
    async def checks(self, commit: str) -> list[Check]:
        runs = await self._check_runs(commit)
        listed = await self._github.get_all("/commits/{commit}/statuses{?per_page}", commit=commit)
        return runs + [payloads.status(status, commit) for status in sorted(listed, key=_id)]

    async def _check_runs(self, commit: str) -> list[Check]:
        app_id = (await self._github.identity()).app_id
        path = "/commits/{commit}/check-runs{?filter,per_page}"
        runs = await self._github.get_all(path, "check_runs", commit=commit, filter="all")
        return [payloads.check_run(run, app_id) for run in sorted(runs, key=_id)]

    async def workflow_runs(self, commit: str) -> list[WorkflowRun]:
        actions, path = self._github.using(ACTIONS_PERMISSIONS), "/actions/runs{?head_sha,per_page}"
        try:
            runs = await actions.find_all(path, "workflow_runs", head_sha=commit)
        except NoAccessError:
            return []  # The installation was not granted Actions. Its check runs still show.
        return [payloads.workflow_run(run) for run in sorted(runs, key=_id)]

    async def annotations(self, check_run: int) -> list[str]:
        path = "/check-runs/{id}/annotations{?per_page}"
        listed = await self._github.find(path, id=check_run, per_page=100) or []
        failures = [each for each in listed if each["annotation_level"] == "failure"]
        return [
            f"{each['path']}:{each['start_line']}: {(each['message'] or '')[:1_000]}"
            for each in (failures or listed)[:_ANNOTATIONS]
        ]

    async def job_log(self, check_run: int) -> str:
        actions = self._github.using(ACTIONS_PERMISSIONS)
        try:
            log = await actions.download("/actions/jobs/{id}/logs", id=check_run)
        except (RefusedError, HostUnavailableError):
            # Logs expire, and lie on another host, which a firewall may not let Jobcard reach.
            return ""
        lines = _TIMESTAMP.sub("", log.decode(errors="replace")).splitlines()
        # What follows the last error is the runner clearing up.
        errors = [number for number, line in enumerate(lines, 1) if line.startswith("##[error]")]
        return "\n".join(lines[: max(errors, default=len(lines))][-_LINES_BEFORE_AN_ERROR:])

    async def required_checks(self, branch: str) -> list[RequiredCheck]:
        required = [
            RequiredCheck(check["context"], check.get("integration_id"))
            for rule in await self._rules(branch)
            if rule["type"] == "required_status_checks"
            for check in rule["parameters"]["required_status_checks"]
        ]
        data = await self._github.find("/branches{/branch*}", branch=branch.split("/"))
        protection = ((data or {}).get("protection") or {}).get("required_status_checks") or {}
        apps = {check["context"]: check["app_id"] for check in protection.get("checks", ())}
        for name in {**dict.fromkeys(protection.get("contexts", ())), **apps}:
            # -1 means that any App may report it.
            required.append(RequiredCheck(name, None if apps.get(name) == -1 else apps.get(name)))
        return list(dict.fromkeys(required))

    async def _rules(self, branch: str) -> list[Json]:
        path = "/rules/branches{/branch*}{?per_page}"
        try:
            return await self._github.get_all(path, branch=branch.split("/"))
        except RefusedError as error:
            # Older servers have no rulesets, and nor do private repositories on the free plan.
            if error.status == 404 or "Upgrade to GitHub" in str(error):
                return []
            raise


def _id(data: Json) -> int:
    return int(data["id"])
