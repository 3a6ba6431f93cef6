"""A web process on a ledger, a browser without JavaScript, and records for it to show."""

import random
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from html.parser import HTMLParser

from aiohttp import ClientSession, CookieJar
from aiohttp.test_utils import TestServer
from pydantic import SecretStr

from adapters.github.transport import HttpTransport
from bot.cli.settings import Settings
from bot.cli.wiring import _make_app, make_rules
from bot.domain import identities
from bot.domain.budget import work_account
from bot.domain.config import Config
from bot.domain.effects import Effect, OpenPullRequest
from bot.domain.inputs import Manifest, Task
from bot.domain.lifecycles import EffectState, Reason
from bot.domain.records import Event, IssueKey, Work, work_event
from bot.ledger import events, issues, tables, tallies, works
from bot.ledger.rows import to_row
from bot.web.metrics import Metrics
from lab.people import Person

TOKEN = "the-operator-token-of-these-tests"
AS_OPERATOR = {"Authorization": f"Bearer {TOKEN}"}
REPOSITORIES = 20
_LIVE = (Reason.QUEUED, Reason.REVIEW, Reason.CHECKS, Reason.QUESTION)
_ENDED = (Reason.MERGED, Reason.MERGED, Reason.STOPPED, Reason.ATTEMPTS_EXHAUSTED)


@asynccontextmanager
async def dashboard(ledger, github=None, token=TOKEN, **values):
    """All the routes of `jobcard serve`. It shares only the ledger with another."""
    if github:
        values["github_api_url"], values["client_id"] = github.api_url, github.app.client_id
        values["client_secret"] = SecretStr(github.app.client_secret)
    secrets = {"webhook_secret": SecretStr("secret"), "operator_token": SecretStr(token)}
    settings, transport = Settings.model_construct(**secrets, **values), HttpTransport()
    app = _make_app(settings, ledger, make_rules(settings), Metrics(), transport)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(transport.close)
        server = await stack.enter_async_context(TestServer(app))
        if github:
            github.app.callback_urls.append(str(server.make_url("/signin/callback")))
        yield server


class Page(HTMLParser):
    """A reply, as a browser would take it apart."""

    def __init__(self, reply, source):
        super().__init__()
        self.status, self.headers, self.url = reply.status, reply.headers, reply.url
        self.source, self.text = source, ""
        self.elements, self.links, self.forms = [], {}, {}
        self.feed(source)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        self.elements.append((tag, attributes))
        if tag == "form":
            self._form = attributes["action"], {}
        elif tag == "input":
            self._form[1][attributes["name"]] = attributes.get("value", "")
        elif tag in ("a", "button"):
            self._opened = len(self.text), attributes

    def handle_endtag(self, tag):
        if tag in ("a", "button"):
            start, attributes = self._opened
            label = " ".join(self.text[start:].split())
            if tag == "a":
                self.links[label] = attributes["href"]
            else:
                self.forms[label] = self._form

    def handle_data(self, data):
        self.text += data


class Browser:
    def __init__(self, server):
        self.server, self.page = server, None
        self.http = ClientSession(cookie_jar=CookieJar(unsafe=True))

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.http.close()

    async def send(self, method, path, **options):
        """Leaves the page on show as it is."""
        url = self.server.make_url(path) if path.startswith("/") else path
        async with self.http.request(method, url, **options) as reply:
            return Page(reply, await reply.text())

    async def open(self, path):
        self.page = await self.send("GET", path)
        return self.page

    async def reload(self):
        return await self.open(self.page.url.path_qs)

    async def follow(self, label):
        return await self.open(self.page.links[label])

    async def press(self, label, **typed):
        action, fields = self.page.forms[label]
        self.page = await self.send("POST", action, data={**fields, **typed})
        return self.page

    async def api(self, path):
        async with self.http.get(self.server.make_url(f"/api{path}")) as reply:
            assert reply.status == 200, await reply.text()
            return await reply.json()

    async def authorize(self, github, login, path="/"):
        """Goes as far as GitHub's answer, and returns the way back."""
        link = (await self.open(path)).links["Sign in with GitHub"]
        away = await self.send("GET", link, allow_redirects=False)
        return await Person.at(github, login).sign_in(away.headers["Location"])

    async def sign_in(self, github, login, path="/"):
        return await self.open(await self.authorize(github, login, path))

    async def sign_in_as_operator(self, token=TOKEN):
        await self.open("/signin")
        return await self.press("Sign in as the operator", token=token)

    @property
    def csrf_token(self):
        return self.page.forms["Sign out"][1]["csrf"]


async def add_work(tx, repository_id, number, reason=Reason.QUEUED, title="A task", **fields):
    """A work item with no history. Returns its key and itself."""
    key = IssueKey(repository_id, number, fields.get("kind", "fix"))
    manifest = Manifest(repository_id, "0" * 40, Task(title, "", False), Config())
    fields = {"kind": "fix", "round": 1, "since": tx.now, **fields}
    fields.setdefault("rank", fields["since"])
    work_id = identities.work_id("host", repository_id, number, key.kind, fields["round"])
    work = Work(
        work_id=work_id,
        branch=identities.branch_name(work_id, number),
        label="jobcard",
        ask="labeled-1",
        asked_by="maintainer",
        reason=reason,
        input_state_id=manifest.input_state_id,
        **fields,
    )
    await works.store_manifests(tx, [manifest])
    await issues.wake(tx, [key])
    await works.store(tx, key, [work])
    await events.append(tx, key, [work_event(work, "work", "maintainer", work.state, reason)])
    return key, work


async def add_history(tx, template, numbers, live_share=0, days=29):
    """Many copies of a work item, over the last days and the repositories numbered from 1."""
    chance = random.Random(numbers[0])
    rows = {table: [] for table in (tables.work, tables.events, tables.effects, tables.accounts)}
    keys = [IssueKey(1 + number % REPOSITORIES, number) for number in numbers]
    marks = defaultdict(list)
    for key in keys:
        reason = chance.choice(_LIVE if chance.random() < live_share else _ENDED)
        at, id_ = tx.now - chance.uniform(600, days * 86_400), identities.digest(key.number)
        work = replace(template, work_id=id_, reason=reason, since=at, pull_request=key.number)
        opening = OpenPullRequest("branch", "main", "A task", "")
        effect = Effect(id_, id_, opening.kind, "", opening, EffectState.COMMITTED, at, None)
        logged = [work_event(work, "work", "maintainer", work.state, reason)] * 4
        logged.append(Event("ci", "scheduler", "passed", id_, detail=id_))
        rows[tables.work].append({**to_row(work, key), "state": work.state})
        rows[tables.events] += [{**to_row(each, key), "at": at - 300} for each in logged]
        rows[tables.effects].append(to_row(effect, key))
        rows[tables.accounts].append({"key": work_account(id_), "tokens": 1, "micro_usd": 10**6})
        marks[key.repository_id] += tallies.ending(work, 10**6)
        marks[key.repository_id] += [tallies.wait(at - 300, at), tallies.Mark(at, tallies.COMMITS)]
    await issues.wake(tx, keys)
    for repository_id, own in marks.items():
        await tallies.add(tx, repository_id, own)
    for table, values in rows.items():
        await tx.store(table, values, overwrite=False)
