"""Requests to GitHub, as the stand-in counts them, with the real services on a virtual clock."""

from contextlib import asynccontextmanager

from benchmarks.rig import row
from bot.domain.seconds import HOUR
from tests.support.standalone import standalone_world
from tests.support.world import BOT

MOST_REQUESTS = 25
MOST_WRITES = 10
IDLE_REPOSITORIES = 1_000
# The least that GitHub grants an installation.
HOURLY_QUOTA = 5_000
MOST_IDLE_SHARE = 0.05
NOT_MODIFIED = 304


@asynccontextmanager
async def started_world(rig):
    async with standalone_world(rig.new_path(), record_limit=10**5) as world:
        yield await world.start()


def ours(github):
    return [each for each in github.exchanges if each.actor == BOT]


def counted(exchanges):
    """Toward the installation's quota. Under /app/, the App asks in its own name."""
    return sum(each.status != NOT_MODIFIED and "/app/" not in each.path for each in exchanges)


def is_write(exchange):
    if exchange.path.endswith("/graphql"):
        return exchange.request_body["query"].lstrip().startswith("mutation")
    return exchange.method != "GET" and not exchange.path.endswith("/access_tokens")


async def label_to_ready(world):
    world.github.exchanges.clear()
    await world.maintainer.open_issue("The answer should be 42", "", ["jobcard"])
    await world.settle()
    (pull,) = await world.maintainer.pull_requests()
    await world.ci.report_check(pull["head"]["sha"])
    await world.settle()
    assert not (await world.maintainer.pull_request(pull["number"]))["draft"]
    return ours(world.github)


async def idle_hour(world):
    """The hour after the first sweep, which reads every repository."""
    github, process = world.github, world.process
    for number in range(1, IDLE_REPOSITORIES):
        github.add_memory_repository(f"demo/idle-{number}", {"README.md": ""})
    await process.run_for(github, world.clock, world.settings.sweep_seconds)
    github.exchanges.clear()
    await process.run_for(github, world.clock, HOUR)
    return ours(github)


async def measure_pull_request(rig):
    async with started_world(rig) as world:
        sent = await label_to_ready(world)
    writes, used = sum(map(is_write, sent)), counted(sent)
    figures = f"{len(sent)}, of which {used} use quota", MOST_REQUESTS, len(sent) / MOST_REQUESTS
    yield row("Requests, label to ready", *figures, most=1)
    yield row("Writes among them", writes, MOST_WRITES, writes / MOST_WRITES, most=1)


async def measure_idle(rig):
    async with started_world(rig) as world:
        sent = await idle_hour(world)
    used = counted(sent)
    figures = f"{used}, of {len(sent):,} sent", f"a quota of {HOURLY_QUOTA:,}", used / HOURLY_QUOTA
    name = f"Requests that use quota in an hour, {IDLE_REPOSITORIES:,} idle repositories"
    yield row(name, *figures, most=MOST_IDLE_SHARE)
