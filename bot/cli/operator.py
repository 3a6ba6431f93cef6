"""The token that signs the operator in to the dashboard, the API and the metrics."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from bot.cli.errors import UsageError
from bot.cli.settings import ServerSettings
from bot.cli.storage import data_dir

_FILE = "operator-token"
_LEAST_CHARACTERS = 20


def operator_token(settings: ServerSettings) -> str:
    """The one that is set, or else the data folder's, which is made on first use."""
    if settings.operator_token:
        return settings.operator_token.get_secret_value().strip()
    path = data_dir(settings) / _FILE
    try:
        if not path.exists():
            _create(path)
        token = path.read_text().strip()
    except (OSError, UnicodeError) as error:
        raise UsageError(f"the operator token cannot be kept in {path}: {error}") from error
    if len(token) < _LEAST_CHARACTERS:
        raise UsageError(
            f"{path} holds fewer than {_LEAST_CHARACTERS} characters; delete it to get a new token"
        )
    return token


def how_to_sign_in(settings: ServerSettings, url: str) -> str:
    """Says where the token is, and never what it is."""
    place = "JOBCARD_OPERATOR_TOKEN" if settings.operator_token else data_dir(settings) / _FILE
    return f"The dashboard is at {url}/ and the operator token for it is in {place}"


def _create(path: Path) -> None:
    # Linked into place whole, so that processes which start together agree on one token.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        path.hardlink_to(draft.name)
