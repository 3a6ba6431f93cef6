"""Set-up over HTTP, in this process. test_in_a_browser.py has the whole of it, with `serve`."""

import asyncio
import html
import json
import os
import re
from contextlib import asynccontextmanager

import aiohttp
import pytest

from adapters.github.registration import api_url_of
from bot.cli.app_manifest import read_manifest
from bot.cli.errors import UsageError
from bot.cli.first_run.server import needs_setup, set_up, wait_for_setup
from bot.cli.listening import bind
from bot.cli.settings import ServerSettings, Settings, load
from bot.cli.storage import open_ledger
from bot.domain.records import Installed
from bot.ledger import repositories
from bot.web.setup.ports import SetupError
from bot.web.setup.registration import Registration
from lab.github import StandIn
from lab.model import ScriptedModel
from lab.people import Person
from tests.support.conformance import assert_conforms
from tests.support.processes import environment, eventually, free_port

COMMAND = {"agent": "command", "agent_command": "true"}


class Browser:
    def __init__(self, session):
        self._session = session
        self.csrf = ""

    async def open(self, url, follow=True, **form):
        method, data = ("POST", {"csrf": self.csrf, **form}) if form else ("GET", None)
        async with self._session.request(method, url, data=data, allow_redirects=follow) as reply:
            self.status, self.source = reply.status, await reply.text()
            self.location = reply.headers.get("Location")
        self.csrf = self.find('name="csrf" value="(.*?)"') or self.csrf
        return self.find("<h1>(.*)</h1>")

    def find(self, pattern):
        found = re.search(pattern, self.source, re.DOTALL)
        return found and html.unescape(found[1])


class FirstRun:
    """An empty data folder, and an Enterprise Server that the operator has not named yet."""

    def __init__(self, github, capsys, browser, stranger):
        self.github, self.browser, self.stranger = github, browser, stranger
        self.owner = Person(github.api_url, "maintainer", "maintainer/project")
        self.settings = load(ServerSettings)
        self.folder = self.settings.data_dir
        self.url = f"http://127.0.0.1:{self.settings.port}"
        self._capsys = capsys

    @asynccontextmanager
    async def serving(self):
        async def printed_link():
            assert not task.done(), task.result()
            return re.search(r"http\S+code=\S+", self._capsys.readouterr().err)

        assert needs_setup(self.folder)
        stop = asyncio.Event()
        with bind(self.settings) as listener:
            task = asyncio.create_task(set_up(self.settings, listener, stop))
            try:
                yield (await eventually(printed_link))[0]
            finally:
                stop.set()
                await task

    async def create_app(self, **form):
        """Returns where GitHub sends the browser back to."""
        await self.browser.open(f"{self.url}/setup/app", github_url=self.github.web_url, **form)
        manifest = json.loads(self.browser.find('name="manifest" value="(.*?)"'))
        action = self.browser.find('action="(.*?)"')
        return await self.owner.create_app(action, manifest | {"name": "Jobcard"})


@pytest.fixture
async def run(tmp_path, app_key, monkeypatch, capsys):
    def session():
        return aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True))

    settings = environment(JOBCARD_DATA_DIR=tmp_path / "data", PORT=free_port())
    monkeypatch.setattr(os, "environ", settings)
    github = StandIn(tmp_path, private_key_pem=app_key, registered=False, enterprise=True)
    async with github.listening(), session() as ours, session() as theirs:
        github.add_memory_repository("maintainer/project", {"README": ""})
        yield FirstRun(github, capsys, Browser(ours), Browser(theirs))
    assert_conforms(github.exchanges)


async def test_every_step_survives_a_restart_and_a_closed_tab(run):
    browser, setup = run.browser, f"{run.url}/setup"
    worker = asyncio.create_task(wait_for_setup(run.folder, asyncio.Event()))
    async with run.serving() as link:
        assert await browser.open(link) == "Create your GitHub App"
        way_back = await run.create_app(public_url=f"{run.url}/webhook")

    run.github.faults.fail("POST", "*/conversions", actor=None)
    async with run.serving():
        assert await browser.open(way_back) == "That step did not work"

    async with run.serving() as link:
        # Another browser takes over, and needs nothing that the first one had.
        assert await run.stranger.open(link) == "Choose a coding agent"
        assert await browser.open(setup) == "Set-up needs its link"
        browser = run.stranger
        assert "Install it" in await browser.open(f"{setup}/agent", **COMMAND)

    async with run.serving():
        assert "Install it" in await browser.open(setup)
        assert not worker.done()
        way_back = await run.owner.install_app(browser.find('primary" href="(.*?)"'))
        assert way_back.startswith(f"{run.url}/?")
        await browser.open(setup, follow=False)
        assert browser.location.startswith("/signin/link?code=")

    await worker
    settings, app = load(Settings), run.github.app
    assert (settings.app_id, settings.github_api_url) == (str(app.id), run.github.api_url)
    assert (settings.public_url, run.github.webhook_url) == (run.url, f"{run.url}/webhook")
    assert settings.webhook_secret.get_secret_value() == app.webhook_secret
    assert settings.client_secret.get_secret_value() == app.client_secret
    assert sorted(app.events) == sorted(read_manifest()["default_events"])
    assert (run.folder / "settings.json").stat().st_mode & 0o777 == 0o600


