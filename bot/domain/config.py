"""The repository's `.github/jobcard.yml`."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from bot.domain import kinds
from bot.domain.config_values import ONE_OR_MORE, Label, Patterns, Section, Texts
from bot.domain.proof.section import Proof
from bot.domain.stages import BUILT_IN, Stage, StageName, StageSection, Triage, fault_in

CONFIG_PATH = ".github/jobcard.yml"
DEFAULT_LABEL = "jobcard"

_HOST = r"^(\*\.)?[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*(:\d{1,5})?$"


class ConfigError(ValueError):
    """Keys that are each right, and wrong together."""

    def __init__(self, problem: str, *at: str) -> None:
        super().__init__(problem)
        self.at = at


def _check_hosts(hosts: tuple[str, ...]) -> tuple[str, ...]:
    for host in hosts:
        if not re.fullmatch(_HOST, host):
            raise ValueError(f"write {host!r} as HOST, *.DOMAIN or HOST:PORT, with no https://")
    return tuple(host.lower() for host in hosts)


_Hosts = Annotated[
    Texts,
    AfterValidator(_check_hosts),
    Field(json_schema_extra={"pattern": _HOST, "items": {"pattern": _HOST}}),
]
_RepositoryName = Annotated[str, StringConstraints(pattern=r"^[\w-]+/[\w.-]+$")]
_Approval = Annotated[
    Literal["outsiders", "always", "never"], BeforeValidator(lambda value: str(value).lower())
]


class Checks(Section):
    # None: what the branch's rules require, else all that report. Empty: there is no CI.
    required: Texts | None = None
    # How often a workflow's failed jobs are run again before the failure is believed.
    reruns: int = Field(default=1, ge=0, le=5)


class Budget(Section):
    attempts: int = Field(default=3, ge=1, le=1_000)
    usd: Annotated[float, BeforeValidator(lambda value: str(value).removeprefix("$"))] = Field(
        default=5, gt=0, le=1e9
    )
    tokens: int | None = Field(default=None, ge=1)


class Config(Section):
    label: Label = DEFAULT_LABEL
    setup: Texts = ()
    setup_inputs: Patterns = ()
    verify: Texts = ()
    hosts: _Hosts = ()
    checks: Checks = Checks()
    approval: _Approval = "outsiders"
    budget: Budget = Budget()
    protected: Patterns = ()
    proof: Proof = Proof()
    max_open_pull_requests: int = Field(default=50, ge=1, le=100_000)
    priority: Annotated[tuple[Label, ...], ONE_OR_MORE] = ()
    sign_off: bool = False
    reporter_confirms: bool = False
    triage: Triage = Triage()
    stages: dict[StageName, StageSection] = Field(default={})
    pipelines: dict[Label, Texts] = Field(default={})
    context: Annotated[tuple[_RepositoryName, ...], ONE_OR_MORE] = Field(default=(), max_length=10)

    @model_validator(mode="after")
    def _check_stages(self) -> Self:
        for name, section in self.stages.items():
            if fault := section.fault(name):
                raise ConfigError(fault, "stages", name)
        known = {**BUILT_IN, **self.stages}
        for label, names in self.pipelines.items():
            if unknown := [name for name in names if name not in known]:
                problem = f"unknown stage '{unknown[0]}'; the stages are {', '.join(known)}"
                raise ConfigError(problem, "pipelines", label)
            if kinds.of_pull_request_label(label):
                raise ConfigError("that label is for pull requests", "pipelines", label)
            can_test = bool(self.verify or self.proof.command)
            if fault := fault_in(tuple(map(self.stage, names)), can_test=can_test):
                raise ConfigError(fault, "pipelines", label)
        for label in self.triage.labels:
            if self.pipeline(label) or kinds.of_pull_request_label(label):
                raise ConfigError(
                    f"'{label}' starts work, so triage may not apply it", "triage", "labels"
                )
        return self

    @property
    def labels(self) -> tuple[str, ...]:
        """Those that start work."""
        named = (self.label, kinds.TRIAGE_LABEL, kinds.REVIEW_LABEL, *self.pipelines)
        return tuple({label.casefold(): label for label in named}.values())

    def requiring_proof(self) -> Self:
        return self.model_copy(update={"proof": self.proof.model_copy(update={"required": True})})

    def stage(self, name: str) -> Stage:
        return self.stages.get(name, StageSection()).as_stage(name)

    def pipeline(self, label: str) -> tuple[Stage, ...]:
        """Empty when the label starts nothing on an issue."""
        pipelines = {kinds.TRIAGE_LABEL: ("triage",), self.label: ("fix",), **self.pipelines}
        names = {key.casefold(): names for key, names in pipelines.items()}.get(
            label.casefold(), ()
        )
        return tuple(map(self.stage, names))

    def kind_of(self, label: str) -> str | None:
        """All pipelines that change files are one kind, so an issue has one pull request."""
        if not (pipeline := self.pipeline(label)):
            return None
        is_fix = any(stage.does == "change" for stage in pipeline)
        return kinds.FIX if is_fix else kinds.of_reading(label)


@dataclass(frozen=True)
class BrokenConfig:
    problem: str
    # The label still starts work, so that the card can say what is wrong.
    label: str = DEFAULT_LABEL


def for_labels(config: Config | BrokenConfig) -> Config:
    """Good only for telling which labels start work. No work runs on a broken file."""
    return config if isinstance(config, Config) else Config(label=config.label)
