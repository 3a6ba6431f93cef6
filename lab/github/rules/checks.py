"""Check suites, check runs and commit statuses."""

from lab.github.auth import covers
from lab.github.messages import ApiError, Json, validation_failed
from lab.github.model import App, CheckRun, CheckSuite, Status
from lab.github.rules.announce import announce
from lab.github.scene import Scene
from lab.github.views.checks import run_json, status_summary_json, suite_json, suite_summary_json
from lab.github.views.commits import commit_json

_MOST_OF_ONE_NAME = 1000


def start_suite(scene: Scene, app: App, sha: str, branch: str | None = None) -> CheckSuite:
    branch = branch or next(iter(_branches_at(scene, sha)), None)
    suite = CheckSuite(scene.world.new_id(), app, sha, branch, scene.world.now())
    scene.repository.suites.setdefault(sha, []).append(suite)
    return suite


def request_suites(scene: Scene, sha: str, branch: str) -> None:
    """Every App that may write checks gets a suite, whether or not it will use it."""
    for app in scene.world.apps:
        if covers(app.permissions, "checks", write=True) and not _current_suite(scene, app, sha):
            suite = start_suite(scene, app, sha, branch)
            if app is scene.world.app:
                _announce_suite(scene, suite, "requested")


def new_run(scene: Scene, app: App, sha: str, name: str) -> CheckRun:
    return add_run(scene, _current_suite(scene, app, sha) or start_suite(scene, app, sha), name)


def add_run(scene: Scene, suite: CheckSuite, name: str) -> CheckRun:
    suite.rerequested = False
    run = CheckRun(scene.world.new_id(), suite, name, scene.world.now())
    suite.runs.append(run)
    scene.repository.check_runs[run.id] = run
    scene.world.faults.lag.begin("check_runs", run.id)
    namesakes = [each for each in suite.runs if each.name == name]
    if len(namesakes) > _MOST_OF_ONE_NAME:
        suite.runs.remove(scene.repository.check_runs.pop(namesakes[0].id))
    return run


def announce_run(scene: Scene, run: CheckRun, action: str) -> None:
    def describe(truth: Scene) -> Json:
        suite = suite_summary_json(truth, run.suite)
        return {"action": action, "check_run": run_json(truth, run) | {"check_suite": suite}}

    announce(scene, "check_run", describe, checks_of=run.suite.app)
    if action == "completed" and run.suite.status == "completed":
        _announce_suite(scene, run.suite, "completed")


def rerequest(scene: Scene, suite: CheckSuite, run: CheckRun | None) -> None:
    """Resets the suite, leaves its runs as they are, and tells only the App that owns it."""
    subject = "check run" if run else "check suite"
    if scene.caller.app not in (None, suite.app):
        raise ApiError(403, f"This {subject} does not belong to the authenticated GitHub App.")
    if suite.app is scene.world.actions or (run and run.status != "completed"):
        raise ApiError(422, f"This {subject} is not rerequestable.")
    suite.rerequested = True
    if suite.app is scene.world.app:
        if run:
            announce_run(scene, run, "rerequested")
        else:
            _announce_suite(scene, suite, "rerequested")


def add_status(scene: Scene, sha: str, status: Status) -> None:
    statuses = scene.repository.statuses.setdefault(sha, [])
    if sum(each.context == status.context for each in statuses) >= _MOST_OF_ONE_NAME:
        message = "This SHA and context has reached the maximum number of statuses."
        raise validation_failed("Status", "custom", message=message)
    statuses.append(status)

    def describe(truth: Scene) -> Json:
        fields = status_summary_json(truth, sha, status)
        del fields["url"], fields["node_id"]
        commit = commit_json(truth, sha)
        pointer = {"sha": sha, "url": commit["url"]}
        branches = [
            {"name": name, "commit": pointer, "protected": name in truth.repository.protections}
            for name in _branches_at(truth, sha)
        ]
        name = truth.repository.full_name
        return {**fields, "sha": sha, "name": name, "commit": commit, "branches": branches}

    announce(scene, "status", describe)


def _branches_at(scene: Scene, sha: str) -> list[str]:
    return [name for name, tip in scene.repository.branches.items() if tip == sha]


def _current_suite(scene: Scene, app: App, sha: str) -> CheckSuite | None:
    suites = scene.repository.suites.get(sha, [])
    return next((suite for suite in reversed(suites) if suite.app is app), None)


def _announce_suite(scene: Scene, suite: CheckSuite, action: str) -> None:
    def describe(truth: Scene) -> Json:
        return {"action": action, "check_suite": suite_json(truth, suite)}

    announce(scene, "check_suite", describe, checks_of=suite.app)
