"""Everything that people and CI can do to one issue, its pull request and the repository."""

from bot.domain.config import CONFIG_PATH, DEFAULT_LABEL
from bot.domain.identities import issue_of_branch
from lab.github.git.objects import read_commit
from lab.github.model import Issue, PullRequest
from lab.people import Person
from lab.simulation.checks.writes import WriteChecks, card_of
from lab.simulation.facts import Facts
from lab.simulation.stage import WORKFLOW, Stage
from lab.simulation.standing import standing_of
from lab.simulation.workshop import BROKEN, file_of

_ELSEWHERE = "elsewhere/project"
_COMMANDS = {"status": 3, "help": 1, "stop": 2, "retry": 3, "resolve": 1, "dance": 0.5}
_DRAFTING = 'mutation {{ {}(input: {{pullRequestId: "{}"}}) {{ clientMutationId }} }}'


class NotPossibleError(Exception):
    """What the act needs is not there."""


class Acts:
    """Each returns what it did, for the trace."""

    def __init__(self, stage: Stage, facts: Facts, writes: WriteChecks, issue: Issue) -> None:
        self._stage = stage
        self._facts = facts
        self._writes = writes
        self._random = stage.random
        self._repository = stage.repository
        self._name = stage.repository.full_name
        self._web = stage.github.acts
        self._maintainer = self._person("maintainer")
        self.issue = issue
        self.number = issue.number

    async def label(self, by: str = "maintainer") -> str:
        if self.issue.labels:
            raise NotPossibleError
        await self._person(by).label(self.number, DEFAULT_LABEL)
        return f"{by} labels it"

    async def label_as_triager(self) -> str:
        return await self.label("triager")

    async def unlabel(self) -> str:
        by = self._random.choice(("maintainer", "triager"))
        await self._person(by).unlabel(self.number, DEFAULT_LABEL)
        return f"{by} removes the label"

    async def relabel(self) -> str:
        if self.issue.labels:
            await self.unlabel()
        await self.label()
        return "maintainer labels it afresh"

    async def edit(self) -> str:
        by, field = self.issue.author.login, self._random.choice(("title", "body"))
        text = self._words(by)
        await self._person(by).edit_issue(self.number, **{field: text})
        return f"{by} changes the {field} to {text}"

    async def delete_revision(self) -> str:
        if len(self.issue.revisions) < 2:
            raise NotPossibleError
        index = self._random.randrange(len(self.issue.revisions) - 1)
        self._web.delete_revision(self._name, self.number, index, self.issue.author.login)
        return f"its author deletes revision {index}"

    async def chat(self) -> str:
        by = self._anyone()
        return await self.say(self._words(by), by)

    async def edit_comment(self) -> str:
        theirs = [each for each in self.issue.comments if each.body.startswith("foreign")]
        if not theirs:
            raise NotPossibleError
        by, text = theirs[0].author.login, self._facts.foreign_word()
        await self._person(by).edit_comment(theirs[0].id, text)
        return f"{by} changes a comment to {text}"

    async def command(self) -> str:
        return await self.say(f"/jobcard {self._stage.pick(_COMMANDS)}", self._anyone())

    async def command_on_pull_request(self) -> str:
        text = f"/jobcard {self._stage.pick(_COMMANDS)}"
        pull = self._pull_request()
        if pull.head != self._branch():
            raise NotPossibleError
        return await self.say(text, self._anyone(), pull.number)

    async def say(self, text: str, by: str = "maintainer", thread: int | None = None) -> str:
        await self._person(by).comment(thread or self.number, text)
        return f"{by} says {text}" + (f" on #{thread}" if thread else "")

    async def stop(self) -> str:
        return await self.say("/jobcard stop")

    async def retry(self) -> str:
        return await self.say("/jobcard retry")

    async def resolve(self) -> str:
        return await self.say("/jobcard resolve")

    async def approve(self, by: str = "maintainer") -> str:
        work = standing_of(self._stage, self.number)
        if work is None or work.reason != "approval":
            raise NotPossibleError
        return await self.say(f"/jobcard approve {work.detail[: self._random.choice((7, 40))]}", by)

    async def approve_as_outsider(self) -> str:
        return await self.approve(self._random.choice(("outsider", "triager")))

    async def approve_another_commit(self) -> str:
        commits = self._stage.database.rows("SELECT artifact_version FROM artifacts ORDER BY 1")
        commit = self._random.choice([self._main(), *(row[0] for row in commits)])
        return await self.say(f"/jobcard approve {commit}")

    async def ci_passes(self) -> str:
        return await self._report(self._head(), "success")

    async def ci_passes_on_main(self) -> str:
        return await self._report(self._main(), "success")

    async def ci_fails(self) -> str:
        return await self._report(self._head(), self._stage.pick({"failure": 2, "cancelled": 1}))

    async def ci_reports_on_old_commit(self) -> str:
        parent = read_commit(self._repository.git, self._head()).parents[0]
        return await self._report(parent, self._stage.pick({"success": 3, "failure": 1}))

    async def merge(self) -> str:
        pull = self._pull_request()
        if pull.draft:
            await self._set_draft(pull, "markPullRequestReadyForReview")
        await self._maintainer.merge(pull.number, self._random.choice(("merge", "squash")))
        if self._random.random() < 0.5:
            await self._maintainer.delete_branch(pull.head)
        return f"maintainer merges #{pull.number}"

    async def close_pull_request(self) -> str:
        pull = self._pull_request()
        await self._maintainer.close_pull_request(pull.number)
        return f"maintainer closes #{pull.number}"

    async def return_to_draft(self) -> str:
        pull = self._pull_request()
        await self._set_draft(pull, "convertPullRequestToDraft")
        return f"maintainer makes #{pull.number} a draft"

    async def push_to_branch(self) -> str:
        branch = self._branch()
        if self._repository.tip(branch) is None:
            raise NotPossibleError
        content = f"{self._stage.pick({'mended': 3, BROKEN: 1})} {self._words('maintainer')}"
        commit = await self._maintainer.commit_file(file_of(self.number), content, branch=branch)
        return f"maintainer pushes {commit:.7} ({content}) to {branch}"

    async def take_branch(self) -> str:
        """Pushes to the work's branch, even before it exists."""
        branch = self._branch()
        if self._repository.tip(branch) is None and not self._facts.of(branch, "branch_deleted"):
            await self._maintainer.create_branch(branch)
        return await self.push_to_branch()

    async def delete_branch(self) -> str:
        await self._maintainer.delete_branch(self._branch())
        return f"maintainer deletes {self._branch()}"

    async def push_to_main(self) -> str:
        path = self._random.choice(("README.md", WORKFLOW, file_of(self.number)))
        await self._maintainer.commit_file(path, self._words("maintainer"))
        return f"maintainer changes {path} on the default branch"

    async def break_configuration(self) -> str:
        await self._maintainer.commit_file(CONFIG_PATH, "verfy: run-tests")
        return "maintainer breaks the configuration"

    async def mend_configuration(self) -> str:
        await self._maintainer.commit_file(CONFIG_PATH, self._stage.config)
        return "maintainer mends the configuration"

    async def delete_card(self) -> str:
        await self._maintainer.delete_comment(self._card())
        self._facts.add("card_deleted", self.number, card_of(self.number))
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

    async def rename_repository(self) -> str:
        self._web.rename_repository(self._name, f"{self._repository.name}-2")
        return "maintainer renames the repository"

    async def archive(self) -> str:
        self._web.archive_repository(self._name)
        return "maintainer archives the repository"

    async def suspend(self) -> str:
        self._web.suspend_installation(self._name)
        return "the owner suspends the App"

    async def uninstall(self) -> str:
        self._web.remove_installation(self._name)
        return "the owner removes the App"

    async def restore_access(self) -> str:
        self._web.add_to_installation(self._name)
        self._web.unsuspend_installation(self._name)
        if self._repository.archived:
            self._web.archive_repository(self._name, archived=False)
            self._facts.add("unarchived", None, self._name)
        return "the owner restores the App's access"

    def _person(self, login: str) -> Person:
        return Person.at(self._stage.github, login, self._name)

    def _anyone(self) -> str:
        return self._stage.pick({"maintainer": 4, "outsider": 2, "triager": 1})

    def _words(self, by: str) -> str:
        if by == "maintainer":
            return f"guidance {self._stage.journal.moment().tick}"
        return self._facts.foreign_word()

    def _main(self) -> str:
        return self._repository.branches[self._repository.default_branch]

    def _branch(self) -> str:
        if work := standing_of(self._stage, self.number):
            return work.branch
        raise NotPossibleError

    def _head(self) -> str:
        if head := self._repository.tip(self._branch()):
            return head
        raise NotPossibleError

    def _pull_request(self) -> PullRequest:
        """The oldest that is open. People leave a duplicate to Jobcard."""
        first = {pull.head: pull for pull in reversed(self._repository.pull_requests)}
        for pull in self._repository.open_pull_requests:
            if issue_of_branch(pull.head) == self.number and first[pull.head] is pull:
                return pull
        raise NotPossibleError

    def _card(self) -> int:
        if cards := self._writes.standing(card_of(self.number)):
            return cards[0].id
        raise NotPossibleError

    async def _report(self, commit: str, conclusion: str) -> str:
        await self._person("ci").report_check(commit, conclusion=conclusion)
        kind = "green" if conclusion == "success" else "not_green"
        self._facts.add(kind, self.number, commit, self._stage.shows_at("check_runs"))
        return f"CI reports {conclusion} on {commit:.7}"

    async def _set_draft(self, pull: PullRequest, mutation: str) -> None:
        node_id = (await self._maintainer.pull_request(pull.number))["node_id"]
        query = _DRAFTING.format(mutation, node_id)
        await self._maintainer.request("POST", "/graphql", {"query": query})
