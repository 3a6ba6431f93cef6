"""`jobcard doctor`."""

import json
import logging
import shutil
import textwrap
from dataclasses import asdict

import typer

from bot.cli.doctor.checks import examine
from bot.cli.errors import UsageError
from bot.cli.process_log import configure_logging
from bot.domain.findings import Finding
from bot.domain.foreign_text import visible

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": None}


async def doctor(as_json: bool) -> None:
    configure_logging(logging.ERROR)
    findings = await examine()
    failures = [each.name for each in findings if each.status == "failed"]
    if as_json:
        print(json.dumps({"ok": not failures, "checks": list(map(asdict, findings))}, indent=2))
    else:
        _print(findings)
    if failures:
        raise UsageError(f"to mend: {', '.join(failures)}")


def _print(findings: list[Finding]) -> None:
    width = max(len(each.name) for each in findings)
    margin = " " * (width + 11)
    columns = max(shutil.get_terminal_size((10_000, 0)).columns - len(margin), 30)
    for each in findings:
        lines = textwrap.wrap(
            visible(each.detail.replace("\n", "; ")),
            columns,
            break_long_words=False,
            break_on_hyphens=False,
        )
        # A remedy may hold a command to paste, so it stays on one line.
        lines += [f"To mend: {visible(each.remedy)}"] if each.remedy else []
        status = typer.style(f"{each.status:7}", fg=_COLOURS[each.status], bold=True)
        typer.echo(f"{status}  {each.name:{width}}  " + f"\n{margin}".join(lines))
