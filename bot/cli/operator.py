"""The token that signs the operator in to the dashboard, the API and the metrics."""

import secrets
from contextlib import suppress

from bot.cli.errors import UsageError
from bot.cli.files import write_privately
from bot.cli.settings import LEAST_TOKEN_CHARACTERS, ServerSettings
from bot.cli.storage import data_dir

_FILE = "operator-token"


def operator_token(settings: ServerSettings) -> str:
    """The one that is set, or else the data folder's, which is made on first use."""
    if settings.operator_token:
        return settings.operator_token.get_secret_value().strip()
    path = data_dir(settings) / _FILE
    try:
        if not path.exists():
            # Of processes that start together, the first one's token holds.
            with suppress(FileExistsError):
                write_privately(path, f"{secrets.token_urlsafe(32)}\n", replaces=False)
        token = path.read_text().strip()
    except (OSError, UnicodeError) as error:
        raise UsageError(f"the operator token cannot be kept in {path}: {error}") from error
    if len(token) < LEAST_TOKEN_CHARACTERS:
        raise UsageError(
            f"{path} holds fewer than {LEAST_TOKEN_CHARACTERS} characters; "
            "delete it to get a new token"
        )
    return token


def how_to_sign_in(settings: ServerSettings, url: str) -> str:
    """Says where the token is, and never what it is."""
    place = "JOBCARD_OPERATOR_TOKEN" if settings.operator_token else data_dir(settings) / _FILE
    return f"The dashboard is at {url}/ and the operator token for it is in {place}"
