"""What every part of one history shares, and the choices that its seed makes at the start."""

import random
from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import TypeVar

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from bot.cli.settings import Settings
from bot.cli.wiring import make_rules
from bot.domain.config import CONFIG_PATH
from lab.github import Behaviours, StandIn, generate_private_key
from lab.github.git import trees
from lab.github.git.objects import read_data
from lab.github.lag import Lagging
from lab.github.model import HEADS, Protection, RequiredCheck
from lab.install import REPOSITORY
from lab.simulation.database import shared_database
from lab.simulation.journal import Journal
from lab.stepped import UnrenewedLease, VirtualClock

T = TypeVar("T")

WORKFLOW = ".github/workflows/test.yml"
# The tests of an issue fail when its file holds this.
BROKEN = "broken"
# Seeds take these in turn, so that a few of them reach every part.
THEMES = (
    *("anything", "ci", "review", "triage", "base"),
    *("pipeline", "anything", "courtesy", "backport", "proposal"),
)
VERIFY = "run-tests"
RELEASES = ("release-1", "release-2")
TRIAGE_LABELS = ("bug", "question")
# It starts a stage that exists only in the configuration.
EXPLAIN_LABEL = "explain"
# Comments and events come in one list, so they lag together.
_LAGGING: tuple[tuple[Lagging, ...], ...] = (
    ("comments", "timeline"),
    ("pulls",),
    ("pull_heads",),
    ("refs",),
    ("check_runs",),
    ("reviews",),
    ("workflow_runs",),
)

LEASE = UnrenewedLease(60)
# Sweeps are rarer than by default, or idle looks would take most of a history's time.
RULES = make_rules(Settings.model_construct(lag_seconds=10, sweep_seconds=240))


@cache
def app_key() -> tuple[str, RSAPrivateKey]:
    pem = generate_private_key()
    key = load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
    assert isinstance(key, RSAPrivateKey)
    return pem, key


class Stage:
    def __init__(self, seed: int, clock: VirtualClock) -> None:
        self.clock = clock
        self.random = random.Random(seed)
        self.journal = Journal(seed, clock)
        self.database = shared_database()
        self.github = StandIn(Path(), clock=clock, seed=seed, private_key_pem=app_key()[0])
        # While it is calm, nothing goes wrong.
        self.is_calm = False
        self.approval = self.pick({"outsiders": 6, "always": 1, "never": 1})
        self.theme = THEMES[seed % len(THEMES)]
        self.pipeline = self._draw_pipeline(is_whole=seed // len(THEMES) % 4 == 0)
        self.triages_new_issues = self.theme == "triage" and self.random.random() < 0.6
        self.reporter_confirms = self.theme == "pipeline" and self.random.random() < 0.5
        self.has_verify = self.random.random() < 0.85 or "reproduce" in self.pipeline
        self.attempts = self.random.randint(2 if self.theme == "ci" else 1, 3)
        self.has_actions = self.random.random() < 0.6
        self.ci_failure_chance = self.random.choice((0.4, 1) if self.theme == "ci" else (0, 0, 0.3))
        self.reruns = self.pick({0: 1, 1: 3, 2: 1})
        self.most_pull_requests = self.pick({1: 10 if self.theme == "courtesy" else 1, 50: 5})
        self.config = self._draw_config()
        files = {CONFIG_PATH: self.config, WORKFLOW: "on: pull_request\n"}
        self.repository = self.github.add_memory_repository(REPOSITORY, files)
        self._draw_settings()
        self._draw_behaviours()
        self._draw_lag()

    def strikes(self, chance: float) -> bool:
        return not self.is_calm and self.random.random() < chance

    def pick(self, weights: Mapping[T, float]) -> T:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def some_of(self, weights: Mapping[T, float]) -> dict[T, float]:
        """With some kinds left out, a history goes deeper with the others."""
        kept = {kind: weight for kind, weight in weights.items() if self.random.random() < 0.6}
        return kept or dict(weights)

    def shows_at(self, kind: Lagging) -> float:
        """When the App can first read something of this kind that happens now."""
        return self.clock.now + self.github.faults.lag.seconds.get(kind, 0)

    def read(self, commit: str, path: str) -> str:
        """Empty where there is no such file."""
        store = self.repository.git
        entry = trees.find(store, trees.tree_of(store, commit), path)
        return read_data(store, entry.sha).decode() if entry else ""

    def _draw_pipeline(self, *, is_whole: bool) -> list[str]:
        chance = (1 if is_whole else 0.6) if self.theme == "pipeline" else 0
        stages = ("triage", "reproduce", "fix", "review")
        return [name for name in stages if name == "fix" or self.random.random() < chance]

    def _draw_config(self) -> str:
        required = ", required: [test]" if self.random.random() < 0.6 else ""
        lines = [
            f"approval: {self.approval}",
            f"budget: {{attempts: {self.attempts}}}",
            f"checks: {{reruns: {self.reruns}{required}}}",
            f"max_open_pull_requests: {self.most_pull_requests}",
        ]
        if self.has_verify:
            lines.append(f"verify: {VERIFY}")
        if self.theme in ("triage", "pipeline"):
            lines += [
                f"reporter_confirms: {self.reporter_confirms}",
                f"triage: {{labels: {list(TRIAGE_LABELS)}, per_author_per_day: 1, "
                f"new_issues: {self.triages_new_issues}}}",
                "stages: {explain: {does: comment, instructions: Explain it.}}",
                f"pipelines: {{jobcard: {self.pipeline}, {EXPLAIN_LABEL}: [explain]}}",
            ]
        self.journal.note("configuration", "; ".join(lines))
        return "\n".join(lines)

    def _draw_settings(self) -> None:
        repository = self.repository
        for release in RELEASES if self.theme == "backport" else ():
            repository.git.set_ref(HEADS + release, repository.tip(repository.default_branch))
        repository.delete_branch_on_merge = self.random.random() < 0.15
        if is_strict := self.random.random() < (0.6 if self.theme == "base" else 0.15):
            rules = Protection([RequiredCheck("test")], True, False, False, False)
            repository.protections[repository.default_branch] = rules
        self.journal.note("theme", f"{self.theme}; actions={self.has_actions}; strict={is_strict}")
        self.journal.count("Themes", self.theme)

    def _draw_behaviours(self) -> None:
        for switch in fields(Behaviours):
            if isinstance(switch.default, bool) and self.random.random() < 0.3:
                self._behave(switch.name, not switch.default)
        if self.random.random() < 0.3:
            self._behave("deleted_revision_diff", "deleted")
        if self.random.random() < 0.3:
            self._behave("converted_issue_status", self.random.choice((200, 404)))

    def _behave(self, switch: str, value: object) -> None:
        setattr(self.github.behaviours, switch, value)
        self.journal.note("behaviour", f"{switch} = {value}")

    def _draw_lag(self) -> None:
        if self.random.random() < 0.5:
            return
        for kinds in self.some_of(dict.fromkeys(_LAGGING, 1)):
            seconds = self.random.uniform(0.1, 0.9) * RULES.lag_seconds
            self.github.faults.lag_reads(seconds, *kinds)
            self.journal.note("lag", f"{', '.join(kinds)}: {seconds:.1f} s")
            self.journal.count("Faults", "lagging_reads")
