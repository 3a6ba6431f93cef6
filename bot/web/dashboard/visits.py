"""One request to the dashboard: its input, checked, and the ways to answer it."""

import asyncio
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlencode

from aiohttp import web

from bot.ledger.boards.work_items import MOST_COUNTED
from bot.web.dashboard import words
from bot.web.dashboard.access import Viewer
from bot.web.dashboard.pages import Pages, headers
from bot.web.dashboard.site import Site

MAX_BODY_BYTES = 4_096
_BODY_SECONDS = 10
_LOCAL_PATH = re.compile(r"/(?!/)[\w/?=&.%~-]{0,500}", re.ASCII)


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def not_found() -> RefusalError:
    """The same for what is not there and for what is someone else's."""
    return RefusalError(404, "There is nothing here, or nothing that you may see.")


@cache
def pages() -> Pages:
    made = Pages()
    made.environment.filters.update(words.FILTERS)
    made.environment.globals["most_counted"] = MOST_COUNTED
    return made


def is_for_api(request: web.Request) -> bool:
    return request.path.startswith("/api/")


def as_json(data: object, status: int = 200) -> web.Response:
    return web.json_response(data, status=status, headers=headers())


def redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={**headers(), "Location": location})


def local_path(wanted: str | None) -> str:
    """A place to go back to, which is never on another site."""
    return wanted if wanted and _LOCAL_PATH.fullmatch(wanted) else "/"


async def read_fields(request: web.Request) -> dict[str, str]:
    """A form, or a JSON object of strings. The server's own limit is a webhook's, far too large."""
    body = b""
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while chunk := await request.content.read(MAX_BODY_BYTES):
                if len(body := body + chunk) > MAX_BODY_BYTES:
                    raise RefusalError(413, f"The request is over {MAX_BODY_BYTES} bytes.")
        if request.content_type != "application/json":
            return dict(parse_qsl(body.decode()))
        fields = json.loads(body or b"{}")
    except TimeoutError:
        raise RefusalError(408, "The request took too long to arrive.") from None
    except (ValueError, RecursionError):
        raise RefusalError(400, "The request's body cannot be read.") from None
    if not isinstance(fields, dict) or not all(isinstance(each, str) for each in fields.values()):
        raise RefusalError(400, "The request's body must be a JSON object of strings.")
    return fields


@dataclass(frozen=True)
class Visit:
    request: web.Request
    site: Site
    viewer: Viewer
    fields: Mapping[str, str]

    @property
    def is_for_api(self) -> bool:
        return is_for_api(self.request)

    @property
    def skipped(self) -> int:
        """How many rows came before this page."""
        return self.number("after", digits=9) or 0

    def number(self, name: str, digits: int = 18) -> int | None:
        text = self.request.query.get(name)
        if text is not None and not re.fullmatch(f"[0-9]{{1,{digits}}}", text):
            raise RefusalError(400, f"“{name}” must be a whole number of at most {digits} digits.")
        return None if text is None else int(text)

    def link(self, path: str, **query: object) -> str:
        """A link that keeps to the repository which the person has narrowed the view to."""
        values = {"repository": self.number("repository"), **query}
        given = urlencode({name: value for name, value in values.items() if value is not None})
        return f"{path}?{given}" if given else path

    def page(self, template: str, **context: Any) -> web.Response:
        return pages().render(template, visit=self, viewer=self.viewer, **context)
