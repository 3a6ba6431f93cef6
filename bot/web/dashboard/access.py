"""Who is asking, and which repositories they may see and act on."""

from dataclasses import dataclass

from aiohttp import web
from cachetools import LRUCache

from bot.ledger.boards.work_items import Scope
from bot.ledger.switches import OPERATOR, WHOLE_APP, Pause
from bot.web.dashboard import sessions
from bot.web.dashboard.cookies import SESSION, Cookies
from bot.web.dashboard.site import Site

ACCESS_SECONDS = 120
_REMEMBERED_SESSIONS = 1_000


@dataclass(frozen=True)
class Viewer:
    name: str
    scope: Scope
    # None for a bearer token, which no other site can make a browser send.
    csrf_token: str | None

    @property
    def is_operator(self) -> bool:
        return self.scope is None

    def may_lift(self, pause: Pause) -> bool:
        return self.is_operator or (pause.repository_id != WHOLE_APP and pause.actor != OPERATOR)


class Access:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._known: LRUCache[str, tuple[float, frozenset[int]]] = LRUCache(_REMEMBERED_SESSIONS)

    async def viewer(
        self, request: web.Request, *, afresh: bool, is_leaving: bool
    ) -> Viewer | None:
        """`afresh` asks GitHub now, however lately it was asked. `is_leaving` does not ask it."""
        site = self._site
        if sessions.is_operator(request, site.operator_token):
            return Viewer(OPERATOR, None, None)
        if not (secret := Cookies(request, site.public_url).get(SESSION)):
            return None
        async with site.ledger.reading() as tx:
            session = await sessions.find(tx, secret)
        if session == sessions.operator_session(site.operator_token):
            return Viewer(OPERATOR, None, sessions.csrf_token(secret))
        if session is None or session.login is None:
            return None
        # A GitHub account may have any name. It must not pass for the operator in the records.
        name = f"@{session.login}" if session.login.lower() == OPERATOR else session.login
        if is_leaving:
            return Viewer(name, frozenset(), sessions.csrf_token(secret))
        writable = await self._writable(session.credential, tx.now, afresh)
        if writable is None:
            async with site.ledger.transaction() as tx:
                await sessions.end(tx, secret)
            return None
        return Viewer(name, writable, sessions.csrf_token(secret))

    async def _writable(self, token: str, now: float, afresh: bool) -> frozenset[int] | None:
        known = self._known.get(token)
        if known and not afresh and now < known[0] + ACCESS_SECONDS:
            return known[1]
        writable = await self._site.sign_in.writable(token) if self._site.sign_in else None
        if writable is not None:
            self._known[token] = now, writable
        return writable
