"""One HTTP exchange with GitHub: no redirects, no resends, and every failure classified."""

from collections.abc import Awaitable, Callable, Mapping
from functools import cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from bot.ports import HostUnavailableError, InDoubtError

Response = tuple[int, Mapping[str, str], bytes]
Transport = Callable[[str, str, Mapping[str, str], bytes], Awaitable[Response]]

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
                proxy=_proxy_for(URL(url).origin()),
                middlewares=() if method == "GET" else (_without_resend,),
            ) as response:
                return response.status, response.headers, await response.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise HostUnavailableError(f"could not connect to GitHub: {error}") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise InDoubtError(f"no reply from GitHub: {type(error).__name__}") from error

    async def close(self) -> None:
        await self._session.close()


@cache
def _proxy_for(origin: URL) -> str | None:
    """The operator's HTTPS_PROXY. aiohttp's `trust_env` would bring in ~/.netrc with it."""
    is_direct = origin.scheme != "https" or proxy_bypass(origin.host or "")
    return None if is_direct else getproxies().get("https")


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
