"""An upper bound on a prompt's tokens, known before the prompt is sent.

No token is shorter than a byte, but most are four. So the part of a prompt that the provider has
counted before is taken at that count, and only the rest at its bytes.
"""

import hashlib
import json
import unicodedata
from collections import Counter, deque
from dataclasses import dataclass
from itertools import accumulate

from adapters.gateway.dialects.base import Piece, Prompt

# For what providers add to a prompt, such as how to call tools.
OVERHEAD_TOKENS = 2_048
# Enough for an agent that runs several conversations side by side.
REMEMBERED_PROMPTS = 32


@dataclass(frozen=True)
class Outline:
    """A prompt as digests and sizes."""

    settings: bytes
    # Counts each (digest, size).
    preamble: Counter[tuple[bytes, int]]
    # For each length of the conversation: a digest of it so far, and the size of the rest.
    rest_after: dict[bytes, int]
    conversation: bytes

    @property
    def size(self) -> int:
        return _total(self.preamble) + self.rest_after[self.settings]


@dataclass(frozen=True)
class Counted:
    preamble: Counter[tuple[bytes, int]]
    conversation: bytes
    tokens: int


@dataclass(frozen=True)
class Bound:
    tokens: int
    # The part that no provider has counted.
    guessed_tokens: int


def outline(prompt: Prompt) -> Outline:
    settings, _ = _measure(Piece([prompt.model, prompt.settings]))
    pieces = [_measure(piece) for piece in prompt.conversation]
    digests = list(accumulate((digest for digest, _ in pieces), _chain, initial=settings))
    sizes = list(accumulate((size for _, size in pieces), initial=0))
    rest_after = {digest: sizes[-1] - size for digest, size in zip(digests, sizes, strict=True)}
    return Outline(settings, Counter(map(_measure, prompt.preamble)), rest_after, digests[-1])


class Bounds:
    def __init__(self) -> None:
        self._counted: deque[Counted] = deque(maxlen=REMEMBERED_PROMPTS)

    def remember(self, prompt: Outline, tokens: int) -> None:
        """`tokens` includes the reply's, since hidden reasoning comes back in the next prompt."""
        self._counted.append(Counted(prompt.preamble, prompt.conversation, tokens))

    def of(self, prompt: Outline) -> Bound:
        known, guessed = 0, prompt.size
        for earlier in self._counted:
            if (rest := prompt.rest_after.get(earlier.conversation)) is not None:
                added = rest + _total(prompt.preamble - earlier.preamble)
                if earlier.tokens + added < known + guessed:
                    known, guessed = earlier.tokens, added
        return Bound(known + guessed + OVERHEAD_TOKENS, guessed)


def _measure(piece: Piece) -> tuple[bytes, int]:
    # With spaces, as a provider may write it out for the model.
    text = json.dumps(piece.content, ensure_ascii=False, sort_keys=True)
    data = text.encode(errors="surrogatepass")
    # Some tokenisers normalise first, which can lengthen a character elevenfold.
    normalised = unicodedata.normalize("NFKC", text).encode(errors="surrogatepass")
    return hashlib.sha256(data).digest(), max(len(data), len(normalised)) + piece.extra_tokens


def _chain(earlier: bytes, later: bytes) -> bytes:
    return hashlib.sha256(earlier + later).digest()


def _total(pieces: Counter[tuple[bytes, int]]) -> int:
    return sum(size * times for (_, size), times in pieces.items())
