"""The process's log: JSON lines for a collector, or plain ones for a terminal."""

import json
import logging
import sys
from collections.abc import Iterable, MutableMapping
from typing import Any

import msgspec
import structlog
from structlog.typing import Processor

from bot.cli.settings import LedgerSettings, load
from bot.domain.foreign_text import visible
from bot.domain.secrets import redact

# Removing a shorter one would garble ordinary words, and show what it is by doing so.
_SHORTEST_SECRET = 8
_NUMBER = int | float
_withheld: list[str] = []

Line = MutableMapping[str, Any]


def configure_logging(level: int | None = None, *, is_for_people: bool = False) -> None:
    settings = load(LedgerSettings)
    withhold(settings.secrets)
    level = level or logging.getLevelNamesMapping()[settings.log_level.upper()]
    usual = "text" if is_for_people or sys.stderr.isatty() else "json"
    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        # Plain tracebacks: the rich kind prints local variables, and some are tokens.
        structlog.processors.format_exc_info,
        _make_safe,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    renderer = _renderer(settings.log_format or usual)
    structlog.configure(
        processors=[*processors, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    # The libraries' own complaints, such as aiohttp's, take the same way out.
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[structlog.stdlib.add_logger_name],
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                *processors,
                renderer,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.captureWarnings(True)


def withhold(secrets: Iterable[str]) -> None:
    """From now on, these are removed from every line."""
    known = {*_withheld, *(each for each in secrets if len(each) >= _SHORTEST_SECRET)}
    # Longest first, since one may hold another.
    _withheld[:] = sorted(known, key=len, reverse=True)


def _renderer(log_format: str) -> Processor:
    if log_format == "json":
        return _as_json
    return structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(),
        exception_formatter=structlog.dev.plain_traceback,
        repr_native_str=True,
        sort_keys=False,
    )


def _as_json(_logger: object, _level: str, line: Line) -> str:
    text = msgspec.json.format(msgspec.json.encode(line, enc_hook=str), indent=0).decode()
    # msgspec is the faster, but cannot escape what standard error's encoding may lack.
    return text if text.isascii() else json.dumps(line)


def _make_safe(_logger: object, _level: str, line: Line) -> Line:
    # The first two are filled in afterwards, since they need no cleaning.
    safe: Line = {"timestamp": None, "level": None, "event": ""}
    for name, value in line.items():
        if isinstance(value, _NUMBER):
            safe[name] = value
        elif value not in (None, ""):
            safe[name] = _cleaned(str(value))
    return safe


def _cleaned(text: str) -> str:
    for secret in _withheld:
        text = text.replace(secret, "[secret removed]")
    return visible(redact(text))
