"""Turns the first form into the manifest that GitHub makes an App from."""

import ipaddress
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from bot.web.setup.ports import SetupError

RETURN_PATH = "/setup/registered"
_MAX_NAME = 34
_ORIGIN = re.compile(r"(https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?)(/.*)?", re.ASCII)


@dataclass(frozen=True)
class Registration:
    github_url: str
    organisation: str
    public_url: str
    # Where this browser reaches us, which may be through a tunnel or a proxy.
    browser_url: str

    @classmethod
    def from_form(cls, form: Mapping[str, str], browser_url: str) -> Self:
        github_url, _ = _split(form.get("github_url") or "github.com", "GitHub's address")
        github_url = re.sub(
            r"^https?://((www|api)\.)?github\.com$", "https://github.com", github_url
        )
        organisation = form.get("organisation", "").rstrip("/").rpartition("/")[2].lstrip("@")
        if not re.fullmatch(r"[\w-]{0,39}", organisation, re.ASCII):
            raise SetupError("Give the organisation as it appears in its address on GitHub.")
        public_url = form.get("public_url", "")
        if public_url:
            public_url, path = _split(public_url, "The public address")
            if path not in ("", "/webhook"):
                raise SetupError(f"Jobcard needs a host of its own: leave out {path}.")
            if github_url == "https://github.com" and _is_private(public_url):
                raise SetupError(f"GitHub cannot reach {public_url}. Leave the address empty.")
        return cls(github_url, organisation, public_url, _split(browser_url, "This address")[0])

    def address(self, state: str) -> str:
        owner = f"/organizations/{self.organisation}" if self.organisation else ""
        return f"{self.github_url}{owner}/settings/apps/new?state={state}"

    def manifest(self, needs: Mapping[str, Any]) -> dict[str, Any]:
        homes = dict.fromkeys(filter(None, [self.public_url, self.browser_url]))
        manifest = {
            **needs,
            # No two Apps on a GitHub share a name. The person can change it there.
            "name": f"{needs['name']} {self.organisation or secrets.token_hex(3)}"[:_MAX_NAME],
            "url": next(iter(homes)),
            "redirect_url": self.browser_url + RETURN_PATH,
            "setup_url": f"{self.browser_url}/",
            "callback_urls": [f"{home}/signin/callback" for home in homes],
        }
        if self.public_url:
            manifest["hook_attributes"] = {"url": f"{self.public_url}/webhook"}
        else:
            # GitHub wants an address even for a webhook that is off, and events need a webhook.
            del manifest["default_events"]
        return manifest


def _split(address: str, name: str) -> tuple[str, str]:
    """Its origin and its path."""
    parts = _ORIGIN.fullmatch(address.lower() if "://" in address else f"https://{address.lower()}")
    if not parts or int((parts[3] or ":0")[1:]) > 65535:
        raise SetupError(f"{name} must look like https://host.example.com.")
    return parts[1], (parts[4] or "").rstrip("/")


def _is_private(origin: str) -> bool:
    host = re.sub(r":\d+$", "", origin.partition("://")[2]).strip("[]")
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal"))
