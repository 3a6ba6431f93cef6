"""The gaps in gidgethub and aiohttp that the stories do not reach."""

import time

import pytest
from aiohttp import web

from adapters.github.api import Api, MovedError
from adapters.github.transport import HttpTransport
from bot.ports import HostUnavailableError, InDoubtError, RefusedError


class Token:
    quota = "installation"

    def __init__(self, scope="one"):
        self.scope = scope

    async def header(self):
        return f"Bearer {self.scope}"

    async def recover(self, rejections):
        return False


@pytest.fixture
async def serve(aiohttp_server):
    transport = HttpTransport()

    async def start(answer, prefix=""):
        requests = []

        async def handle(request):
            requests.append(request)
            return answer(request)

        app = web.Application()
        app.router.add_route("*", "/{path:.*}", handle)
        server = await aiohttp_server(app)
        return Api(str(server.make_url(prefix)), transport, time.time), requests

    yield start
    await transport.close()


async def test_a_redirected_post_is_not_turned_into_a_get_that_succeeds(serve):
    api, requests = await serve(lambda _: web.Response(status=301, headers={"Location": "/new"}))

    with pytest.raises(MovedError):
        await api.send(Token(), "POST", "/old", {}, {})
    assert [request.method for request in requests] == ["POST"]


async def test_a_delete_is_not_repeated_when_a_kept_alive_connection_drops(serve):
    def answer(request):
        if request.method == "DELETE":
            request.transport.abort()
        return web.json_response({})

    api, requests = await serve(answer)
    await api.get(Token(), "/warm", {})

    with pytest.raises(InDoubtError):
        await api.send(Token(), "DELETE", "/thing", {})
    assert [request.method for request in requests] == ["GET", "DELETE"]


@pytest.mark.parametrize(
    "reply",
    [
        {"status": 520},
        {"status": 201, "body": b"\xff", "content_type": "application/json"},
        {"status": 200, "text": "<html>A proxy's page</html>", "content_type": "text/html"},
    ],
)
async def test_an_unreadable_reply_leaves_a_write_in_doubt_and_a_read_undone(serve, reply):
    api, _ = await serve(lambda _: web.Response(**reply))

    with pytest.raises(InDoubtError):
        await api.send(Token(), "POST", "/thing", {}, {})
    with pytest.raises(HostUnavailableError):
        await api.get(Token(), "/thing", {})


async def test_cached_replies_are_not_shared_between_tokens_or_callers(serve):
    def answer(request):
        if "If-None-Match" in request.headers:
            return web.Response(status=304)
        return web.json_response([request.headers["Authorization"]], headers={"ETag": '"1"'})

    api, requests = await serve(answer)
    (await api.get(Token("one"), "/thing", {})).clear()

    assert await api.get(Token("one"), "/thing", {}) == ["Bearer one"]
    assert await api.get(Token("two"), "/thing", {}) == ["Bearer two"]
    assert ["If-None-Match" in request.headers for request in requests] == [False, True, False]
    assert requests[0].headers["X-GitHub-Api-Version"] == "2022-11-28"


async def test_a_token_does_not_follow_a_next_page_to_another_server(serve, aiohttp_server):
    elsewhere = await aiohttp_server(web.Application())
    link = {"Link": f'<{elsewhere.make_url("/page")}>; rel="next"'}
    api, _ = await serve(lambda _: web.json_response([1], headers=link))

    with pytest.raises(RefusedError, match="another host"):
        await api.get_all(Token(), "/list", {})


async def test_graphql_goes_to_the_configured_server(serve):
    api, requests = await serve(lambda _: web.json_response({"data": 1}), "/api/v3/")

    assert await api.graphql(Token(), "query { a }", {}) == 1
    assert requests[0].path == "/api/graphql"


async def test_a_secondary_limit_that_names_no_wait_gets_a_minute_of_silence(serve):
    message = {"message": "You have exceeded a secondary rate limit."}
    api, requests = await serve(lambda _: web.json_response(message, status=403))

    for _ in range(3):
        with pytest.raises(HostUnavailableError) as caught:
            await api.get(Token(), "/thing", {})
        assert 50 < caught.value.retry_after_seconds <= 60
    assert len(requests) == 1


async def test_a_netrc_file_is_left_alone(serve, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login made-up password made-up\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    api, requests = await serve(lambda _: web.json_response({}))
    await api.get(Token(), "/thing", {})

    assert requests[0].headers["Authorization"] == "Bearer one"
