"""The command line. Each command imports what it needs, so that the others start quickly."""

from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from bot.cli.errors import UsageError
from bot.cli.roles import Role

app = typer.Typer(
    help="Turns a labelled GitHub issue into one verified pull request.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
config_app = typer.Typer(help="Work with .github/jobcard.yml.", no_args_is_help=True)
app.add_typer(config_app, name="config")
attestation_app = typer.Typer(help="Work with signed attestations.", no_args_is_help=True)
app.add_typer(attestation_app, name="attestation")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
IssueName = Annotated[str, typer.Argument(metavar="OWNER/REPO#N")]
Kind = Annotated[
    str | None,
    typer.Option(help="fix, triage, review or backport:BRANCH. Default: the fix, or the only one."),
]
Scope = Annotated[
    str | None, typer.Argument(metavar="[OWNER/REPO]", help="Default: the whole App.")
]


def _fail(message: str) -> NoReturn:
    typer.echo("\n".join(f"jobcard: {line}" for line in message.splitlines()), err=True)
    raise typer.Exit(1)


def _run(command: Coroutine[Any, Any, None]) -> None:
    import asyncio

    try:
        asyncio.run(command)
    except UsageError as error:
        _fail(str(error))


@app.command()
def demo(
    as_json: AsJson = False,
    repo: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Use a copy of this git repository."),
    ] = None,
    task: Annotated[str | None, typer.Option(help="What the configured agent is to do.")] = None,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Then open the dashboard, until Ctrl-C.")
    ] = False,
) -> None:
    """Run the whole job on a local stand-in for GitHub, with no account or key."""
    if (repo is None) != (not task or not task.strip()):
        _fail("--repo and --task go together")
    from lab.demo.run import run_demo

    _run(run_demo(repo, task, as_json, dashboard))


@app.command()
def serve(role: Annotated[Role, typer.Option(help="What this process does.")] = Role.ALL) -> None:
    """Run the App."""
    from bot.cli import serve

    _run(serve.serve(role))


@app.command()
def sim(
    repo: Annotated[
        Path, typer.Option(exists=True, file_okay=False, help="Served, as a copy, as demo/project.")
    ],
    env_file: Annotated[
        Path, typer.Option(dir_okay=False, help="Gets the App's settings once it is listening.")
    ],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 0,
    webhook_url: Annotated[str | None, typer.Option(help="Without it, none are sent.")] = None,
    no_app: Annotated[
        bool, typer.Option("--no-app", help="Start with no App, to try the set-up page.")
    ] = False,
) -> None:
    """Run the stand-in for GitHub on loopback."""
    from lab.sim import run_sim

    _run(run_sim(repo, port, webhook_url, env_file, no_app))


@app.command()
def status(
    as_json: AsJson = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Also work that ended long ago.")
    ] = False,
) -> None:
    """List the work in the ledger."""
    from bot.cli import status

    _run(status.status(as_json, everything))


@app.command()
def audit(issue: IssueName, kind: Kind = None, as_json: AsJson = False) -> None:
    """Show, from the ledger alone, what happened on an issue and what cannot be known."""
    from bot.cli import audit

    _run(audit.audit(issue, kind, as_json))


@app.command()
def drill(
    as_json: AsJson = False,
    full: Annotated[bool, typer.Option("--full", help="Run the longer set of trials.")] = False,
    postgres: Annotated[
        bool, typer.Option("--postgres", help="Run on a private PostgreSQL cluster.")
    ] = False,
) -> None:
    """Kill real processes at named points, and count what is duplicated or lost."""
    from lab.drill.run import run_drill

    _run(run_drill(as_json, full, postgres))


@app.command()
def diff(issue: IssueName, kind: Kind = None, as_json: AsJson = False) -> None:
    """Print the latest change made for an issue."""
    from bot.cli import records

    _run(records.diff(issue, kind, as_json))


