"""The check on a pull request that changes the configuration."""

from bot.domain import identities
from bot.domain.checks import has_own_run
from bot.domain.config import CONFIG_PATH, BrokenConfig
from bot.domain.effects import PostCheck
from bot.domain.foreign_text import block, head, visible
from bot.domain.observations import Observation
from bot.domain.policy.plan import Plan
from bot.domain.secrets import redact

NAME = "Jobcard configuration"

_PATHS = (CONFIG_PATH, CONFIG_PATH.replace(".yml", ".yaml"))


def check_configuration(plan: Plan, seen: Observation) -> None:
    key = plan.snapshot.key
    if not any(path.lower() in _PATHS for path in seen.changed_paths(key.number)):
        return
    pull_request = seen.pull_request(key.number)
    if pull_request is None or pull_request.state != "open":
        return
    commit = pull_request.head
    owner = identities.work_id(plan.rules.host, key.repository_id, key.number, key.kind, 1)
    ours = identities.effect_id(owner, "check_run", commit)
    if has_own_run(seen.checks(commit), ours):
        return
    request = PostCheck(commit, "success", "Jobcard can use it", f"`{CONFIG_PATH}` is valid.", NAME)
    if isinstance(config := seen.config(commit), BrokenConfig):
        problem = block(head(visible(redact(config.problem)), 4_000))
        summary = (
            f"Once this is merged, no work starts until `{CONFIG_PATH}` is mended:\n\n{problem}"
        )
        request = PostCheck(commit, "failure", "The configuration has a mistake", summary, NAME)
    plan.want(request, commit, owner=owner)
