"""Takes the model's key out of a stream without holding the stream up."""

REPLACEMENT = "[model key]"
# A shorter key is a local server's placeholder, and may well be a word in the model's reply.
MIN_SECRET_LENGTH = 8


def redact(text: str, secret: str) -> str:
    return text.replace(secret, REPLACEMENT) if len(secret) >= MIN_SECRET_LENGTH else text


def without_unfinished(text: str, secret: str) -> str:
    """Leaves out an ending that could begin the secret."""
    beginnings = (secret[:length] for length in range(len(secret) - 1, 0, -1))
    return text.removesuffix(next(filter(text.endswith, beginnings), ""))


class Redactor:
    """The secret is ASCII, so Latin-1 finds it and leaves every other byte as it was."""

    def __init__(self, secret: str) -> None:
        self._secret = secret
        self._held = ""

    def feed(self, chunk: bytes) -> bytes:
        """All that is safe to pass on. Only an ending that could begin the secret waits."""
        text = redact(self._held + chunk.decode("latin-1"), self._secret)
        cut = len(without_unfinished(text, self._secret))
        self._held = text[cut:]
        return text[:cut].encode("latin-1")

    def finish(self) -> bytes:
        return self._held.encode("latin-1")
