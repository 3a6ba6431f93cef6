"""The task text as it stood when it was authorised."""

from dataclasses import dataclass
from itertools import chain

from bot.domain.commands import parse_command
from bot.domain.hidden_text import as_shown, without_invisible
from bot.domain.inputs import Task
from bot.domain.observations import Act
from bot.domain.policy.routing import is_ask
from bot.domain.policy.scene import Scene
from bot.domain.wording.briefing import untrusted

MAX_COMMENTS = 50
MAX_COMMENT_CHARACTERS = 100_000


@dataclass
class _Reader:
    """Outsiders' words count up to the label; a writer's count up to the latest ask."""

    scene: Scene
    labelled: int
    asked: int
    is_from_outsider: bool = False
    is_partial: bool = False

    def admit(self, author: str, before_label: bool) -> bool:
        if self.scene.seen.can_write(author):
            return True
        self.is_from_outsider |= before_label
        self.is_partial |= not before_label
        return before_label

    def title(self) -> str:
        renames = [(i, act) for i, act in enumerate(self.scene.acts) if act.kind == "renamed"]
        title = renames[0][1].old_title if renames else self.scene.issue.title
        for index, act in renames:
            if index > self.asked or not self.admit(act.actor, index < self.labelled):
                break
            title = act.text
        return title

    def body(self) -> str | None:
        original, *edits = self.scene.seen.revisions(self.scene.issue.node_id)
        body = original.body
        for edit in edits:
            # Times are whole seconds, so an edit in the label's own second may be after it.
            before_label = edit.at < self.scene.acts[self.labelled].at
            is_after_ask = edit.at > self.scene.acts[self.asked].at
            if is_after_ask or not self.admit(edit.editor, before_label):
                break
            body = edit.body
        return body

    def comments(self) -> list[str]:
        kept: list[str] = []
        room = MAX_COMMENT_CHARACTERS
        for act in reversed(self.scene.acts[: self.asked + 1]):
            if act.kind != "commented" or act.is_by_bot or _is_only_a_command(act):
                continue
            if len(kept) == MAX_COMMENTS or len(act.text) > room:
                self.is_partial = True
                break
            if self.admit(act.actor, act.updated_at < self.scene.acts[self.labelled].at):
                text = f"## Comment by {act.actor}\n\n{as_shown(act.text)}"
                kept.append(text if self.scene.seen.can_write(act.actor) else untrusted(text))
                room -= len(act.text)
        return kept[::-1]

    def answers(self) -> str:
        """A reporter with write access is among the comments already."""
        author = self.scene.issue.author
        since = self.scene.acts[self.labelled + 1 : self.asked + 1]
        said = [
            as_shown(act.text) for act in since if act.kind == "commented" and act.actor == author
        ]
        if not said or self.scene.seen.can_write(author):
            return ""
        return untrusted("\n\n".join(said)[-MAX_COMMENT_CHARACTERS:])


def _is_only_a_command(act: Act) -> bool:
    command = parse_command(act.text)
    if command is None:
        return False
    return len(act.text.split()) <= (3 if command.name in ("approve", "confirm") else 2)


def title_may_have_changed(scene: Scene) -> bool:
    """An outsider's issue changed in a way that nothing shows yet. It could be a rename."""
    if scene.seen.can_write(scene.issue.author):
        return False
    created_at = scene.issue.created_at
    # Edits do not count: they can show before a rename that came earlier.
    return scene.issue.updated_at > max((act.at for act in scene.timeline), default=created_at)


def read_task(scene: Scene, ask: str, label: str, *, takes_answers: bool = False) -> Task | None:
    """None when GitHub no longer has the text that was authorised."""
    acts = scene.acts
    # An operator's order, or a deleted command, has no place on the timeline.
    asked = next((index for index, act in enumerate(acts) if act.key == ask), None)
    labels = (
        index
        for index in range(len(acts) - 1 if asked is None else asked, -1, -1)
        if acts[index].kind == "labeled" and acts[index].names_label(label)
        if scene.is_by_writer(acts[index])
    )
    # With no label from a writer, their first retry, or the opening, is what authorised the text.
    retries = (index for index, act in enumerate(acts) if is_ask(scene, act))
    labelled = next(chain(labels, retries), asked)
    if labelled is None:
        return None
    reader = _Reader(scene, labelled, labelled if asked is None else asked)
    reader.admit(scene.issue.author, before_label=True)
    title, body = reader.title(), reader.body()
    if body is None:
        return None
    title = without_invisible(title)
    opening = f"# {title}\n\n{as_shown(body)}".strip()
    # Comments are read after this, so only the title and the body have set the flag so far.
    opening = untrusted(opening) if reader.is_from_outsider else opening
    text = "\n\n".join((opening, *reader.comments()))
    answers = reader.answers() if takes_answers else ""
    return Task(title, text, reader.is_from_outsider, reader.is_partial, answers)
