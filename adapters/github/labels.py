"""A repository's labels."""

from adapters.github.host import GitHub
from bot.domain.records import Installed
from bot.ports import RefusedError


class GitHubLabels:
    def __init__(self, host: GitHub) -> None:
        self._session = host.session
        self.now = host.now

    async def labels(self, installed: Installed) -> dict[str, str | None]:
        listed = await self._session(installed).get_all("/labels{?per_page}")
        return {each["name"].lower(): each["description"] for each in listed}

    async def create_label(
        self, installed: Installed, name: str, colour: str, description: str
    ) -> None:
        label = {"name": name, "color": colour, "description": description}
        try:
            await self._session(installed).send("POST", "/labels", label)
        except RefusedError as error:
            # Another process, or a person, got there first.
            if "already_exists" not in str(error):
                raise
