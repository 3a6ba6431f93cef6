"""Finds a request's handler, and checks what the route says that it needs."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from lab.github.auth import UNDECODABLE_JWT
from lab.github.messages import Answer, ApiError, moved, not_found
from lab.github.model import Repository, Role
from lab.github.rest.call import Call
from lab.github.scene import Scene

Handler = TypeVar("Handler")
GlobalHandler = Callable[[Call], Any]
RepositoryHandler = Callable[[Call, Scene], Any]

ARCHIVED = "Repository was archived so is read-only."
_REPOSITORY = re.compile(r"/(?:repos/([^/]+/[^/]+)|repositories/([0-9]{1,19}))(/.*)?", re.DOTALL)
_PART_SHAPES = {"": "[^/]+", "*": ".+", "#": "[0-9]{1,19}"}


@dataclass(frozen=True)
class Route(Generic[Handler]):
    method: str
    pattern: re.Pattern[str]
    handler: Handler
    permissions: tuple[str, ...] = ()
    role: Role = "read"
    by_jwt: bool = False


def _compile(template: str) -> re.Pattern[str]:
    """`{name}` is one segment, `{name*}` may hold slashes, `{name#}` is a number."""
    return re.compile(
        re.sub(r"\{(\w+)([*#]?)\}", lambda m: f"(?P<{m[1]}>{_PART_SHAPES[m[2]]})", template)
    )


class Routes:
    """A handler returns an Answer, JSON for a 200, or None for a 204."""

    def __init__(self) -> None:
        self.global_routes: list[Route[GlobalHandler]] = []
        self.repository_routes: list[Route[RepositoryHandler]] = []

    def top(
        self, method: str, template: str, *, by_jwt: bool = False
    ) -> Callable[[GlobalHandler], GlobalHandler]:
        def register(handler: GlobalHandler) -> GlobalHandler:
            self.global_routes.append(Route(method, _compile(template), handler, by_jwt=by_jwt))
            return handler

        return register

    def repository(
        self, method: str, template: str, *any_of: str, role: Role = "read", by_jwt: bool = False
    ) -> Callable[[RepositoryHandler], RepositoryHandler]:
        """An App needs `any_of` the permissions, as write unless reading; a person, the role."""

        def register(handler: RepositoryHandler) -> RepositoryHandler:
            route = Route(method, _compile(template), handler, any_of, role, by_jwt)
            self.repository_routes.append(route)
            return handler

        return register


class Router:
    def __init__(self, families: Iterable[Routes]) -> None:
        self._all = Routes()
        for family in families:
            self._all.global_routes += family.global_routes
            self._all.repository_routes += family.repository_routes

    def knows(self, path: str) -> bool:
        return any(route.pattern.fullmatch(path) for route in self._all.global_routes)

    def serve(self, call: Call) -> Answer:
        call.canonical_path = call.request.path
        if match := _REPOSITORY.fullmatch(call.request.path):
            result = self._serve_repository(call, match[1], match[2], match[3] or "")
        else:
            result = _select(self._all.global_routes, call, call.request.path).handler(call)
        if not isinstance(result, Answer):
            result = Answer(204 if result is None else 200, result)
        result.headers |= call.reply_headers
        return result

    def _serve_repository(self, call: Call, name: str | None, number: str, rest: str) -> Any:
        route = _select(self._all.repository_routes, call, rest)
        world, writes = call.world, not call.request.reads
        repository = world.find_repository(name) if name else world.repositories.get(int(number))
        if repository is None or not _is_visible(call, repository):
            raise not_found()
        call.canonical_path = f"/repositories/{repository.id}{rest}"
        if name and name.lower() != repository.full_name.lower():
            raise moved(307 if writes else 301, call.location())
        scene = Scene(world, call.urls, repository, call.caller)
        if route.permissions:
            scene.require(*route.permissions, write=writes, role=route.role)
        # The repository's own path stays writable, or nobody could unarchive it.
        if writes and repository.archived and rest:
            raise ApiError(403, ARCHIVED)
        return route.handler(call, scene)


def _is_visible(call: Call, repository: Repository) -> bool:
    if call.caller.by_jwt:
        return call.world.installation_for(repository) is not None
    return call.caller.sees(repository)


def _select(routes: list[Route[Handler]], call: Call, path: str) -> Route[Handler]:
    method = "GET" if call.request.reads else call.request.method
    for route in routes:
        if route.method == method and (match := route.pattern.fullmatch(path)):
            if route.by_jwt != call.caller.by_jwt:
                raise ApiError(401, UNDECODABLE_JWT if route.by_jwt else "Bad credentials")
            call.parts = match.groupdict("")
            return route
    raise not_found()
