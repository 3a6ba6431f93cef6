"""A repository on the stand-in with Jobcard installed: real database, git, sandbox and HTTP."""

import asyncio
import subprocess
from dataclasses import replace
from itertools import count

from aiohttp.test_utils import TestServer
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from adapters.git.mirror import Mirrors
from adapters.github.host import GitHub
from bot.cli.settings import Settings
from bot.cli.wiring import make_rules
from bot.cli.workshop import make_workshop, with_provenance
from bot.domain.records import IssueKey
from bot.ledger import events, snapshots, works
from bot.web.app import build_app
from lab.install import REPOSITORY, create_repository
from lab.people import Person, Runner
from lab.stepped import Process, UnrenewedLease

BOT = "jobcard[bot]"
CONFIG = "verify: grep -q 42 answer.txt\nchecks: {required: [test]}\n"
# A red check then gets no repair, and waits for a person.
ONE_ATTEMPT = f"{CONFIG}budget: {{attempts: 1}}\n"
FIXES = "echo 42 > answer.txt; echo Fixed the answer."
GIVES_UP_ON_CONFLICTS = f"grep -q 42 answer.txt || {{ {FIXES}; }}"
# Does whatever its task is now about, each in a file of its own, and answers requests by their ids.
DILIGENT = r"""
asks() { grep -q "^$1" "$JOBCARD_TASK_FILE"; }
if asks '# The base has moved'; then
    echo '42, with theirs' > answer.txt
elif asks '# What reviewers ask for'; then
    echo reviewed >> reviews.txt
    replies=$(sed -n 's/^## \([a-z0-9-]*\), by .*/"\1": "Did \1."/p' "$JOBCARD_TASK_FILE")
    echo "{\"replies\": {$(echo "$replies" | paste -sd,)}}" > "$JOBCARD_REPORT_FILE"
elif asks '# CI'; then
    echo repaired >> repairs.txt
else
    echo 42 > answer.txt; echo Fixed the answer.
fi
"""
WORKFLOW = {".github/workflows/ci.yml": "on: pull_request\n"}


class RecordingAgent:
    """Notes each task, then runs the real agent. A test can act while the agent is at work."""

    def __init__(self, world, agent):
        self.name = agent.name
        self._world = world
        self._agent = agent

    async def work(self, workspace, assignment):
        self._world.tasks.append(assignment.task)
        interlude, self._world.while_agent_works = self._world.while_agent_works, None
        if interlude:
            await interlude()
        return await self._agent.work(workspace, assignment)


