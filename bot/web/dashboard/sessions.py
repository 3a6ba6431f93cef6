"""Sessions. The browser keeps a random secret; the ledger keeps what only that secret unseals."""

import hmac
import json
import secrets
from base64 import urlsafe_b64encode
from dataclasses import asdict, dataclass, field

from aiohttp import web
from cryptography.fernet import Fernet

from bot.ledger.boards import sessions
from bot.ledger.database import Ledger, Transaction

# As long as GitHub's token for a person lasts.
SESSION_SECONDS = 8 * 3600
_LINK_SECONDS = 600


@dataclass(frozen=True)
class Session:
    # None for the operator.
    login: str | None
    # GitHub's token for the person, or the mark of the operator token that was shown.
    credential: str = field(repr=False)


def are_equal(given: str, expected: str) -> bool:
    return bool(expected) and hmac.compare_digest(_bytes(given), _bytes(expected))


def is_operator(request: web.Request, token: str) -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and are_equal(given.strip(), token)


def operator_session(token: str) -> Session:
    """It is tied to the token, so that changing the token ends it."""
    return Session(None, _derive(token, "operator").hex())


def csrf_token(secret: str) -> str:
    return _derive(secret, "csrf").hex()


async def start(tx: Transaction, session: Session) -> str:
    """Returns the secret for the browser."""
    return await _store(tx, "session", session, SESSION_SECONDS)


async def find(tx: Transaction, secret: str) -> Session | None:
    return await _load(tx, "session", secret)


async def end(tx: Transaction, secret: str) -> None:
    await sessions.remove(tx, _derive(secret, "session").hex())


async def operator_link(ledger: Ledger, token: str) -> str:
    """A path that signs one browser in as the operator, within ten minutes."""
    async with ledger.transaction() as tx:
        code = await _store(tx, "link", operator_session(token), _LINK_SECONDS)
    return f"/signin/link?code={code}"


async def use_link(tx: Transaction, code: str) -> Session | None:
    session = await _load(tx, "link", code)
    is_first = session and await sessions.remove(tx, _derive(code, "link").hex())
    return session if is_first else None


async def _store(tx: Transaction, purpose: str, session: Session, seconds: float) -> str:
    secret = secrets.token_urlsafe(32)
    sealed = _seal(secret).encrypt(json.dumps(asdict(session)).encode()).decode()
    await sessions.store(tx, _derive(secret, purpose).hex(), sealed, seconds)
    return secret


async def _load(tx: Transaction, purpose: str, secret: str) -> Session | None:
    sealed = await sessions.get(tx, _derive(secret, purpose).hex())
    return Session(**json.loads(_seal(secret).decrypt(sealed))) if sealed else None


def _seal(secret: str) -> Fernet:
    return Fernet(urlsafe_b64encode(_derive(secret, "seal")))


def _derive(secret: str, purpose: str) -> bytes:
    return hmac.digest(_bytes(secret), purpose.encode(), "sha256")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
