from urllib.parse import urlencode

import pytest

from lab.people import Person, Refused
from tests.standin.support import FILES, REPO, query_of, status_of

CALLBACK = "http://app.test/callback"
# The pair that RFC 7636 gives as its example.
VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"


async def consent(github, login, **changes):
    github.app.callback_urls = [CALLBACK]
    query = {"client_id": github.app.client_id, "redirect_uri": CALLBACK, "state": "ours"}
    query |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256", **changes}
    url = f"{github.web_url}/login/oauth/authorize?{urlencode(query)}"
    return query_of(await Person.at(github, login).sign_in(url))


async def exchange(github, code, **changes):
    form = {"client_id": github.app.client_id, "client_secret": github.app.client_secret}
    form |= {"code": code, "code_verifier": VERIFIER, **changes}
    url, headers = f"{github.web_url}/login/oauth/access_token", {"accept": "application/json"}
    reply = await github.handle("POST", url, headers, urlencode(form).encode())
    assert reply.status == 200
    return reply.json()


async def signed_in(github, login):
    granted = await exchange(github, (await consent(github, login))["code"])
    return Person.at(github, granted["access_token"])


async def may_push(person):
    return {
        repository["full_name"]: repository["permissions"]["push"]
        for each in await person.every("/user/installations", "installations")
        for repository in await person.every(
            f"/user/installations/{each['id']}/repositories", "repositories"
        )
    }


async def test_each_person_is_shown_only_where_they_have_a_role(github, maintainer):
    github.add_memory_repository("demo/other", FILES, maintainer="neighbour")
    logins = ("maintainer", "triager", "outsider", "neighbour")

    reach = [await may_push(await signed_in(github, login)) for login in logins]

    assert reach == [{REPO: True}, {REPO: False}, {}, {"demo/other": True}]
    assert await status_of(maintainer, "GET", "/user/installations") == 403


async def test_a_token_goes_no_further_than_the_app_and_ends(github, clock):
    first, second = await signed_in(github, "maintainer"), await signed_in(github, "triager")
    assert (await first.request("GET", "/user"))["login"] == "maintainer"
    with pytest.raises(Refused, match="not accessible by integration"):
        await first.protect_branch("main")

    github.acts.revoke_sign_in("maintainer")
    assert [await status_of(each, "GET", "/user") for each in (first, second)] == [401, 200]
    clock.now += 8 * 3600
    assert await status_of(second, "GET", "/user") == 401


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        ({"client_secret": "wrong"}, "incorrect_client_credentials"),
        ({"code_verifier": CHALLENGE}, "invalid_grant"),
        ({"redirect_uri": f"{CALLBACK}/2"}, "redirect_uri_mismatch"),
    ],
)
async def test_a_wrong_exchange_gets_an_error_inside_a_200(github, mistake, error):
    code = (await consent(github, "maintainer"))["code"]

    assert (await exchange(github, code, **mistake))["error"] == error


async def test_a_code_goes_only_to_a_callback_and_works_once(github):
    with pytest.raises(Refused, match="redirect_uri is not associated"):
        await consent(github, "maintainer", redirect_uri=f"{CALLBACK}/2")
    assert (await consent(github, ""))["error"] == "access_denied"

    back = await consent(github, "maintainer")

    assert back["state"] == "ours"
    assert (await exchange(github, back["code"]))["access_token"].startswith("ghu_")
    assert (await exchange(github, back["code"]))["error"] == "bad_verification_code"
