"""Installation tokens."""

import base64
import random
from dataclasses import dataclass

from lab.github.faults import Faults
from lab.github.model import App, Installation

_LIFE_SECONDS = 3600


@dataclass(eq=False)
class Token:
    text: str
    installation: Installation
    permissions: dict[str, str]
    repository_ids: set[int] | None
    expires_at: int
    generation: int
    rejections_left: int


class Tokens:
    def __init__(self, app: App, faults: Faults, randomness: random.Random) -> None:
        self._app = app
        self._faults = faults
        self._random = randomness
        self._minted: dict[str, Token] = {}

    def mint(
        self,
        installation: Installation,
        permissions: dict[str, str],
        repository_ids: set[int] | None,
    ) -> Token:
        # The long format, shaped like a JWT: about 520 characters, with dots and dashes.
        parts = (base64.urlsafe_b64encode(self._random.randbytes(size)) for size in (27, 288, 66))
        token = Token(
            f"ghs_{self._app.id}_{b'.'.join(parts).decode()}",
            installation,
            permissions,
            repository_ids,
            int(self._faults.now()) + _LIFE_SECONDS,
            self._faults.tokens_expired_count,
            self._faults.fresh_token_rejections(),
        )
        self._minted = {text: each for text, each in self._minted.items() if self._is_live(each)}
        self._minted[token.text] = token
        return token

    def accept(self, text: str) -> Token | None:
        token = self._minted.get(text)
        if token and token.rejections_left:
            token.rejections_left -= 1
            return None
        return token if token and self._is_live(token) else None

    def revoke(self, token: Token) -> None:
        self._minted.pop(token.text, None)

    def _is_live(self, token: Token) -> bool:
        current = token.generation == self._faults.tokens_expired_count
        return current and self._faults.now() < token.expires_at