async def test_nobody_without_the_link_can_take_a_step(run):
    async def is_kept_out():
        run.stranger.csrf = run.browser.csrf
        for url in (run.url, f"{setup}?code=", f"{setup}?code=guess", f"{setup}/agent", *spent):
            assert await run.stranger.open(url) == "Set-up needs its link"
        for step in ("app", "agent", "finish"):
            await run.stranger.open(f"{setup}/{step}", **COMMAND)
            assert run.stranger.status == 403
        return True

    setup = f"{run.url}/setup"
    async with run.serving() as earlier_link:
        spent = []
        assert await is_kept_out()
    async with run.serving() as link:
        await run.browser.open(link)
        way_back = await run.create_app()
        spent = [earlier_link, link, way_back]
        assert await is_kept_out()

        # Nor can another site use the browser that has it.
        await run.browser.open(re.sub("state=[^&]*", "state=other", way_back))
        assert run.browser.status == 400
        await run.browser.open(way_back)
        await run.browser.open(f"{setup}/agent", **COMMAND, csrf="other")
        assert run.browser.status == 403
        assert await is_kept_out()
        assert await run.browser.open(f"{setup}/finish", later="") == "Choose a coding agent"

        with bind(ServerSettings(port=0)) as other, pytest.raises(UsageError, match="another"):
            await set_up(run.settings, other, asyncio.Event())


async def test_behind_tls_the_cookie_is_never_sent_in_the_clear(run):
    async with (
        run.serving() as link,
        aiohttp.request("GET", link, headers={"X-Forwarded-Proto": "https"}) as reply,
    ):
        assert reply.cookies["__Host-jobcard_setup"]["secure"]


async def test_a_registered_app_is_never_replaced(run):
    async with run.serving() as link:
        await run.browser.open(link)
        way_back = await run.create_app()
        await asyncio.gather(run.browser.open(way_back), run.browser.open(way_back))
        kept = (run.folder / "settings.json").read_text()

        for again in (
            await run.browser.open(way_back.replace("code=", "code=other")),
            await run.browser.open(f"{run.url}/setup/app", organisation="demo"),
        ):
            assert again == "Choose a coding agent"
    assert (run.folder / "settings.json").read_text() == kept
    assert sum(each.path.endswith("/conversions") for each in run.github.exchanges) == 1


async def test_a_ledger_that_has_served_an_app_gets_no_second_one(run):
    async with open_ledger(run.settings) as ledger, ledger.transaction() as tx:
        await repositories.remember(tx, [Installed(1, 1, "demo/project")])

    with pytest.raises(UsageError, match=r"has served an App.*JOBCARD_APP_ID"):
        async with run.serving():
            pass


async def test_a_key_that_was_lost_on_its_way_is_explained(run):
    run.github.faults.lose_reply("POST", "*/conversions", actor=None)
    async with run.serving() as link:
        await run.browser.open(link)
        await run.browser.open(await run.create_app())

        assert await run.browser.open(f"{run.url}/setup") == "Create your GitHub App"
        assert "delete it there" in run.browser.source


async def test_only_an_agent_and_a_key_that_work_are_kept(run, tmp_path):
    async def problem(**form):
        await run.browser.open(f"{run.url}/setup/agent", model_url=model.url, **form)
        assert form["model_key"] not in run.browser.source
        return run.browser.find('role="alert">(.*?)</div>')

    async with run.serving() as link, ScriptedModel() as model:
        await run.browser.open(link)
        await run.browser.open(await run.create_app())

        os.environ["PATH"] = "/usr/bin:/bin"
        missing = await problem(agent="mini-swe-agent", model="m", model_key=model.key)
        assert "mini is not on PATH" in missing
        assert "Install it, or name it in “Program”" in missing
        assert "Set “Model key”" in await problem(agent="codex", model_key=" " * 20)
        assert "401" in await problem(**COMMAND, model="m", model_key="a-wrong-key")
        assert load(Settings).model_key is None

        assert await problem(**COMMAND, model="m", model_key=model.key) is None
        assert load(Settings).model_key.get_secret_value() == model.key
        await run.browser.open(f"{run.url}/setup/finish", follow=False, later="")
    assert not needs_setup(run.folder)


@pytest.mark.parametrize(
    ("typed", "api_url"),
    [
        ("", "https://api.github.com"),
        ("www.GitHub.com/", "https://api.github.com"),
        ("acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.example.com:8443/api/v3", "https://git.example.com:8443/api/v3"),
    ],
)
def test_githubs_address_is_taken_as_people_type_it(typed, api_url):
    form = {"github_url": typed, "organisation": "https://github.com/acme/"}
    asked = Registration.from_form(form, "http://127.0.0.1:8000")

    assert api_url_of(asked.github_url) == api_url
    assert asked.address("s").endswith("/organizations/acme/settings/apps/new?state=s")


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"organisation": "Acme Inc"}, "as it appears in its address"),
        ({"github_url": "ftp://example.com"}, "GitHub's address must look like"),
        ({"github_url": "example.com; script-src *"}, "GitHub's address must look like"),
        ({"public_url": "http://localhost:8000"}, "GitHub cannot reach"),
        ({"public_url": "192.168.1.2"}, "GitHub cannot reach"),
        ({"public_url": "example.com/jobcard"}, "leave out /jobcard"),
    ],
)
def test_an_answer_that_cannot_work_is_refused_with_its_cause(form, message):
    with pytest.raises(SetupError, match=message):
        Registration.from_form(form, "http://127.0.0.1:8000")
