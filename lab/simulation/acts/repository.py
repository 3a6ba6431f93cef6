"""What people do to the repository and the App's installation."""

from bot.domain.config import CONFIG_PATH
from lab.simulation.acts.hands import Hands
from lab.simulation.stage import WORKFLOW


class RepositoryActs(Hands):
    async def push_to_main(self) -> str:
        path = self._random.choice(
            ("README.md", "README.md" if self.subject.target else WORKFLOW, self._file)
        )
        commit = await self._maintainer.commit_file(
            path, self._words("maintainer"), branch=self._base
        )
        return f"maintainer changes {path} on {self._base}, now {commit:.7}"

    async def break_configuration(self) -> str:
        await self._maintainer.commit_file(CONFIG_PATH, "verfy: run-tests")
        return "maintainer breaks the configuration"

    async def mend_configuration(self) -> str:
        await self._maintainer.commit_file(CONFIG_PATH, self._stage.config)
        return "maintainer mends the configuration"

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