@app.command()
def logs(
    issue: IssueName,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on until nothing is queued or running.")
    ] = False,
    kind: Kind = None,
    as_json: AsJson = False,
) -> None:
    """Print what the agent printed on an issue."""
    from bot.cli import transcripts

    _run(transcripts.logs(issue, kind, follow, as_json))


def _order(command: str, issue: str, kind: str | None, as_json: bool, sha: str = "") -> None:
    from bot.cli import orders

    _run(orders.give(command, issue, kind, sha, as_json))


@app.command()
def retry(issue: IssueName, kind: Kind = None, as_json: AsJson = False) -> None:
    """Try again, like /jobcard retry."""
    _order("retry", issue, kind, as_json)


@app.command()
def stop(issue: IssueName, kind: Kind = None, as_json: AsJson = False) -> None:
    """Cancel the work, like /jobcard stop."""
    _order("stop", issue, kind, as_json)


@app.command()
def approve(issue: IssueName, sha: str, kind: Kind = None, as_json: AsJson = False) -> None:
    """Let a commit be pushed, like /jobcard approve."""
    _order("approve", issue, kind, as_json, sha)


@app.command()
def resolve(issue: IssueName, kind: Kind = None, as_json: AsJson = False) -> None:
    """Settle a doubt that a card names, like /jobcard resolve."""
    _order("resolve", issue, kind, as_json)


@app.command()
def pause(repository: Scope = None, as_json: AsJson = False) -> None:
    """Start no more attempts. Work is still accepted."""
    from bot.cli import pausing

    _run(pausing.switch(repository, as_json, is_pause=True))


@app.command()
def resume(repository: Scope = None, as_json: AsJson = False) -> None:
    """Lift a pause."""
    from bot.cli import pausing

    _run(pausing.switch(repository, as_json, is_pause=False))


@app.command()
def migrate(as_json: AsJson = False) -> None:
    """Create the ledger, or bring it to this release's format."""
    from bot.cli import records

    _run(records.migrate(as_json))


@app.command()
def backup(file: Path, as_json: AsJson = False) -> None:
    """Copy the ledger to a new file, while the App runs."""
    from bot.cli import backups

    _run(backups.backup(file, as_json))


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], as_json: AsJson = False
) -> None:
    """Fill an empty ledger, on either database, from a backup."""
    from bot.cli import backups

    _run(backups.restore(file, as_json))


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the App, ledger, sandbox, agent and model, and say what to mend."""
    from bot.cli.doctor import command

    _run(command.doctor(as_json))


@app.command()
def init(
    directory: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="Anywhere in the repository.")
    ] = Path(),
    only_print: Annotated[bool, typer.Option("--print", help="Print it; write nothing.")] = False,
) -> None:
    """Propose .github/jobcard.yml for the repository at hand."""
    from bot.cli.init import command

    _run(command.init(directory, only_print))


@config_app.command("check")
def check_config(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], as_json: AsJson = False
) -> None:
    """Say what is wrong with a configuration file."""
    from bot.cli import config

    _run(config.check(file, as_json))


@config_app.command("schema")
def print_schema() -> None:
    """Print the configuration's JSON Schema, for editors."""
    from bot.domain.config_schema import schema_text

    typer.echo(schema_text())


@attestation_app.command("key")
def attestation_key(as_json: AsJson = False) -> None:
    """Print the public key that verifies this App's attestations."""
    from bot.cli import attestations

    _run(attestations.key(as_json))


@attestation_app.command("show")
def show_attestation(
    issue: IssueName,
    kind: Kind = None,
    commit: Annotated[str | None, typer.Option(help="Default: the latest accepted.")] = None,
) -> None:
    """Print the attestation of a commit made for an issue, as JSON."""
    from bot.cli import attestations

    _run(attestations.show(issue, kind, commit))


@attestation_app.command("verify")
def verify_attestation(
    file: Path,
    key: Annotated[list[Path], typer.Option(help="A public key's file. May be repeated.")],
    commit: Annotated[str | None, typer.Option(help="The commit that it must be about.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check an attestation offline, with no settings."""
    from bot.cli import attestations

    _run(attestations.verify(file, key, commit, as_json))
