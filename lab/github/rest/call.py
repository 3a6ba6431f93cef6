"""One request as its handler sees it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar
from urllib.parse import quote, urlencode

from lab.github.auth import Caller
from lab.github.messages import Json, Request
from lab.github.ratelimit import RateLimits
from lab.github.rest.fields import Fields
from lab.github.scene import Urls
from lab.github.world import World

T = TypeVar("T")


@dataclass
class Call:
    world: World
    urls: Urls
    limits: RateLimits
    caller: Caller
    request: Request
    # An id drawn when the request arrived, which may be long before it is served.
    arrival: int
    # Set by the router. GitHub's links name a repository by its id.
    canonical_path: str = ""
    parts: dict[str, str] = field(default_factory=dict)
    reply_headers: dict[str, str] = field(default_factory=dict)

    @cached_property
    def body(self) -> Fields:
        return Fields(self.request.json())

    @property
    def query(self) -> Fields:
        return Fields(self.request.query)

    def accepts(self, media: str) -> bool:
        accept = self.request.headers.get("accept", "")
        return f"vnd.github.{media}" in accept.replace(".v3", "")

    def number(self, name: str, default: int) -> int:
        text = self.request.query.get(name, "")
        return (int(text) if text.isdecimal() and len(text) < 20 else 0) or default

    @property
    def page_size(self) -> int:
        return min(self.number("per_page", 30), 100)

    def location(self, **query: object) -> str:
        url = f"{self.urls.api}{quote(self.canonical_path)}?{urlencode(self.request.query | query)}"
        return url.removesuffix("?")

    def link(self, relation: str, **query: object) -> str:
        return f'<{self.location(**query)}>; rel="{relation}"'

    def page(self, items: Iterable[T], render: Callable[[T], Json]) -> list[Json]:
        everything, size, page = list(items), self.page_size, self.number("page", 1)
        last = math.ceil(len(everything) / size)
        pages = {"next": page + 1, "last": last} if page < last else {}
        pages |= {"prev": page - 1, "first": 1} if page > 1 else {}
        if pages:
            links = (self.link(relation, page=number) for relation, number in pages.items())
            self.reply_headers["link"] = ", ".join(links)
        return [render(item) for item in everything[(page - 1) * size : page * size]]
