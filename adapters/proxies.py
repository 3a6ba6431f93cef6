"""The operator's HTTPS_PROXY. aiohttp's `trust_env` would bring in ~/.netrc with it."""

from functools import cache
from urllib.request import getproxies, proxy_bypass

from yarl import URL


def proxy_for(url: str) -> str | None:
    return _proxy_for(URL(url).origin())


@cache
def _proxy_for(origin: URL) -> str | None:
    is_direct = origin.scheme != "https" or proxy_bypass(origin.host or "")
    return None if is_direct else getproxies().get("https")
