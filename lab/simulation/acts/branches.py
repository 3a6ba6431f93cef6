"""What people do to the work's branch."""

from lab.github.git.objects import read_commit
from lab.simulation.acts.hands import Hands, NotPossibleError
from lab.simulation.stage import BROKEN


class BranchActs(Hands):
    async def push_to_branch(self) -> str:
        branch, words = self._branch(), self._words("maintainer")
        if self._repository.tip(branch) is None:
            raise NotPossibleError
        path = self._stage.pick({self._file: 2, f"{words}.txt": 1})
        content = f"{self._stage.pick({'mended': 3, BROKEN: 1})} {words}"
        commit = await self._maintainer.commit_file(path, content, branch=branch)
        return f"maintainer pushes {commit:.7} ({path}: {content}) to {branch}"

    async def take_branch(self) -> str:
        """Pushes to the work's branch, even before it exists."""
        branch = self._branch()
        if self._repository.tip(branch) is None and not self._facts.of(branch, "branch_deleted"):
            await self._maintainer.create_branch(branch)
        return await self.push_to_branch()

    async def force_push(self) -> str:
        """Amends the last commit, or drops it."""
        branch, last = self._branch(), read_commit(self._repository.git, self._head())
        commit = last.parents[0]
        if commit not in self._facts.on_branch(branch) or self._random.random() < 0.6:
            amended = {"tree": last.tree, "parents": last.parents, "message": "Amended"}
            commit = (await self._maintainer.request("POST", "git/commits", amended))["sha"]
        moved = {"sha": commit, "force": True}
        await self._maintainer.request("PATCH", f"git/refs/heads/{branch}", moved)
        return f"maintainer force-pushes {commit:.7} to {branch}"

    async def update_branch(self) -> str:
        pull = self._pull_request()
        await self._maintainer.update_branch(pull.number)
        return f"maintainer merges the base into #{pull.number}, now {pull.head_sha:.7}"

    async def delete_branch(self) -> str:
        await self._maintainer.delete_branch(self._branch())
        return f"maintainer deletes {self._branch()}"

    async def restore_branch(self) -> str:
        branch = self._branch()
        merged = [p for p in self._repository.pull_requests if p.head == branch and p.merged_by]
        if not merged:
            raise NotPossibleError
        await self._maintainer.create_branch(branch, merged[0].head_sha)
        self._facts.add("branch_restored", self.subject, branch, self._stage.shows_at("timeline"))
        return f"maintainer restores {branch}"
