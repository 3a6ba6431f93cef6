import json
import logging

import pytest
import structlog

from bot.cli import process_log

PASSWORD = "correct/horse"
TOKEN = "ghs_" + "a" * 36


@pytest.fixture
def configure(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://jobcard:correct%2Fhorse@db/jobcard")
    monkeypatch.setattr(process_log, "_withheld", [])
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    yield process_log.configure_logging
    structlog.reset_defaults()
    logging.captureWarnings(False)


def complain():
    try:
        raise ValueError(f"refused {PASSWORD}")
    except ValueError:
        structlog.get_logger().exception("failed", sent={"token": TOKEN}, said="\x1b[2J\nforged")
        logging.getLogger("aiohttp.server").exception("a library saw %s", TOKEN)


def test_each_line_is_json_and_holds_no_secret(configure, capsys):
    configure()
    complain()

    printed = capsys.readouterr().err
    ours, theirs = map(json.loads, printed.splitlines())
    assert ours["exception"].endswith("ValueError: refused [secret removed]")
    assert theirs["event"] == "a library saw [GitHub token removed]"
    assert not any(secret in printed for secret in (PASSWORD, TOKEN))


def test_a_line_is_json_in_any_encoding_and_opens_with_its_time_and_level(configure, capsys):
    configure()
    structlog.get_logger().warning("read", title="Été 🌞", issue=0, detail="", epoch=None)

    line = json.loads(capsys.readouterr().err.encode("ascii"))
    assert list(line) == ["timestamp", "level", "event", "title", "issue"]
    assert (line["level"], line["title"]) == ("warning", "Été 🌞")


def test_text_for_a_terminal_holds_no_secret_or_escape(configure, capsys, monkeypatch):
    monkeypatch.setenv("JOBCARD_LOG_FORMAT", "text")
    monkeypatch.setenv("JOBCARD_LOG_LEVEL", "WARNING")
    configure()
    structlog.get_logger().info("chatter")
    complain()

    printed = capsys.readouterr().err
    assert "\nValueError: refused [secret removed]" in printed
    assert not any(each in printed for each in (PASSWORD, TOKEN, "\x1b", "\nforged", "chatter"))
