"""The proxy's HTTP, as a client on a raw socket sees it, and as real programs use it."""

import asyncio
from contextlib import asynccontextmanager, closing

import aiohttp
import pytest

from adapters.egress import proxy
from adapters.egress.peer import MAX_HEADER_BYTES
from tests.adapters.egress.support import PUBLIC, proxying
from tests.adapters.limits.support import MIB, Box, python

CONNECT = b"CONNECT pkg.test:443 HTTP/1.1\r\nHost: pkg.test\r\n\r\n"


def get(url, *headers):
    return "\r\n".join([f"GET {url} HTTP/1.1", "Host: claimed.test", *headers, "", ""]).encode()


async def exchange(dialer, sent):
    """All that the proxy says until it hangs up."""
    async with proxying(dialer) as port:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            writer.write(sent)
            return await reader.read()


async def test_each_request_on_a_kept_connection_is_checked_and_goes_to_its_own_host(internet):
    dialer = internet.dialer("a.test", "b.test")
    requests = [
        get("http://a.test/1?q", "Proxy-Authorization: x", "Connection: hop", "Hop: 1", "Kept: 1"),
        get("http://b.test"),
        get("http://other.test/3"),
    ]
    _, first, second, third = (await exchange(dialer, b"".join(requests))).split(b"HTTP/1.1 ")
    assert first.endswith(b"a.test/1?q")
    assert second.endswith(b"b.test/")
    assert third.startswith(b"403")
    assert b"other.test is not among the hosts" in third
    assert set(internet.requests[0].headers) == {"Host", "Kept", "Connection"}
    assert (dialer.reached, dialer.refused) == (["a.test", "b.test"], ["other.test"])


async def test_a_large_chunked_upload_and_its_reply_pass_whole(internet):
    body = bytes(range(256)) * (4 * MIB // 256)
    async with proxying(internet.dialer("pkg.test")) as port, aiohttp.ClientSession() as session:
        options = {"proxy": f"http://127.0.0.1:{port}", "chunked": True, "expect100": True}
        async with session.post("http://pkg.test/", data=body, **options) as reply:
            assert await reply.read() == body


async def test_a_tunnel_carries_what_was_sent_ahead_of_its_answer(internet):
    said = await exchange(internet.dialer("pkg.test"), CONNECT + get("/in", "Connection: close"))
    assert said.startswith(b"HTTP/1.1 200 Connection established")
    assert said.endswith(b"claimed.test/in")


async def test_a_host_that_is_down_is_not_reported_as_refused(internet):
    internet.down = {PUBLIC}
    dialer = internet.dialer("pkg.test")
    assert (await exchange(dialer, CONNECT)).startswith(b"HTTP/1.1 502")
    assert dialer.reached == dialer.refused == []


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"\x16\x03\x01 not HTTP", 400),
        (get("/no-host"), 400),
        (get("ftp://pkg.test/"), 400),
        (get("http://pkg.test@other.test/"), 400),
        (get("http://<b>@maintainer/"), 400),
        (get("http://pkg.test:99999/"), 400),
        (get(f"http://{'a.' * 200}test/"), 400),
        (CONNECT.replace(b":443", b""), 400),
        (get("http://pkg.test/", "Long: " + "x" * 3 * MAX_HEADER_BYTES), 431),
    ],
    ids=lambda value: repr(value)[:32],
)
async def test_a_bad_request_goes_nowhere_and_puts_no_words_in_the_report(internet, sent, status):
    dialer = internet.dialer("pkg.test")
    assert (await exchange(dialer, sent)).startswith(b"HTTP/1.1 %d" % status)
    assert internet.looked_up == dialer.refused == []


async def test_a_connection_beyond_the_bound_waits_its_turn(internet, monkeypatch):
    monkeypatch.setattr(proxy, "MAX_CONNECTIONS", 1)
    monkeypatch.setattr(proxy, "HEADER_SECONDS", 0.2)
    async with proxying(internet.dialer("pkg.test")) as port:
        idle, idle_writer = await asyncio.open_connection("127.0.0.1", port)
        waiting, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(idle_writer), closing(writer):
            writer.write(CONNECT)
            assert b"200" in await waiting.readline()
            assert idle.at_eof()


@pytest.fixture
def box(tmp_path, internet):
    return Box(tmp_path, resolver=internet.resolve, connector=internet.connect)


def fetch(url):
    return python(f"import urllib.request as r; print(r.urlopen('{url}').read().decode())")


async def test_programs_find_the_proxy_by_themselves(box):
    script = fetch("http://python.test/simple") + (
        "git ls-remote http://git.test/project; git ls-remote https://elsewhere.test/project; "
        "npm ping --registry http://npm.test --no-update-notifier --fetch-retries 0"
    )
    run = await box.run(script, hosts=["python.test", "git.test", "npm.test"])
    assert "python.test/simple" in run.output
    assert run.reached_hosts == ("python.test", "git.test", "npm.test")
    assert run.refused_hosts == ("elsewhere.test",)


async def test_the_sandboxs_own_loopback_is_reached_directly(box):
    @asynccontextmanager
    async def gateway(listener):
        async def answer(reader, writer):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.0 200 OK\r\n\r\ndirect")
            writer.close()

        with closing(await asyncio.start_server(answer, sock=listener)):
            yield

    script = fetch("http://127.0.0.1:8000") + fetch("http://localhost:8000")
    run = await box.run(script, hosts=["pkg.test"], services={8000: gateway})
    assert (run.output.split(), run.refused_hosts) == (["direct", "direct"], ())


async def test_a_slow_download_is_not_silence(box):
    slow = "git ls-remote http://pkg.test/trickle"
    run = await box.run(slow, hosts=["pkg.test"], seconds=2, silent_seconds=1.5)
    assert run.ending == "timed_out"


async def test_a_run_with_no_hosts_has_no_proxy(box):
    assert "proxy" not in (await box.run("env")).output.lower()
