"""One HTTP exchange with GitHub: no redirects, no resends, and every failure classified."""

from collections.abc import Awaitable, Callable, Mapping

import aiohttp
from yarl import URL

from adapters.proxies import proxy_for
from bot.ports import HostUnavailableError, InDoubtError

Response = tuple[int, Mapping[str, str], bytes]
Transport = Callable[[str, str, Mapping[str, str], bytes], Awaitable[Response]]

_KEPT_BYTES = 1024 * 1024
# GitHub cuts requests off at 10 seconds.
_TIMEOUT = aiohttp.ClientTimeout(total=20, sock_connect=5)


class HttpTransport:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(timeout=_TIMEOUT, cookie_jar=aiohttp.DummyCookieJar())

    async def __call__(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes
    ) -> Response:
        try:
            # Followed silently, a redirect would turn a POST into a GET that "succeeds".
            async with self._session.request(
                method,
                URL(url, encoded=True),
                headers=headers,
                data=body or None,
                allow_redirects=False,
                proxy=proxy_for(url),
                middlewares=() if method == "GET" else (_without_resend,),
            ) as response:
                is_json = "json" in response.content_type
                content = await (response.read() if is_json else _read_end(response))
                return response.status, response.headers, content
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise HostUnavailableError(f"could not connect to GitHub: {error}") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise InDoubtError(f"no reply from GitHub: {type(error).__name__}") from error

    async def close(self) -> None:
        await self._session.close()


async def _read_end(response: aiohttp.ClientResponse) -> bytes:
    """A job's log can be any size, and its end is what matters."""
    kept = bytearray()
    async for chunk in response.content.iter_any():
        kept += chunk
        del kept[:-_KEPT_BYTES]
    return bytes(kept)


async def _without_resend(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp repeats a PUT or DELETE when the connection drops, unless it sees another error."""
    try:
        return await handler(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientError(type(error).__name__) from error
