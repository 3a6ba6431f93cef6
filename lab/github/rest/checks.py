"""Check runs and check suites."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from lab.github.messages import (
    Answer,
    ApiError,
    Json,
    not_found,
    validation_failed,
)
from lab.github.model import App, CheckRun, CheckSuite
from lab.github.rest.call import Call
from lab.github.rest.fields import Fields, check_at_most
from lab.github.rest.lookup import named_commit
from lab.github.rest.routing import Routes
from lab.github.rules import checks
from lab.github.scene import Scene
from lab.github.views.checks import (
    annotation_json,
    run_json,
    suite_json,
)
from lab.github.views.repositories import repository_json

routes = Routes()

_STATUSES = ("queued", "in_progress", "completed")
_CONCLUSIONS = (
    *("success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"),
)
_ACTION_LIMITS = {"label": 20, "identifier": 20, "description": 40}


@dataclass(frozen=True)
class _Report:
    """What a create or an update says about a run, checked before anything changes."""

    texts: dict[str, str]
    status: str | None
    conclusion: str | None
    started_at: float | None
    completed_at: float | None
    output: dict[str, str]
    annotations: list[Json]

    @classmethod
    def read(cls, body: Fields) -> Self:
        status, conclusion = (
            body.choice("status", _STATUSES),
            body.choice("conclusion", _CONCLUSIONS),
        )
        if status == "completed" or "completed_at" in body:
            body.need("conclusion", str)
        output = body.inner("output")
        if "output" in body:
            output.need_present("title", "summary")
        annotations = output.inner_each("annotations")
        check_at_most("items", 50, len(annotations))
        check_at_most("items", 3, len(body.inner_each("actions")))
        for action in body.inner_each("actions"):
            for name, most in _ACTION_LIMITS.items():
                check_at_most("characters", most, len(action.need(name, str)))
        written = _texts(output, "title", "summary", "text")
        for name, text in written.items():
            if len(text.encode()) > 65_535:
                message = f"{name} exceeds a maximum bytesize of 65535"
                raise validation_failed("CheckRun", "custom", field=name, message=message)
        notes = [_annotation(each) for each in annotations]
        texts = _texts(body, "name", "external_id", "details_url")
        started_at, completed_at = body.time("started_at"), body.time("completed_at")
        return cls(texts, status, conclusion, started_at, completed_at, written, notes)

    def apply(self, run: CheckRun, now: float) -> None:
        run.name = self.texts.get("name", run.name)
        run.external_id = self.texts.get("external_id", run.external_id)
        run.details_url = self.texts.get("details_url", run.details_url)
        run.started_at = self.started_at or run.started_at
        run.output |= self.output
        run.annotations += self.annotations
        run.suite.rerequested = False
        if self.conclusion:
            run.status, run.conclusion = "completed", self.conclusion
            run.completed_at = self.completed_at or now
        elif self.status and run.status != "completed":  # Reopening "succeeds" and does nothing.
            run.status = self.status


@routes.repository("POST", "/check-runs", "checks")
def create_run(call: Call, scene: Scene) -> Answer:
    app, report = _app(call), _Report.read(call.body)
    sha = named_commit(scene, call.body.need("head_sha", str))
    run = checks.new_run(scene, app, sha, call.body.need("name", str))
    report.apply(run, call.world.now())
    checks.announce_run(scene, run, "created")
    if run.conclusion:
        checks.announce_run(scene, run, "completed")
    return Answer(201, run_json(scene, run))


@routes.repository("PATCH", "/check-runs/{id#}", "checks")
def update_run(call: Call, scene: Scene) -> Json:
    app, run, report = _app(call), _run(call, scene), _Report.read(call.body)
    if run.suite.app is not app:
        message = f"Invalid app_id `{app.id}` - check run can only be modified by the GitHub App"
        raise ApiError(403, f"{message} that created it.")
    report.apply(run, call.world.now())
    if report.conclusion:
        checks.announce_run(scene, run, "completed")
    return run_json(scene, run)


@routes.repository("GET", "/check-runs/{id#}", "checks")
def get_run(call: Call, scene: Scene) -> Json:
    return run_json(scene, _run(call, scene))


@routes.repository("GET", "/commits/{ref*}/check-runs", "checks")
def list_runs(call: Call, scene: Scene) -> Json:
    return _runs_page(call, scene, _suites(call, scene))


@routes.repository("GET", "/check-suites/{id#}/check-runs", "checks")
def list_suite_runs(call: Call, scene: Scene) -> Json:
    return _runs_page(call, scene, [_suite(call, scene)])


@routes.repository("GET", "/check-runs/{id#}/annotations", "checks")
def list_annotations(call: Call, scene: Scene) -> list[Json]:
    run = _run(call, scene)
    return call.page(run.annotations, lambda each: annotation_json(scene, run, each))


# GitHub keeps these two for Apps. Here a person's request stands for the Re-run button.
@routes.repository("POST", "/check-runs/{id#}/rerequest", "checks", role="write")
def rerequest_run(call: Call, scene: Scene) -> Answer:
    run = _run(call, scene)
    checks.rerequest(scene, run.suite, run)
    return Answer(201, {})


@routes.repository("POST", "/check-suites/{id#}/rerequest", "checks", role="write")
def rerequest_suite(call: Call, scene: Scene) -> Answer:
    checks.rerequest(scene, _suite(call, scene), None)
    return Answer(201, {})


@routes.repository("GET", "/commits/{ref*}/check-suites", "checks")
def list_suites(call: Call, scene: Scene) -> Json:
    name, repository = call.query.get("check_name", str), {"repository": repository_json(scene)}
    found = [
        suite
        for suite in _suites(call, scene)
        if name is None or any(run.name == name for run in suite.runs)
    ]
    page = call.page(found, lambda suite: suite_json(scene, suite) | repository)
    return {"total_count": len(found), "check_suites": page}


def _texts(fields: Fields, *names: str) -> dict[str, str]:
    return {name: text for name in names if (text := fields.get(name, str)) is not None}


def _annotation(given: Fields) -> Json:
    given.choice("annotation_level", ("notice", "warning", "failure"))
    for name in ("path", "annotation_level", "message"):
        given.need(name, str)
    for name in ("start_line", "end_line"):
        given.need(name, int)
    return given.values


def _app(call: Call) -> App:
    if call.caller.app is None:
        raise ApiError(403, "You must authenticate via a GitHub App.")
    return call.caller.app


def _run(call: Call, scene: Scene) -> CheckRun:
    run = scene.repository.check_runs.get(int(call.parts["id"]))
    if run is None or not scene.shows("check_runs", run.id):
        raise not_found()
    return run


def _suite(call: Call, scene: Scene) -> CheckSuite:
    for suites in scene.repository.suites.values():
        for suite in suites:
            if suite.id == int(call.parts["id"]):
                return suite
    raise not_found()


def _suites(call: Call, scene: Scene) -> list[CheckSuite]:
    suites = scene.repository.suites.get(named_commit(scene, call.parts["ref"]), [])
    return [suite for suite in suites if call.number("app_id", 0) in (0, suite.app.id)]


def _runs_page(call: Call, scene: Scene, suites: Iterable[CheckSuite]) -> Json:
    name, status = call.query.get("check_name", str), call.query.choice("status", _STATUSES)
    everything = call.query.choice("filter", ("latest", "all")) == "all"
    runs = [run for suite in suites for run in suite.runs if scene.shows("check_runs", run.id)]
    if not everything:  # "Latest" is per suite, so an older suite's run of that name stays.
        runs = list({(run.suite.id, run.name): run for run in runs}.values())
    found = [run for run in runs if name in (None, run.name) and status in (None, run.status)]
    found.sort(key=lambda run: -run.id)
    page = call.page(found, lambda run: run_json(scene, run))
    return {"total_count": len(found), "check_runs": page}
