"""Who is calling, and what they may do."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass

import jwt

from lab.github.keys import public_key
from lab.github.messages import ApiError
from lab.github.model import Account, App, Installation, Repository, Role
from lab.github.tokens import Token
from lab.github.world import World

NOT_FOR_INTEGRATIONS = "Resource not accessible by integration"
SUSPENDED = "This installation has been suspended"
UNDECODABLE_JWT = "A JSON web token could not be decoded"
_LONGEST_JWT_SECONDS = 600


def covers(permissions: Mapping[str, str], name: str, *, write: bool = False) -> bool:
    return permissions.get(name) in (("write",) if write else ("read", "write"))


@dataclass(frozen=True)
class Caller:
    """Nobody, a person, an App by its JWT, an App by installation token, or the `ci` App."""

    account: Account | None = None
    app: App | None = None
    token: Token | None = None
    by_jwt: bool = False
    # For a person who signed in to the App, whose token goes no further than its installations.
    through: tuple[Installation, ...] | None = None

    @property
    def login(self) -> str | None:
        return self.account.login if self.account else None

    def reaches(self, repository: Repository) -> bool:
        """Whether an App's token was issued for this repository."""
        if self.token is None:
            return self.app is not None and not self.by_jwt
        narrowed = self.token.repository_ids
        installed = repository.id in self.token.installation.repository_ids
        return installed and (narrowed is None or repository.id in narrowed)

    def sees(self, repository: Repository) -> bool:
        if not self._is_delegated(repository, "metadata", write=False):
            return False
        return self.reaches(repository) or repository.grants(self.account, "read")

    def may(self, repository: Repository, permission: str, *, write: bool, role: Role) -> bool:
        """An App needs the permission; a person needs the role."""
        if self.app and self.reaches(repository):
            held = self.token.permissions if self.token else self.app.permissions
            return covers(held, permission, write=write)
        if not self._is_delegated(repository, permission, write=write):
            return False
        is_person = self.account is not None and self.app is None
        return (is_person or not write) and repository.grants(self.account, role)

    def refusal(self, permissions: tuple[str, ...], *, write: bool, role: Role) -> ApiError:
        if self.account is None:
            return ApiError(401, "Requires authentication")
        if self.app or self.through is not None:
            level = "write" if write else "read"
            accepted = "; ".join(f"{name}={level}" for name in permissions)
            return ApiError(403, NOT_FOR_INTEGRATIONS, {"x-accepted-github-permissions": accepted})
        if role == "triage":
            return ApiError(403, "Must have admin rights to Repository.")
        return ApiError(403, "Must have push access to repository.")

    def _is_delegated(self, repository: Repository, permission: str, *, write: bool) -> bool:
        if self.through is None or not (write or repository.private):
            return True
        return any(
            repository.id in each.repository_ids
            and covers(each.permissions, permission, write=write)
            for each in self.through
        )


def authenticate(world: World, authorization: str | None) -> Caller:
    if not authorization:
        return Caller()
    scheme, _, secret = authorization.partition(" ")
    secret = secret.strip()
    if scheme.lower() == "bearer" and secret.startswith("ey"):
        _check_jwt(world, secret)
        return Caller(world.app.account, world.app, by_jwt=True)
    for candidate in _candidates(scheme.lower(), secret):
        if caller := _holder(world, candidate):
            return caller
    raise ApiError(401, "Bad credentials")


def _candidates(scheme: str, secret: str) -> list[str]:
    if scheme != "basic":
        return [secret] if scheme in ("bearer", "token") else []
    try:
        user, _, password = base64.b64decode(secret).decode().partition(":")
    except ValueError:
        return []
    return [password, user]


def _holder(world: World, secret: str) -> Caller | None:
    if person := world.people.get(secret):
        return Caller(person)
    if person := world.user_tokens.look_up(secret):
        active = (each for each in world.installations.values() if each.suspended_at is None)
        return Caller(person, through=tuple(active))
    if secret == world.ci.slug:
        return Caller(world.ci.account, world.ci)
    token = world.tokens.accept(secret)
    if token is None or token.installation.id not in world.installations:
        return None
    if token.installation.suspended_at is not None:
        raise ApiError(403, SUSPENDED)
    return Caller(world.app.account, world.app, token)


def _check_jwt(world: World, text: str) -> None:
    if not world.app.registered:
        raise ApiError(404, "Integration not found")
    try:
        # Only the signature: the library would judge the times by the wall clock.
        claims = jwt.decode(
            text,
            public_key(world.app.private_key_pem),
            algorithms=["RS256"],
            options={"verify_exp": False, "verify_iat": False, "verify_nbf": False},
        )
    except jwt.InvalidTokenError:
        raise ApiError(401, UNDECODABLE_JWT) from None
    if str(claims.get("iss")) not in (str(world.app.id), world.app.client_id):
        raise ApiError(401, "'Issuer' claim ('iss') must be an Integer")
    issued, expires, now = claims.get("iat"), claims.get("exp"), world.now()
    if not isinstance(issued, int) or issued > now:
        raise ApiError(
            401,
            "'Issued at' claim ('iat') must be an Integer representing the time that the "
            "assertion was issued",
        )
    if not isinstance(expires, int) or expires <= now:
        raise ApiError(
            401,
            "'Expiration time' claim ('exp') must be a numeric value representing the future "
            "time at which the assertion expires",
        )
    if expires > now + _LONGEST_JWT_SECONDS:
        raise ApiError(401, "'Expiration time' claim ('exp') is too far in the future")
