"""Why GitHub refuses to move a ref: git's own rules, workflow files, protection, rulesets."""

import re
from fnmatch import fnmatchcase

from lab.github.git import trees
from lab.github.git.merging import is_ancestor
from lab.github.git.objects import peel, read_commit
from lab.github.git.wire import RefUpdate
from lab.github.messages import Json
from lab.github.model import HEADS, Protection, Repository, RequiredCheck, Ruleset
from lab.github.scene import Scene

WORKFLOWS = ".github/workflows"
_BAD_REF_NAME = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$")
_PASSING = ("success", "neutral", "skipped")


class Refusal(Exception):
    """Git prints `reason` beside the ref and `detail` above it; REST answers `status`."""

    def __init__(self, reason: str, detail: str = "", status: int = 422) -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail
        self.status = status

    @property
    def explanation(self) -> str:
        return self.detail or self.reason


def check_ref_update(scene: Scene, update: RefUpdate, *, merging: str | None = None) -> None:
    """`merging` is the head of the pull request that this update merges, if any."""
    _check_name(scene, update)
    _check_target(scene, update)
    if update.ref.startswith(HEADS):
        _check_workflows(scene, update)
        _check_rulesets(scene, update, merging)
        _check_protection(scene, update, merging)


def rules_for(repository: Repository, branch: str) -> list[tuple[Ruleset, Json]]:
    def named_in(patterns: list[str]) -> bool:
        aliases = {"~ALL": "*", "~DEFAULT_BRANCH": HEADS + repository.default_branch}
        return any(fnmatchcase(HEADS + branch, aliases.get(each, each)) for each in patterns)

    return [
        (ruleset, rule)
        for ruleset in repository.rulesets
        if ruleset.enforcement == "active"
        and named_in(ruleset.include)
        and not named_in(ruleset.exclude)
        for rule in ruleset.rules
    ]


def unmet_checks(scene: Scene, branch: str, sha: str) -> list[str]:
    protection = scene.repository.protections.get(branch)
    required = list(protection.checks) if protection else []
    for _, rule in rules_for(scene.repository, branch):
        required += _checks_required_by(rule)
    return _unmet(scene, required, sha)


def is_behind(scene: Scene, branch: str, head: str) -> bool:
    """Whether the branch's rules want `head` to be up to date with it, and it is not."""
    protection = scene.repository.protections.get(branch)
    is_strict = bool(protection and protection.strict and protection.checks) or any(
        _is_strict(rule) for _, rule in rules_for(scene.repository, branch)
    )
    return is_strict and _lacks(scene, head, scene.repository.tip(branch))


def has_unsettled_checks(scene: Scene, sha: str) -> bool:
    """Whether any check, required or not, has failed or is still running."""
    suites, statuses = scene.repository.suites.get(sha, []), scene.repository.latest_statuses(sha)
    runs = (run for suite in suites for run in suite.latest_runs)
    return any(run.conclusion not in _PASSING for run in runs) or any(
        status.state != "success" for status in statuses
    )


def is_forced(scene: Scene, update: RefUpdate) -> bool:
    if not (update.old and update.new):
        return False
    return not is_ancestor(scene.git, update.old, of=update.new)


def _check_name(scene: Scene, update: RefUpdate) -> None:
    ref = update.ref
    if ref.startswith("refs/pull/"):
        raise Refusal("deny updating a hidden ref")
    if not ref.startswith("refs/") or ref.count("/") < 2 or _BAD_REF_NAME.search(ref):
        raise Refusal("funny refname", f"{ref} is not a valid ref name.")
    if len(ref.encode(errors="surrogateescape")) > 255:
        detail = "GH005: Sorry, refs longer than 255 bytes are not allowed."
        raise Refusal("pre-receive hook declined", detail)
    for other in scene.git.refs:
        if other.startswith(f"{ref}/") or ref.startswith(f"{other}/"):
            raise Refusal(f"cannot lock ref '{ref}': '{other}' exists; cannot create '{ref}'")


def _check_target(scene: Scene, update: RefUpdate) -> None:
    ref, current = update.ref, scene.git.refs.get(update.ref)
    if current != update.old:
        if current is None:
            problem = f"unable to resolve reference '{ref}'"
        elif update.old is None:
            problem = "reference already exists"
        else:
            problem = f"is at {current} but expected {update.old}"
        raise Refusal(f"cannot lock ref '{ref}': {problem}")
    if update.new is None:
        if ref == HEADS + scene.repository.default_branch:
            raise Refusal(f"refusing to delete the current branch: {ref}")
        return
    commit = peel(scene.git, update.new)
    if len(update.new) != 40 or not commit or (ref.startswith(HEADS) and commit != update.new):
        raise Refusal("missing necessary objects", "Object does not exist")


