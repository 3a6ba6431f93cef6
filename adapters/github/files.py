"""What a commit holds: its configuration, its workflows and its template."""

import base64
import re
from collections.abc import Awaitable, Callable
from typing import TypeVar, cast

from adapters.github.payloads import Json
from adapters.github.reads import Reads
from bot.domain.config import CONFIG_PATH, BrokenConfig, Config
from bot.domain.config_reading import MAX_BYTES, parse_config
from bot.ports import HostUnavailableError

Fact = TypeVar("Fact")

_TEMPLATE = re.compile(r"(^|/)pull_request_template(\.md|\.txt)?$", re.IGNORECASE)
_TEMPLATE_BYTES = 16_000
_CONFIG_DIRECTORY, _, _CONFIG_NAME = CONFIG_PATH.rpartition("/")


class FileReads(Reads):
    async def _at_commit(self, commit: str, read: Callable[[str], Awaitable[Fact]]) -> Fact:
        """What is true of a commit stays true."""
        key = (self._github.repository_id, commit, read.__name__)
        if key not in self._facts:
            self._facts[key] = await read(commit)
        return cast(Fact, self._facts[key])

    async def config(self, commit: str) -> Config | BrokenConfig:
        return await self._at_commit(commit, self._read_config)

    async def _read_config(self, commit: str) -> Config | BrokenConfig:
        data = await self._contents(CONFIG_PATH, commit)
        if data is None:
            return await self._explain_absence(commit)
        if not isinstance(data, dict) or data["type"] != "file":
            return BrokenConfig("it is not a plain file")
        # GitHub leaves the content out of a very large file's reply.
        is_too_large = data["size"] > MAX_BYTES
        return parse_config(
            bytes(MAX_BYTES + 1) if is_too_large else base64.b64decode(data["content"])
        )

    async def _explain_absence(self, commit: str) -> Config | BrokenConfig:
        """The defaults are weaker than most files, so a 404 alone is not enough to use them."""
        paths = await self._at_commit(commit, self._read_layout)
        if CONFIG_PATH in paths:
            raise HostUnavailableError("GitHub does not show the configuration yet")
        names = [path.removeprefix(f"{_CONFIG_DIRECTORY}/") for path in paths if "/" in path]
        for name in names:
            if name.lower() in (_CONFIG_NAME, "jobcard.yaml"):
                return BrokenConfig(f"the file is named {name}; rename it to {_CONFIG_NAME}")
        return Config()

    async def _read_layout(self, commit: str) -> list[str]:
        """The paths in `.github` and at the top. A 404 for one path could be lag; this is not."""
        top = await self._github.find("/git/trees/{commit}", commit=commit)
        if top is None:
            raise HostUnavailableError("GitHub does not show the commit yet")
        paths = [entry["path"] for entry in top["tree"]]
        inside = await self._list(_CONFIG_DIRECTORY, commit) if _CONFIG_DIRECTORY in paths else []
        return inside + paths

    async def _list(self, directory: str, commit: str) -> list[str]:
        listed = await self._contents(directory, commit)
        if listed is None:
            raise HostUnavailableError(f"GitHub does not show {directory} yet")
        return [entry["path"] for entry in listed] if isinstance(listed, list) else []

    async def _contents(self, path: str, commit: str) -> Json | list[Json] | None:
        found: Json | list[Json] | None = await self._github.find(
            "/contents{/parts*}{?ref}", parts=path.split("/"), ref=commit
        )
        return found

    async def has_workflows(self, commit: str) -> bool:
        return ".github/workflows" in await self._at_commit(commit, self._read_layout)

    async def template(self, commit: str) -> str:
        return await self._at_commit(commit, self._read_template)

    async def _read_template(self, commit: str) -> str:
        paths = await self._at_commit(commit, self._read_layout)
        if "docs" in paths and not any(map(_TEMPLATE.search, paths)):
            paths = await self._list("docs", commit)
        for path in filter(_TEMPLATE.search, paths):
            data = await self._contents(path, commit)
            if (
                isinstance(data, dict)
                and data["type"] == "file"
                and data["size"] <= _TEMPLATE_BYTES
            ):
                return base64.b64decode(data["content"]).decode("utf-8-sig", errors="replace")
        return ""
