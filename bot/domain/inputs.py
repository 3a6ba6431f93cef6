"""The input state: everything that an attempt starts from, frozen when it is authorised."""

from dataclasses import asdict, dataclass

from bot.domain.config import Config
from bot.domain.identities import digest


@dataclass(frozen=True)
class Task:
    title: str
    text: str
    # Some of the text is by someone without write access.
    is_from_outsider: bool
    # Something on the issue was left out: an outsider's later words, or the oldest comments.
    is_partial: bool = False


@dataclass(frozen=True)
class Manifest:
    repository_id: int
    # What the attempt starts from: the default branch's head, or the work's own branch.
    commit: str
    task: Task
    config: Config
    # Set when `commit` is on the work's own branch.
    default_commit: str | None = None
    # A commit that is on the branch already. It is verified, and no agent runs.
    adopts: str | None = None
    # Hashed once and stored, so that a release with more settings does not rename old states.
    input_state_id: str = ""

    def __post_init__(self) -> None:
        if not self.input_state_id:
            contents = {**asdict(self), "config": self.config.model_dump(mode="json")}
            object.__setattr__(self, "input_state_id", digest("input", contents))

    @property
    def builds_on_branch(self) -> bool:
        return self.default_commit is not None

    @property
    def needs_approval(self) -> bool:
        if self.config.approval == "outsiders":
            return self.task.is_from_outsider
        return self.config.approval == "always"
