"""Runs scripts under a Containment, in a bare sandbox with one writable directory."""

from adapters.sandbox import userland
from adapters.sandbox.bubblewrap import Launch, make_writable_directory
from adapters.sandbox.jobs import Containment, ServedJob
from bot.domain.runs import RunLimits

MIB = 1024**2


class Box:
    def __init__(self, directory, **operators_settings):
        self.files = make_writable_directory(directory / "files")
        self._home = make_writable_directory(directory / "home")
        self._containment = Containment(**operators_settings)

    async def run(self, script, *, hosts=(), services=None, last_active=float, **limits):
        argv = ["sh", "-c", script]
        writable = {userland.CHECKOUT: self.files, userland.HOME: self._home}
        launch = Launch(argv, userland.environment([]), {}, writable, merge_output=True)
        job = ServedJob(
            argv,
            RunLimits(**{"seconds": 30, **limits}),
            hosts=hosts,
            services=services or {},
            last_active=last_active,
        )
        return await self._containment.run(launch, job)


def python(source):
    return f"python3 -IS - <<'END'\n{source}\nEND\n"