def _check_workflows(scene: Scene, update: RefUpdate) -> None:
    if update.new is None or scene.caller.app is None or scene.may("workflows", "write"):
        return
    git = scene.git

    def changed(old: str | None, new: str) -> set[str]:
        before, after = (
            trees.subtree(trees.find(git, trees.tree_of(git, sha), WORKFLOWS)) for sha in (old, new)
        )
        return {change.path for change in trees.diff(git, before, after)}

    touched: set[str] = set()
    for sha in git.commits(update.new, git.refs.values()):
        # A merge changes only what differs from all of its parents.
        against_each = [changed(parent, sha) for parent in read_commit(git, sha).parents]
        touched |= set.intersection(*against_each) if against_each else changed(None, sha)
    if scene.world.behaviours.refuses_branch_behind_on_workflows:
        touched |= changed(scene.repository.tip(scene.repository.default_branch), update.new)
    if touched:
        raise Refusal(
            "refusing to allow a GitHub App to create or update workflow "
            f"`{WORKFLOWS}/{min(touched)}` without `workflows` permission",
            status=403,
        )


def _check_rulesets(scene: Scene, update: RefUpdate, merging: str | None) -> None:
    for _, rule in rules_for(scene.repository, update.ref.removeprefix(HEADS)):
        if violation := _violation(scene, update, rule, merging):
            detail = f"GH013: Repository rule violations found for {update.ref}.\n{violation}"
            raise Refusal("push declined due to repository rule violations", detail)


def _violation(scene: Scene, update: RefUpdate, rule: Json, merging: str | None) -> str | None:
    moves = bool(update.old and update.new)
    match rule["type"]:
        case "creation" if update.old is None:
            return "Cannot create ref due to creations being restricted."
        case "update" if moves:
            return "Cannot update this protected ref."
        case "deletion" if update.new is None:
            return "Cannot delete this branch"
        case "non_fast_forward" if is_forced(scene, update):
            return "Cannot force-push to this branch"
        case "pull_request" if moves and not merging:
            return "Changes must be made through a pull request."
    return _missing_check(scene, _checks_required_by(rule), update, merging, _is_strict(rule))


def _check_protection(scene: Scene, update: RefUpdate, merging: str | None) -> None:
    protection = scene.repository.protections.get(update.ref.removeprefix(HEADS))
    if protection and (breach := _breach(scene, update, protection, merging)):
        detail = f"GH006: Protected branch update failed for {update.ref}.\n{breach}"
        raise Refusal("protected branch hook declined", detail)


def _breach(
    scene: Scene, update: RefUpdate, protection: Protection, merging: str | None
) -> str | None:
    if update.new is None and not protection.allow_deletions:
        return "Cannot delete this branch"
    if not protection.allow_force_pushes and is_forced(scene, update):
        return "Cannot force-push to this branch"
    if scene.caller.app is None and not protection.enforce_admins:
        return None  # People who may push stand in for administrators here.
    return _missing_check(scene, protection.checks, update, merging, protection.strict)


def _checks_required_by(rule: Json) -> list[RequiredCheck]:
    listed = rule.get("parameters", {}).get("required_status_checks", [])
    return [RequiredCheck(each["context"], each.get("integration_id")) for each in listed]


def _is_strict(rule: Json) -> bool:
    asked = rule.get("parameters", {}).get("strict_required_status_checks_policy")
    return bool(asked and _checks_required_by(rule))


def _lacks(scene: Scene, head: str, commit: str | None) -> bool:
    return commit is not None and not is_ancestor(scene.git, commit, of=head)


def _missing_check(
    scene: Scene,
    required: list[RequiredCheck],
    update: RefUpdate,
    merging: str | None,
    strict: bool,
) -> str | None:
    sha = merging or update.new
    unmet = _unmet(scene, required, sha) if sha else []
    if strict and merging and _lacks(scene, merging, update.old):
        unmet = [check.context for check in required]  # Results on an old base do not count.
    return f'Required status check "{unmet[0]}" is expected.' if unmet else None


def _unmet(scene: Scene, required: list[RequiredCheck], sha: str) -> list[str]:
    repository = scene.repository
    app_ids = {app.account: app.id for app in scene.world.apps}
    runs = [run for suite in repository.suites.get(sha, []) for run in suite.runs]
    results = {(run.name, run.suite.app.id): run.conclusion for run in runs}
    passed: set[tuple[str, int | None]] = {key for key in results if results[key] in _PASSING}
    for status in repository.latest_statuses(sha):
        if status.state == "success":
            passed.add((status.context, app_ids.get(status.creator)))
    passed |= {(name, None) for name, _ in passed}
    return [check.context for check in required if (check.context, check.app_id) not in passed]
