"""Checks the settings, the App, the clocks and the ledger, and then the workshop."""

import time

from adapters.github import diagnosis
from adapters.github.transport import HttpTransport
from bot.cli import stored
from bot.cli.app_manifest import read_manifest
from bot.cli.attestations import signing_key
from bot.cli.doctor.workshop import examine_workshop
from bot.cli.errors import UsageError
from bot.cli.settings import ServerSettings, Settings, load
from bot.cli.storage import data_dir, open_ledger
from bot.domain.findings import Finding, failed, ok, skipped, warning
from bot.ledger.schema import NewerLedgerError, standing

_MAX_SKEW_SECONDS = 60
_STANDINGS = {
    "current": ok("migrations", "The ledger has this release's format."),
    "empty": ok("migrations", "The ledger is new. `jobcard serve` creates its tables."),
    "older": warning(
        "migrations",
        "The ledger has an older format. `jobcard serve` migrates it as it starts.",
        "Back it up with the release that wrote it, then run `jobcard migrate`.",
    ),
}


async def examine() -> list[Finding]:
    try:
        settings = load(ServerSettings)
        folder = data_dir(settings)
    except UsageError as error:
        return [failed("settings", str(error), "Correct that, and run `jobcard doctor` again.")]
    app, github_skew = await _examine_app(settings)
    ledger, ledger_skew = await _examine_ledger(settings)
    findings = [*app, clock(github_skew, ledger_skew), *ledger]
    try:
        return findings + await examine_workshop(settings)
    except OSError as error:
        remedy = f"Run Jobcard as a user who may write to {folder}, or set JOBCARD_DATA_DIR."
        return [*findings, failed("sandbox", f"Its files cannot be made: {error}.", remedy)]


async def _examine_app(server: ServerSettings) -> tuple[list[Finding], float | None]:
    try:
        settings = load(Settings)
        key = settings.app_key()
    except UsageError as error:
        is_new = not stored.names_an_app(server.data_dir)
        detail = f"No App is set up in {server.data_dir}." if is_new else str(error)
        remedy = (
            "Run `jobcard serve`, and follow the link that it prints."
            if is_new
            else "The App's settings on GitHub show its id, and make a new key or secret."
        )
        others = skipped(*diagnosis.CHECKS[1:], needs="working credentials")
        return [failed("credentials", detail, remedy), *others], None
    transport = HttpTransport()
    try:
        app = diagnosis.Diagnosis(settings.github_api_url, settings.app_id, key, transport)
        findings = await app.examine(read_manifest())
    finally:
        await transport.close()
    try:
        signing_key(settings.attestation_key_file, key)
    except UsageError as error:
        remedy = "Mend JOBCARD_ATTESTATION_KEY_FILE, or unset it to derive a key from the App's."
        findings.append(failed("attestations", _sentence(str(error)), remedy))
    return findings, app.skew_seconds


async def _examine_ledger(settings: ServerSettings) -> tuple[list[Finding], float | None]:
    try:
        async with open_ledger(settings, migrates=False) as ledger:
            # One that could write, as the services' do.
            async with ledger.transaction() as tx:
                skew = tx.now - time.time()
                kind = "PostgreSQL" if tx.is_postgresql else "SQLite"
            try:
                migrations = _STANDINGS[await standing(ledger)]
            except NewerLedgerError as error:
                problem, _, remedy = str(error).partition("; ")
                migrations = failed("migrations", _sentence(problem), _sentence(remedy))
    except UsageError as error:
        remedy = (
            "Check DATABASE_URL, and that the server is running and has that user and database."
            if settings.database_url
            else f"Check that this user may write to {settings.data_dir}, and that its disk has "
            "room. If ledger.db is damaged, restore a backup."
        )
        others = skipped("migrations", needs="the database")
        return [failed("database", _sentence(str(error)), remedy), *others], None
    return [ok("database", f"{kind} answers."), migrations], skew


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def clock(github_skew: float | None, ledger_skew: float | None) -> Finding:
    """Each skew is that clock's time less this machine's."""
    if github_skew is None:
        return skipped("clock", needs="an answer from GitHub")[0]
    skews = {"This machine": -github_skew, "The database": (ledger_skew or 0) - github_skew}
    for whose, skew in skews.items():
        if abs(skew) > _MAX_SKEW_SECONDS:
            side = "ahead of" if skew > 0 else "behind"
            detail = f"{whose}'s clock is {abs(skew):.0f} s {side} GitHub's."
            return failed("clock", detail, "Synchronise it: timedatectl set-ntp true")
    return ok("clock", f"Within {max(map(abs, skews.values())) + 1:.0f} s of GitHub's.")
