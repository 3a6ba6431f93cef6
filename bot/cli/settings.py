"""The operator's settings, from the environment and from what set-up stored."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import unquote, urlsplit

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from adapters.attestations.keys import read_private
from bot.cli import stored
from bot.cli.errors import UsageError
from bot.cli.files import read_small
from bot.domain.admission import Limits
from bot.domain.budget import MICRO, Cap, Caps
from bot.domain.quota import WriteLimits

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Wait = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Dollars = Annotated[float, Field(gt=0, le=1e9)]
Count = Annotated[int, Field(ge=1, le=10**15)]

MIB = 1024 * 1024
LEAST_TOKEN_CHARACTERS = 20

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_URL_PASSWORD = re.compile(r"[\w+]+://[^:/@]*:(.+)@")


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "jobcard"


def listed(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def expand_home(typed: str | Path) -> Path:
    """As a shell does it, which a form, a unit's file or a container's settings do not."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111 (pathlib's raises for an unknown user)


def _check_api_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it must be an address such as https://HOST/api/v3")
    if parts.hostname == "github.com":
        raise ValueError("the API of github.com is at https://api.github.com")
    return url.strip()


def _check_public_url(url: str) -> str:
    parts = urlsplit(url := url.strip().rstrip("/"))
    is_origin = parts.hostname and not (parts.path or parts.query or parts.fragment)
    if url and not (parts.scheme in ("http", "https") and is_origin):
        raise ValueError("it must be an address with no path, such as https://HOST")
    return url


def _check_secret(secret: SecretStr) -> SecretStr:
    if not secret.get_secret_value().strip():
        raise ValueError("it is blank")
    return secret


TypedPath = Annotated[Path, AfterValidator(expand_home)]


class LedgerSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="JOBCARD_", env_ignore_empty=True, validate_by_name=True
    )

    data_dir: TypedPath = Field(default_factory=_default_data_dir)
    database_url: SecretStr | None = Field(default=None, validation_alias="DATABASE_URL")
    log_format: Literal["json", "text"] | None = None
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = "info"

    @property
    def secrets(self) -> list[str]:
        """What must never be logged."""
        held = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        in_urls = [match[1] for each in held if (match := _URL_PASSWORD.match(each))]
        return [*held, *in_urls, *map(unquote, in_urls)]


class AgentSettings(LedgerSettings):
    agent: str | None = None
    agent_command: str | None = None
    agent_program: TypedPath | None = None
    model: str | None = None
    model_url: str | None = None
    model_key: SecretStr | None = None
    escalation_agent: str | None = None
    escalation_agent_command: str | None = None
    escalation_agent_program: TypedPath | None = None
    escalation_model: str | None = None
    escalation_model_url: str | None = None
    escalation_model_key: SecretStr | None = None
    escalate_after: Count = 1
    max_attempts: Count = 5

    fleet_attempts: Count | None = None
    installation_attempts: Count | None = None
    repository_attempts: Count | None = None
    recovery_attempts: int = Field(default=Limits.recovery, ge=0)
    retries_per_minute: Count = Limits.retries_per_minute
    queue_size: Count = Limits.queue
    repository_queue_size: Count = Limits.repository_queue

    model_prices: str = ""
    work_usd: Dollars = 20
    day_usd: Dollars = 50
    month_usd: Dollars = 500
    work_tokens: Count | None = None
    day_tokens: Count | None = None
    month_tokens: Count | None = None

    # Separated by colons, like PATH.
    toolchains: str = ""
    # Separated by commas.
    private_hosts: str = ""
    cgroup: TypedPath | None = None
    agent_seconds: Seconds = 1800
    verify_seconds: Seconds = 1800
    silent_seconds: Seconds = 900
    memory_mb: Count = 4_096
    processes: Count = 1_024
    disk_mb: Count = 10_240
    cache_mb: Count = 51_200
    transcripts_mb: Count = 1_024

    @property
    def toolchain_paths(self) -> list[Path]:
        return [expand_home(each) for each in self.toolchains.split(":") if each]

    @property
    def limits(self) -> Limits:
        return Limits(
            fleet=self.fleet_attempts,
            installation=self.installation_attempts,
            repository=self.repository_attempts,
            recovery=self.recovery_attempts,
            retries_per_minute=self.retries_per_minute,
            queue=self.queue_size,
            repository_queue=self.repository_queue_size,
        )

    @property
    def caps(self) -> Caps:
        # A model with no price adds nothing to the dollars, so tokens must bound every account.
        day_tokens = self.day_tokens or (self.work_tokens and self.work_tokens * 10)
        month_tokens = self.month_tokens or (day_tokens and day_tokens * 10)
        return Caps(
            work=Cap(round(self.work_usd * MICRO), self.work_tokens),
            day=Cap(round(self.day_usd * MICRO), day_tokens),
            month=Cap(round(self.month_usd * MICRO), month_tokens),
        )


