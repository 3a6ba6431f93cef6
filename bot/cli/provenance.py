"""Gives a workshop its notary and its attestor, from the operator's settings."""

from dataclasses import replace
from functools import partial

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from adapters.attestations.attestor import SigningAttestor
from adapters.git.drafts import open_draft
from adapters.git.mirror import Mirrors
from adapters.github.commits import GitHubNotary
from adapters.github.host import GitHub
from bot.cli.attestations import signing_key
from bot.cli.settings import Settings
from bot.services.workshop import Workshop


def with_provenance(
    workshop: Workshop, settings: Settings, app_key: RSAPrivateKey, host: GitHub, mirrors: Mirrors
) -> Workshop:
    key = signing_key(settings.attestation_key_file, app_key)
    return replace(
        workshop,
        notary=GitHubNotary(host, partial(open_draft, mirrors)),
        attestor=SigningAttestor(key, settings.github_host, host.app_id),
    )
