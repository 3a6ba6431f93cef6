"""Branches, their protection and their rules."""

from lab.github.messages import Answer, ApiError, Json
from lab.github.model import HEADS, Protection, RequiredCheck, Ruleset
from lab.github.rest.call import Call
from lab.github.rest.routing import Routes
from lab.github.rules.guards import rules_for
from lab.github.scene import Scene
from lab.github.views.commits import commit_json, quote_path

routes = Routes()

_PROTECTION = "/branches/{branch*}/protection"


@routes.repository("GET", "/branches", "contents")
def list_branches(call: Call, scene: Scene) -> list[Json]:
    branches = scene.repository.branches

    def describe(name: str) -> Json:
        commit = {"sha": branches[name], "url": f"{scene.api}/commits/{branches[name]}"}
        return {"name": name, "commit": commit, "protected": _is_protected(scene, name)}

    return call.page((name for name in branches if scene.shows_ref(HEADS + name)), describe)


@routes.repository("GET", _PROTECTION, "administration", role="write")
def get_protection(call: Call, scene: Scene) -> Json:
    branch = _branch(call, scene)
    if branch not in scene.repository.protections:
        raise ApiError(404, "Branch not protected")
    return _protection_json(scene, branch)


@routes.repository("PUT", _PROTECTION, "administration", role="write")
def protect(call: Call, scene: Scene) -> Json:
    branch, body = _branch(call, scene), call.body
    body.need_present(
        "required_status_checks", "enforce_admins", "required_pull_request_reviews", "restrictions"
    )
    required = body.inner("required_status_checks")
    checks = {context: RequiredCheck(context) for context in required.each("contexts", str)}
    for check in required.inner_each("checks"):
        context, app_id = check.need("context", str), check.get("app_id", int)
        checks[context] = RequiredCheck(context, None if app_id == -1 else app_id)
    scene.repository.protections[branch] = Protection(
        list(checks.values()),
        strict=bool(required.get("strict", bool)),
        enforce_admins=bool(body.get("enforce_admins", bool)),
        allow_force_pushes=bool(body.get("allow_force_pushes", bool)),
        allow_deletions=bool(body.get("allow_deletions", bool)),
    )
    return _protection_json(scene, branch)


@routes.repository("DELETE", _PROTECTION, "administration", role="write")
def unprotect(call: Call, scene: Scene) -> None:
    scene.repository.protections.pop(_branch(call, scene), None)


@routes.repository("GET", "/branches/{branch*}", "contents")
def get_branch(call: Call, scene: Scene) -> Json:
    branch = _branch(call, scene)
    protection, url = scene.repository.protections.get(branch), _url(scene, branch)
    checks, level = protection.checks if protection else [], "off"
    if protection and checks:
        level = "everyone" if protection.enforce_admins else "non_admins"
    return {
        "name": branch,
        "commit": commit_json(scene, scene.git.refs[HEADS + branch]),
        "_links": {"self": url, "html": f"{scene.web}/tree/{quote_path(branch)}"},
        "protected": _is_protected(scene, branch),
        # The summary knows nothing of rulesets.
        "protection": {
            "enabled": protection is not None,
            "required_status_checks": {"enforcement_level": level, **_checks_json(checks)},
        },
        "protection_url": f"{url}/protection",
    }


@routes.repository("GET", "/rules/branches/{branch*}", "metadata")
def list_rules(call: Call, scene: Scene) -> list[Json]:
    source = {"ruleset_source_type": "Repository", "ruleset_source": scene.repository.full_name}
    rules = rules_for(scene.repository, call.parts["branch"])
    return call.page(rules, lambda pair: {**pair[1], **source, "ruleset_id": pair[0].id})


@routes.repository("POST", "/rulesets", "administration", role="write")
def create_ruleset(call: Call, scene: Scene) -> Answer:
    body = call.body
    body.choice("enforcement", ("active", "disabled", "evaluate"))
    for rule in body.inner_each("rules"):
        rule.need("type", str)
        if "parameters" in rule:
            rule.need("parameters", dict)
        for check in rule.inner("parameters").inner_each("required_status_checks"):
            check.need("context", str)
            check.get("integration_id", int)
    names = body.inner("conditions").inner("ref_name")
    ruleset = Ruleset(
        call.world.new_id(),
        body.need("name", str),
        body.need("enforcement", str),
        names.each("include", str),
        names.each("exclude", str),
        body.each("rules", dict),
    )
    scene.repository.rulesets.append(ruleset)
    created = {
        "id": ruleset.id,
        "name": ruleset.name,
        "target": "branch",
        "source_type": "Repository",
        "source": scene.repository.full_name,
        "enforcement": ruleset.enforcement,
        "rules": ruleset.rules,
    }
    return Answer(201, created)


def _branch(call: Call, scene: Scene) -> str:
    if not scene.shows_ref(HEADS + call.parts["branch"]):
        raise ApiError(404, "Branch not found")
    return call.parts["branch"]


def _url(scene: Scene, branch: str) -> str:
    return f"{scene.api}/branches/{quote_path(branch)}"


def _is_protected(scene: Scene, branch: str) -> bool:
    return branch in scene.repository.protections or bool(rules_for(scene.repository, branch))


def _checks_json(checks: list[RequiredCheck]) -> Json:
    return {
        "contexts": [check.context for check in checks],
        "checks": [{"context": check.context, "app_id": check.app_id} for check in checks],
    }


def _protection_json(scene: Scene, branch: str) -> Json:
    protection, url = scene.repository.protections[branch], f"{_url(scene, branch)}/protection"
    return {
        "url": url,
        "required_status_checks": {
            "url": f"{url}/required_status_checks",
            "contexts_url": f"{url}/required_status_checks/contexts",
            "strict": protection.strict,
            **_checks_json(protection.checks),
        },
        "enforce_admins": {"url": f"{url}/enforce_admins", "enabled": protection.enforce_admins},
        "allow_force_pushes": {"enabled": protection.allow_force_pushes},
        "allow_deletions": {"enabled": protection.allow_deletions},
    }
