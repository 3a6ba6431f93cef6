import stat

import pytest
from sqlalchemy import select
from yarl import URL

from adapters.github.signin import web_url
from bot.cli.errors import UsageError
from bot.cli.operator import how_to_sign_in, operator_token
from bot.cli.settings import ServerSettings
from bot.ledger import tables
from bot.web.dashboard.access import ACCESS_SECONDS
from bot.web.dashboard.sessions import SESSION_SECONDS, operator_link
from bot.web.dashboard.visits import local_path
from tests.support.boards import TOKEN, dashboard


def is_signed_in(page):
    return "Sign out" in page.forms


async def test_a_session_holds_on_every_web_process_until_it_is_signed_out(site):
    person = await site.browser()
    page = await person.sign_in(site.github, "maintainer", "/trends?days=7")
    assert (page.url.path_qs, is_signed_in(page)) == ("/trends?days=7", True)
    (cookie,) = person.http.cookie_jar
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Lax")
    async with site.ledger.transaction() as tx:
        (row,) = await tx.execute(select(tables.sessions))
    assert not any(word in str(row) for word in (cookie.value, "ghu_", "maintainer"))

    async with dashboard(site.ledger, site.github) as second:
        person.server = second
        assert is_signed_in(await person.open("/"))
        await person.press("Sign out")

    person.server = site.server
    stolen = {"Cookie": f"jobcard={cookie.value}"}
    assert not is_signed_in(await person.send("GET", "/", headers=stolen))


async def test_githubs_answer_signs_in_only_the_browser_that_asked_and_only_a_writer(site):
    attacker, victim = await site.browser(), await site.browser()
    attackers = URL(await attacker.authorize(site.github, "maintainer"))
    assert "another browser" in (await victim.open(str(attackers))).text

    victims = URL(await victim.authorize(site.github, "maintainer"))
    assert "another browser" in (await victim.open(str(attackers))).text
    # With the right state, it is PKCE that refuses someone else's code.
    swapped = await victim.open(str(victims.update_query(code=attackers.query["code"])))
    assert "GitHub did not sign you in" in swapped.text

    refused = await victim.sign_in(site.github, "triager")
    assert "triager has write access to none" in refused.text
    assert not is_signed_in(await victim.open("/"))


async def test_sessions_end_on_revocation_with_a_new_token_and_with_time(site, clock):
    person, operator = await site.browser("maintainer"), await site.browser("operator")

    site.github.acts.revoke_sign_in("maintainer")
    clock.now += ACCESS_SECONDS
    assert not is_signed_in(await person.reload())

    async with dashboard(site.ledger, token=TOKEN.upper()) as restarted:
        assert not is_signed_in(await operator.send("GET", str(restarted.make_url("/"))))
    assert is_signed_in(await operator.reload())
    clock.now += SESSION_SECONDS
    assert not is_signed_in(await operator.reload())


async def test_while_github_is_down_nothing_is_shown_or_done_but_signing_out(site, clock):
    person = await site.browser("maintainer")
    await person.follow("Repositories")
    site.github.faults.fail("GET", "/user/installations", status=503, actor=None, times=None)
    clock.now += ACCESS_SECONDS

    assert (await person.send("GET", "/")).status == 503
    action, fields = person.page.forms["Pause demo/project"]
    assert (await person.send("POST", action, data=fields)).status == 503
    assert (await person.press("Sign out")).url.path == "/signin"


async def test_the_operator_gets_in_with_the_token_or_once_with_a_link(site, clock):
    first, second = await site.browser(), await site.browser()
    assert (await first.sign_in_as_operator("wrong")).status == 403
    link, late = await operator_link(site.ledger, TOKEN), await operator_link(site.ledger, TOKEN)
    as_cookie = {"Cookie": f"jobcard={URL(link).query['code']}"}
    assert not is_signed_in(await second.send("GET", "/", headers=as_cookie))

    assert is_signed_in(await first.open(link))

    assert not is_signed_in(await second.open(link))
    clock.now += 600
    assert not is_signed_in(await second.open(late))
    behind_tls = {"headers": {"X-Forwarded-Proto": "https"}, "allow_redirects": False}
    reply = await second.send("POST", "/signin", data={"token": TOKEN}, **behind_tls)
    assert reply.headers["Set-Cookie"].startswith("__Host-jobcard=")
    assert "; Secure" in reply.headers["Set-Cookie"]


@pytest.mark.parametrize(
    "wanted", ["//evil.example", "/\\evil.example", "https://evil.example", "/\t/evil", "/a\n", ""]
)
def test_signing_in_never_leads_to_another_site(wanted):
    assert local_path(wanted) == "/"


@pytest.mark.parametrize(
    ("api", "web"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.octo.ghe.com/", "https://octo.ghe.com"),
        ("https://api.corp.example/api/v3", "https://api.corp.example"),
    ],
)
def test_githubs_pages_are_found_from_its_api(api, web):
    assert web_url(api) == web


def test_a_token_is_made_once_and_kept_privately(tmp_path):
    settings, path = ServerSettings.model_construct(data_dir=tmp_path), tmp_path / "operator-token"

    token = operator_token(settings)

    assert operator_token(settings) == token == path.read_text().strip()
    assert (list(tmp_path.iterdir()), stat.S_IMODE(path.stat().st_mode)) == ([path], 0o600)
    told = how_to_sign_in(settings, "http://localhost")
    assert str(path) in told
    assert token not in told
    path.write_text("\n")
    with pytest.raises(UsageError, match="delete it"):
        operator_token(settings)