class World:
    def __init__(self, root, github, clock, open_ledger, transport):
        self.root, self.github, self.clock = root, github, clock
        self.faults, self.acts = github.faults, github.acts
        self._open_ledger, self._transport = open_ledger, transport
        self.maintainer, self.triager, self.outsider, self.ci = (
            Person.at(github, name) for name in ("maintainer", "triager", "outsider", "ci")
        )
        self.runner = Runner(github)
        self.tasks = []
        self.while_agent_works = None
        self.server = None
        self._names = count(1)

    async def start(self, config=CONFIG, agent=FIXES, files=None, **settings):
        files = {"answer.txt": "41\n", **(files or {})}
        if config is not None:
            files[".github/jobcard.yml"] = config
        source = create_repository(self.root / "source", files)
        self.repository = await self.github.add_repository(REPOSITORY, source)
        self.settings = Settings.model_construct(
            agent_command=agent, github_api_url=self.github.api_url, **settings
        )
        await self.restart(await self._open_ledger())
        await self.settle()
        return self

    async def new_process(self, agent=None):
        """Another `jobcard serve` on the same ledger, with a disk of its own."""
        name = f"process-{next(self._names)}"
        settings = self.settings.model_copy(update={"agent_command": agent} if agent else {})
        key = load_pem_private_key(self.github.app.private_key_pem.encode(), None)
        app_id, clock = str(self.github.app.id), self.clock
        host = GitHub(self.github.api_url, app_id, key, self._transport, clock, clock.sleep)
        mirrors = Mirrors(self.root / name)
        shop = with_provenance(await make_workshop(settings, mirrors), settings, key, host, mirrors)
        shop = replace(shop, agent=RecordingAgent(self, shop.agent))
        lease = UnrenewedLease(settings.lease_seconds)
        return Process(self.ledger, host, shop, make_rules(settings), lease, name)

    async def restart(self, ledger=None, agent=None):
        await self.close()
        self.ledger = ledger or self.ledger
        self.process = await self.new_process(agent)
        self.server = TestServer(build_app(self.ledger, self.github.app.webhook_secret))
        await self.server.start_server()
        self.github.webhook_url = str(self.server.make_url("/webhook"))

    async def lose_the_ledger(self):
        await self.restart(await self._open_ledger())

    async def close(self):
        if self.server:
            await self.server.close()

    async def settle(self, *idle):
        await self.process.settle(self.github, *idle)

    async def wait(self, seconds, *idle):
        await self.process.run_for(self.github, self.clock, seconds, *idle)

    async def file_issue(self, title="The answer is wrong", body="It should be 42.", by=None):
        self.number = await (by or self.maintainer).open_issue(title, body)
        self.clock.now += 1
        return self.number

    async def label_issue(self, *idle, **issue):
        """Someone files an issue, a maintainer labels it, and Jobcard does all that it can."""
        await self.file_issue(**issue)
        await self.maintainer.label(self.number, "jobcard")
        await self.settle(*idle)

    async def say(self, text, by=None, on=None):
        self.clock.now += 1
        comment = await (by or self.maintainer).comment(on or self.number, text)
        await self.settle()
        return comment

    async def report(self, conclusion="success", name="test"):
        await self.ci.report_check((await self.pull_request())["head"]["sha"], name, conclusion)
        await self.settle()

    async def reach_review(self):
        await self.label_issue()
        await self.report()
        assert await self.standing() == ("waiting", "review")
        return await self.pull_request()

    @property
    def key(self):
        return IssueKey(self.repository.id, self.number)

    @property
    def branches(self):
        return sorted(name for name in self.repository.branches if name.startswith("jobcard/"))

    @property
    def head(self):
        (branch,) = self.branches
        return self.repository.tip(branch)

    async def push(self, path, content, message=""):
        """A maintainer commits to Jobcard's branch."""
        (branch,) = self.branches
        return await self.maintainer.commit_file(path, content, branch=branch, message=message)

    async def read(self, path):
        return (await self.maintainer.read_file(path, self.head)).decode()

    async def commits(self):
        """The pull request's, oldest first."""
        number = (await self.pull_request())["number"]
        return await self.maintainer.every(f"pulls/{number}/commits")

    async def is_draft(self):
        return (await self.pull_request())["draft"]

    async def body(self):
        return (await self.pull_request())["body"]

    async def own_checks(self, commit=None):
        """Newest first."""
        runs = await self.maintainer.check_runs(commit or self.head)
        return [each for each in runs if each["name"] == "Jobcard"]

    async def finish(self, run, conclusion="success", job="test", **details):
        self.runner.finish_job(run, job, conclusion, **details)
        await self.settle()

    async def review(self, event="REQUEST_CHANGES", body="", comments=(), by=None):
        self.clock.now += 1
        number = (await self.pull_request())["number"]
        review = await (by or self.maintainer).review(number, event, body, comments)
        await self.settle()
        return review

    async def thread_answers(self):
        comments = await self.maintainer.review_comments((await self.pull_request())["number"])
        return [each for each in comments if each["user"]["login"] == BOT]

    async def pull_request(self):
        """The one and only."""
        (only,) = await self.maintainer.pull_requests()
        return only

    async def bot_comments(self, on=None):
        comments = await self.maintainer.comments(on or self.number)
        return [each for each in comments if each["user"]["login"] == BOT]

    async def cards(self):
        return [each for each in await self.bot_comments() if " round=" in each["body"][:80]]

    async def card(self):
        (only,) = await self.cards()
        return only["body"]

    async def replies(self, on=None):
        cards = await self.cards()
        return [each["body"] for each in await self.bot_comments(on) if each not in cards]

    async def all_work(self):
        async with self.ledger.transaction() as tx:
            return [item.work for item in await works.listing(tx)]

    async def snapshot(self):
        async with self.ledger.transaction() as tx:
            return await snapshots.load(tx, self.key)

    async def standing(self):
        work = (await self.snapshot()).work
        return work.state, work.reason

    async def causes(self):
        return [attempt.cause for attempt in (await self.snapshot()).attempts]

    async def logged(self, kind):
        async with self.ledger.transaction() as tx:
            return [e.event for e in await events.history(tx, self.key) if e.event.kind == kind]

    def sent(self, method, suffix):
        return [
            each
            for each in self.github.exchanges
            if (each.actor, each.method) == (BOT, method) and each.path.endswith(suffix)
        ]

    async def clone(self, branch):
        target = self.root / "clone"
        command = ["git", "clone", "-q", "-b", branch, self.github.clone_url(REPOSITORY), target]
        await asyncio.to_thread(subprocess.run, command, check=True)
        return target
