"""`jobcard sim`."""

import secrets
import tempfile
from pathlib import Path

from bot.cli.errors import UsageError
from bot.cli.files import write_privately
from bot.cli.process import stop_signal
from lab.github import StandIn
from lab.install import REPOSITORY, app_settings, install


async def run_sim(
    source: Path, port: int, webhook_url: str | None, env_file: Path, no_app: bool = False
) -> None:
    stop = stop_signal()
    with tempfile.TemporaryDirectory(prefix="jobcard-sim-") as directory:
        # A new seed gives new delivery ids, which a ledger from an earlier run has not seen.
        github = StandIn(Path(directory), seed=secrets.randbits(64), registered=not no_app)
        github.webhook_url = webhook_url
        await install(github, source)
        try:
            async with github.listening(port):
                settings = {"JOBCARD_GITHUB_API_URL": github.api_url}
                if not no_app:
                    settings = app_settings(github, env_file.with_name(f"{env_file.name}.pem"))
                write_privately(env_file, "".join(f"{k}={v}\n" for k, v in settings.items()))
                print(
                    f"{REPOSITORY} is at {github.api_url}, and the settings in {env_file}.\n"
                    "Act with the bearer token maintainer, triager, outsider or ci.",
                    flush=True,
                )
                await stop.wait()
        except OSError as error:
            raise UsageError(str(error)) from error
