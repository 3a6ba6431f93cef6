"""A stage is data. What it `does` fixes what it may write, its verifier and its effects."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from bot.domain.config_values import ONE_OR_MORE, Label, Patterns, Section, Text

Does = Literal["triage", "comment", "reproduce", "change", "review"]
StageName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_-]{0,29}$")]

MAX_STAGES = 10
_RANKS = {"triage": 0, "comment": 0, "reproduce": 1, "change": 2, "review": 3}


@dataclass(frozen=True)
class Stage:
    name: str
    does: Does
    instructions: str = ""
    # The second is the operator's other agent, where there is one.
    agent: Literal["first", "second"] = "first"
    # For a stage that writes: the only paths that it may touch. Empty: any.
    may_write: tuple[str, ...] = ()
    # For a review: how often it may send a candidate back.
    send_backs: int = 1

    @property
    def is_read_only(self) -> bool:
        return self.does not in ("reproduce", "change")


FIX_STAGE = Stage("fix", "change")
BUILT_IN = {
    stage.name: stage
    for stage in (
        Stage("triage", "triage"),
        Stage("reproduce", "reproduce"),
        FIX_STAGE,
        Stage("review", "review", agent="second"),
    )
}


class StageSection(Section):
    """A new stage, or changes to one that is built in."""

    does: Does | None = None
    instructions: Text | None = None
    agent: Literal["first", "second"] | None = None
    may_write: Patterns | None = None
    send_backs: int | None = Field(default=None, ge=0, le=5)

    def as_stage(self, name: str) -> Stage:
        stage = BUILT_IN.get(name) or Stage(name, "comment")
        return replace(stage, **self.model_dump(exclude_none=True))

    def fault(self, name: str) -> str | None:
        stage = self.as_stage(name)
        if name not in BUILT_IN and not (self.does and self.instructions):
            return "a new stage needs 'does' and 'instructions'"
        if name in BUILT_IN and stage.does != BUILT_IN[name].does:
            return "what a built-in stage does cannot change"
        if stage.may_write and stage.is_read_only:
            return "it writes nothing, so 'may_write' has no use"
        if self.send_backs is not None and stage.does != "review":
            return "only a review has 'send_backs'"
        return None


class Triage(Section):
    # The only ones that triage may apply.
    labels: Annotated[tuple[Label, ...], ONE_OR_MORE] = ()
    new_issues: bool = False
    per_author_per_day: int = Field(default=3, ge=1, le=1_000)
    per_day: int = Field(default=30, ge=1, le=10_000)


def fault_in(pipeline: tuple[Stage, ...], *, can_test: bool = True) -> str | None:
    """Stages that read the issue come first, then its reproduction, the changes, and reviews."""
    ranks = [_RANKS[stage.does] for stage in pipeline]
    kinds = [stage.does for stage in pipeline]
    if not 0 < len(pipeline) <= MAX_STAGES:
        return f"it needs from 1 to {MAX_STAGES} stages"
    if len({stage.name for stage in pipeline}) < len(pipeline):
        return "it has a stage twice"
    if ranks != sorted(ranks):
        return "the order must be: triage and comments, reproduce, changes, reviews"
    if "review" in kinds and "change" not in kinds:
        return "a review needs a change before it"
    if "reproduce" in kinds and not can_test:
        return "to reproduce, Jobcard needs 'verify' or 'proof.command' to run the test with"
    return None
