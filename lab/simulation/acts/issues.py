"""What people do to an issue and its card."""

from bot.domain import kinds
from bot.domain.config import DEFAULT_LABEL
from lab.github.model import PullRequest
from lab.simulation.acts.hands import Hands, NotPossibleError
from lab.simulation.checks.writes import card_of
from lab.simulation.standing import standing_of
from lab.simulation.subjects import LABELS

_ELSEWHERE = "elsewhere/project"
_COMMANDS = {"status": 3, "help": 1, "stop": 2, "retry": 3, "resolve": 1, "dance": 0.5}


class IssueActs(Hands):
    async def label(self, by: str = "maintainer") -> str:
        if self._is_labelled:
            raise NotPossibleError
        await self._person(by).label(self.number, LABELS[self.subject.kind])
        return f"{by} labels it"

    async def label_for_a_fix(self) -> str:
        await self._maintainer.label(self.number, DEFAULT_LABEL)
        return "maintainer labels it for a fix"

    async def label_as_triager(self) -> str:
        return await self.label("triager")

    async def unlabel(self) -> str:
        by = self._random.choice(("maintainer", "triager"))
        await self._person(by).unlabel(self.number, LABELS[self.subject.kind])
        return f"{by} removes the label"

    async def relabel(self) -> str:
        if self._is_labelled:
            await self.unlabel()
        await self.label()
        return "maintainer labels it afresh"

    async def edit(self) -> str:
        by, field = self.issue.author.login, self._random.choice(("title", "body"))
        if self.issue.author.type != "User":
            raise NotPossibleError
        text = self._words(by)
        await self._person(by).edit_issue(self.number, **{field: text})
        return f"{by} changes the {field} to {text}"

    async def delete_revision(self) -> str:
        if len(self.issue.revisions) < 2 or isinstance(self.issue, PullRequest):
            raise NotPossibleError
        index = self._random.randrange(len(self.issue.revisions) - 1)
        self._web.delete_revision(self._name, self.number, index, self.issue.author.login)
        return f"its author deletes revision {index}"

    async def chat(self) -> str:
        by = self._anyone()
        return await self.say(self._words(by), by)

    async def answer(self) -> str:
        return await self.say(self._words("maintainer"))

    async def edit_comment(self) -> str:
        theirs = [each for each in self.issue.comments if each.body.startswith("foreign")]
        if not theirs:
            raise NotPossibleError
        by, text = theirs[0].author.login, self._facts.foreign_word()
        await self._person(by).edit_comment(theirs[0].id, text)
        self._facts.add("comment_edited", self.subject, text, by=theirs[0].author)
        return f"{by} changes a comment to {text}"

    async def command(self) -> str:
        return await self.say(f"/jobcard {self._stage.pick(_COMMANDS)}", self._anyone())

    async def command_on_pull_request(self) -> str:
        text = f"/jobcard {self._stage.pick(_COMMANDS)}"
        pull = self._pull_request()
        if pull.head != self._branch():
            raise NotPossibleError
        return await self.say(text, self._anyone(), pull.number)

    async def stop(self) -> str:
        return await self._order("stop")

    async def retry(self) -> str:
        return await self._order("retry")

    async def resolve(self) -> str:
        return await self._order("resolve")

    async def approve(self, by: str = "maintainer") -> str:
        work = standing_of(self._stage, self.subject)
        if work is None or work.reason != "approval":
            raise NotPossibleError
        return await self.say(f"/jobcard approve {work.detail[: self._random.choice((7, 40))]}", by)

    async def approve_as_outsider(self) -> str:
        return await self.approve(self._random.choice(("outsider", "triager")))

    async def approve_another_commit(self) -> str:
        commits = self._stage.database.rows("SELECT artifact_version FROM artifacts ORDER BY 1")
        commit = self._random.choice([self._main(), *(row[0] for row in commits)])
        return await self.say(f"/jobcard approve {commit}")

    async def delete_card(self) -> str:
        await self._maintainer.delete_comment(self._card())
        self._facts.add("card_deleted", self.subject, card_of(self.subject))
        return "maintainer deletes the card"

    async def edit_card(self) -> str:
        card = self._repository.comments[self._card()]
        kept = self._random.choice((card.body, ""))
        await self._maintainer.edit_comment(card.id, f"{kept}\nNoted.")
        return "maintainer adds to the card" if kept else "maintainer overwrites the card"

    async def lock(self) -> str:
        was_locked = self.issue.locked
        method = "DELETE" if was_locked else "PUT"
        await self._maintainer.request(method, f"issues/{self.number}/lock")
        return "maintainer unlocks it" if was_locked else "maintainer locks it"

    async def close_issue(self) -> str:
        if self.issue.state == "closed":
            await self._maintainer.reopen(self.number)
            return "maintainer reopens it"
        await self._maintainer.close_issue(self.number)
        return "maintainer closes it"

    async def remove_issue(self) -> str:
        if isinstance(self.issue, PullRequest):
            raise NotPossibleError
        fate = self._random.choice(("deletes", "transfers", "converts"))
        if fate == "deletes":
            self._web.delete_issue(self._name, self.number)
        elif fate == "converts":
            self._web.convert_to_discussion(self._name, self.number)
        else:
            target = f"{_ELSEWHERE}-{self.number}"
            self._stage.github.add_memory_repository(target, {"README.md": ""})
            self._web.remove_installation(target)
            self._web.transfer_issue(self._name, self.number, target)
        return f"maintainer {fate} it"

    async def _order(self, name: str) -> str:
        kind = self.subject.kind
        return await self.say(f"/jobcard {name}" + f" {kinds.name_of(kind)}" * (kind != kinds.FIX))

    @property
    def _is_labelled(self) -> bool:
        return any(label.name == LABELS[self.subject.kind] for label in self.issue.labels)

    def _card(self) -> int:
        if cards := self._writes.standing(card_of(self.subject)):
            return cards[0].id
        raise NotPossibleError