class ServerSettings(AgentSettings):
    """All that is known before an App is registered."""

    github_api_url: Annotated[str, AfterValidator(_check_api_url)] = "https://api.github.com"
    client_id: str | None = None
    client_secret: SecretStr | None = None
    operator_token: Annotated[SecretStr, Field(min_length=LEAST_TOKEN_CHARACTERS)] | None = None
    public_url: Annotated[str, AfterValidator(_check_public_url)] | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535, validation_alias="PORT")
    workers: int = Field(default=2, ge=1, le=256)
    lease_seconds: Seconds = 60
    sweep_seconds: Seconds = 60
    lag_seconds: Wait = 20
    checks_grace_seconds: Wait = 15
    checks_start_seconds: Wait = 600
    retention_days: Count = 90
    writes_per_minute: Count | None = None
    writes_per_hour: Count | None = None
    # Separated by commas.
    context_repositories: str = ""

    @property
    def write_limits(self) -> WriteLimits | None:
        """Enterprise Server has no rate limits until its administrator sets some."""
        is_cloud = self.github_host == "github.com" or self.github_host.endswith(".ghe.com")
        if not (is_cloud or self.writes_per_minute or self.writes_per_hour):
            return None
        return WriteLimits(
            self.writes_per_minute or WriteLimits.per_minute,
            self.writes_per_hour or WriteLimits.per_hour,
        )

    @property
    def github_host(self) -> str:
        """Part of every work id. It leaves out the port, and any difference in spelling."""
        name = (urlsplit(self.github_api_url).hostname or "").removeprefix("api.")
        return "localhost" if name in _LOOPBACK else name


class Settings(ServerSettings):
    app_id: Annotated[str, AfterValidator(str.strip)]
    private_key: SecretStr | None = None
    private_key_file: TypedPath | None = None
    webhook_secret: Annotated[SecretStr, AfterValidator(_check_secret)]
    next_webhook_secret: Annotated[SecretStr, AfterValidator(_check_secret)] | None = None
    # Without it, the key that signs attestations is derived from the App's.
    attestation_key_file: TypedPath | None = None

    @field_validator("private_key_file")
    @classmethod
    def _has_one_key(cls, file: Path | None, info: ValidationInfo) -> Path | None:
        if (info.data.get("private_key") is None) == (file is None):
            raise ValueError("set either this or JOBCARD_PRIVATE_KEY")
        return file

    def app_key(self) -> RSAPrivateKey:
        name = "JOBCARD_PRIVATE_KEY" if self.private_key else "JOBCARD_PRIVATE_KEY_FILE"
        if self.private_key:
            # Hosts whose variables hold one line have people write its line ends as \n.
            pem = self.private_key.get_secret_value().replace("\\n", "\n").encode()
        else:
            assert self.private_key_file
            pem = read_small(self.private_key_file, name)
        if isinstance(key := read_private(pem), RSAPrivateKey):
            return key
        raise UsageError(f"{name} is not the App's key: an unencrypted RSA key in PEM form")


Loaded = TypeVar("Loaded", bound=LedgerSettings)


def load(kind: type[Loaded]) -> Loaded:
    try:
        directory = LedgerSettings().data_dir
        kept: dict[str, Any] = stored.beneath_environment(directory, kind.model_fields)
        return kind(**kept)
    except ValidationError as error:
        lines = []
        for each in error.errors(include_input=False):
            name = "".join(map(str, each["loc"]))
            name = name if name.isupper() or not name else f"JOBCARD_{name.upper()}"
            problem = each["msg"].removeprefix("Value error, ")
            problem = " is not set" if each["type"] == "missing" else f": {problem}"
            lines.append(f"{name}{problem}".removeprefix(": "))
        raise UsageError("\n".join(lines)) from None
