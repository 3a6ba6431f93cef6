"""A real `jobcard serve` on the large repository: label to pull request, then its memory."""

import asyncio
import secrets
import statistics
import time
from functools import partial

from adapters.git.runner import UNCONFIGURED
from benchmarks.flood import flood, write_payloads
from benchmarks.rig import in_turns, output_of, proc_value, python, row, server
from benchmarks.workspace import large_origin
from lab.github import StandIn
from lab.install import REPOSITORY, app_settings
from lab.people import Person
from tests.support.processes import free_port

CONFIG = "verify: test -f fix\nchecks: {required: []}\n"
EDIT = "date +%s%N >fix"
SCRIPT = f"""
git clone --quiet "$1" "$2" && cd "$2" && git switch --quiet --create "$3"
{EDIT} && git add fix
git -c user.name=Script -c user.email=script@example.com commit --quiet --message=Fix
git push --quiet origin "$3"
"""
MOST_MB = 200
SOAK_STEPS_PER_ROUND = 3
PATIENCE_SECONDS = 300


async def by_label(github, maintainer):
    """Seconds from the label until the pull request exists."""
    number = await maintainer.open_issue("A task")

    async def opened():
        pulls = await maintainer.pull_requests("open")
        return next((pull for pull in pulls if f"/{number}-" in pull["head"]["ref"]), None)

    began = time.perf_counter()
    await maintainer.label(number, "jobcard")
    pull = await asyncio.wait_for(github.until(opened), PATIENCE_SECONDS)
    took = time.perf_counter() - began
    await maintainer.close_pull_request(pull["number"])
    return took


async def by_script(rig, github, maintainer):
    token, branch = github.installation_token(REPOSITORY), f"script-{secrets.token_hex(4)}"
    url = github.clone_url(REPOSITORY).replace("//", f"//x-access-token:{token}@")
    began = time.perf_counter()
    await output_of("sh", "-ec", SCRIPT, "script", url, rig.new_path(), branch, **UNCONFIGURED)
    pull = await maintainer.open_pull_request(branch, "A task")
    took = time.perf_counter() - began
    await maintainer.close_pull_request(pull["number"])
    return took


def megabytes(process, name):
    return int(proc_value(f"/proc/{process.pid}/status", name).split()[0]) * 1024 / 1e6


async def measure(rig):
    origin, port = large_origin(rig), free_port()
    async with StandIn(rig.new_path()).listening() as github:
        await github.add_repository(REPOSITORY, origin.directory)
        maintainer = Person.at(github, "maintainer")
        await maintainer.commit_file(".github/jobcard.yml", CONFIG)
        settings = {
            **app_settings(github, rig.new_path(".pem")),
            **{"PORT": port, "JOBCARD_DATA_DIR": rig.new_path(), "JOBCARD_AGENT_COMMAND": EDIT},
        }
        async with server(rig, *python("bot.cli"), "serve", **settings) as process:
            github.webhook_url = f"http://127.0.0.1:{port}/webhook"
            label = partial(by_label, github, maintainer)
            cold = await label()
            ways = {"label": label, "script": partial(by_script, rig, github, maintainer)}
            ours, plain = map(statistics.median, (await in_turns(rig.rounds, ways)).values())
            name = f"Label to pull request, {rig.files:,} files"
            yield row(name, f"{ours:.2f} s", f"script {plain:.2f} s", ours / plain, most=0.5)
            yield row("The same, the first time", f"{cold:.2f} s")

            payloads, sizes, count, took = write_payloads(rig, github, [1]), [], 0, 0
            for _ in range(SOAK_STEPS_PER_ROUND * rig.rounds):
                await label()
                run = await flood(process, port, payloads, 1)
                count, took = count + run.count, took + run.seconds
                sizes.append(megabytes(process, "VmRSS"))
            peak, early = megabytes(process, "VmHWM"), sizes[len(sizes) // 3]
    yield row("Deliveries per second, all of `serve`, SQLite", f"{count / took:,.0f}")
    yield row("`serve` memory, peak", f"{peak:.0f} MB", f"{MOST_MB} MB", peak / MOST_MB, most=1)
    yield row(
        f"`serve` memory after {len(sizes)} pull requests and {count:,} deliveries",
        *(f"{sizes[-1]:.0f} MB", f"a third of the way, {early:.0f} MB", sizes[-1] / early),
        most=1.05,
    )
