"""What people do that only triage, reviews, backports and pipelines care about."""

from bot.domain import kinds
from bot.domain.config import CONFIG_PATH
from lab.github.model import PullRequest
from lab.simulation.acts.hands import Hands, NotPossibleError
from lab.simulation.stage import EXPLAIN_LABEL, RELEASES, TRIAGE_LABELS, WORKFLOW
from lab.simulation.standing import standing_of
from lab.simulation.subjects import pull_requests_of


class StageActs(Hands):
    async def add_any_label(self) -> str:
        name = self._random.choice((*TRIAGE_LABELS, EXPLAIN_LABEL, kinds.TRIAGE_LABEL))
        await self._maintainer.label(self.number, name)
        return f"maintainer adds the label {name}"

    async def remove_triages_label(self) -> str:
        name = self._random.choice(TRIAGE_LABELS)
        if all(label.name != name for label in self.issue.labels):
            await self._maintainer.label(self.number, name)
        await self._maintainer.unlabel(self.number, name)
        return f"maintainer removes the label {name}"

    async def answer_as_reporter(self) -> str:
        by = self.issue.author.login
        return await self.say(self._words(by), by)

    async def confirm(self) -> str:
        return await self.say(f"/jobcard confirm {self._head()}", self.issue.author.login)

    async def confirm_wrongly(self) -> str:
        """Another commit, or by someone else."""
        commit = self._random.choice(sorted({self._main(), *self._facts.on_branch(self._branch())}))
        return await self.say(f"/jobcard confirm {commit}", self._anyone())

    async def block(self) -> str:
        if self.subject.kind != kinds.FIX or self._blocker():
            raise NotPossibleError
        blocker = await self._maintainer.open_issue("This comes first.")
        await self._maintainer.block(self.number, blocker)
        self._facts.add("blocked", self.subject, str(blocker))
        return f"maintainer marks it as blocked by #{blocker}"

    async def close_blocker(self) -> str:
        if not (blocker := self._blocker()):
            raise NotPossibleError
        await self._maintainer.close_issue(blocker)
        return f"maintainer closes the blocker #{blocker}"

    async def push_to_proposal(self) -> str:
        pull = self._proposal()
        by, words = pull.author.login, self._words("maintainer")
        if pull.author.type != "User" or pull.state != "open":
            raise NotPossibleError
        edits = {(self._file, words): 3, (f"{words}.txt", words): 3}
        if self.subject.kind == kinds.REVIEW:
            edits[CONFIG_PATH, f"{self._stage.config}\n# {words}"] = 1
        path, content = self._stage.pick(edits)
        author = self._person(by, pull.head_repository.full_name)
        commit = await author.commit_file(path, content, branch=pull.head, message=words)
        self._facts.add("proposal_moved", self.subject._replace(kind=kinds.REVIEW), commit)
        return f"{by} pushes {commit:.7} ({path}) to #{pull.number}"

    async def merge_proposal(self) -> str:
        pull, method = self._proposal(), self._random.choice(("merge", "squash", "rebase"))
        if pull.draft or pull.state != "open":
            raise NotPossibleError
        await self._maintainer.merge(pull.number, method)
        self._stage.journal.count("Merges of proposals", method)
        return f"maintainer merges #{pull.number} by {method}"

    async def close_proposal(self) -> str:
        await self._maintainer.close_pull_request(self._proposal().number)
        return "maintainer closes it unmerged"

    async def ask_for_a_backport(self) -> str:
        pull, target = self._proposal(), self._random.choice(RELEASES)
        if pull.base != self._repository.default_branch:
            raise NotPossibleError
        if self._random.random() < 0.5:
            return await self.say(f"/jobcard backport {target}", self._anyone(), pull.number)
        await self._maintainer.label(pull.number, kinds.BACKPORT_LABEL + target)
        return f"maintainer labels #{pull.number} for a backport to {target}"

    async def update_workflow_on_target(self) -> str:
        """GitHub may refuse the App any branch whose workflows are behind."""
        work, target = standing_of(self._stage, self.subject), self.subject.target
        newest = self._stage.read(self._repository.branches["main"], WORKFLOW)
        if not work or not target or self._stage.read(self._main(), WORKFLOW) == newest:
            raise NotPossibleError
        await self._maintainer.commit_file(WORKFLOW, newest, branch=target)
        return f"maintainer brings the workflow on {target} up to date"

    def _proposal(self) -> PullRequest:
        """The pull request that is the subject, or else the last that fixes it."""
        if isinstance(self.issue, PullRequest):
            return self.issue
        if pulls := pull_requests_of(self._repository, self.subject):
            return pulls[-1]
        raise NotPossibleError

    def _blocker(self) -> int | None:
        named = (int(f.text) for f in self._facts.about(self.subject) if f.kind == "blocked")
        return next((n for n in named if self._repository.issues[n].state == "open"), None)
