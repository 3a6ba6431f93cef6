"""`jobcard attestation`: the public key, an item's attestation, and checking one offline."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from adapters.attestations import keys
from adapters.attestations.envelopes import InvalidAttestationError, parse, unseal
from adapters.attestations.statements import Statement
from bot.cli.errors import UsageError
from bot.cli.files import read_small
from bot.cli.settings import Settings, load
from bot.domain.foreign_text import one_line

_FULL_COMMIT = re.compile(r"[0-9a-f]{40}")


def signing_key(file: Path | None, app_key: RSAPrivateKey) -> Ed25519PrivateKey:
    if file is None:
        return keys.derive(app_key)
    name = "JOBCARD_ATTESTATION_KEY_FILE"
    if isinstance(key := keys.read_private(read_small(file, name)), Ed25519PrivateKey):
        return key
    raise UsageError(f"{name} is not an unencrypted Ed25519 private key in PEM form")


async def key(as_json: bool) -> None:
    settings = load(Settings)
    public = signing_key(settings.attestation_key_file, settings.app_key()).public_key()
    pem = keys.as_pem(public)
    print(
        json.dumps({"key_id": keys.key_id(public), "public_key": pem}) if as_json else pem.strip()
    )


async def show(issue: str, kind: str | None, commit: str | None) -> None:
    # The other two commands need no database, and start faster without its libraries.
    from bot.cli.records import commit_prefix, find_work
    from bot.cli.storage import existing_ledger
    from bot.ledger import attempts

    prefix = "" if commit is None else commit_prefix(commit)
    async with existing_ledger() as ledger, ledger.reading() as tx:
        _, work = await find_work(tx, issue, kind)
        made = await attempts.of_work(tx, work.work_id)
    for each in reversed(made):
        if each.attestation and (each.artifact_version or "").startswith(prefix):
            print(each.attestation)
            return
    raise UsageError(f"the latest round on {issue} has accepted no commit {prefix}".strip())


async def verify(file: Path, key_files: Sequence[Path], commit: str | None, as_json: bool) -> None:
    try:
        statement, key_id = _check(file, key_files, commit)
    except UsageError as error:
        if as_json:
            print(json.dumps({"verified": False, "error": str(error)}))
        raise
    facts = {
        "verified": True,
        "key_id": key_id,
        "commit": statement.subject[0].digest.git_commit,
        "statement": statement.as_json(),
    }
    print(json.dumps(facts) if as_json else _as_text(statement, key_id))


def _check(file: Path, key_files: Sequence[Path], commit: str | None) -> tuple[Statement, str]:
    # A prefix is not enough to trust: anyone can make another commit that starts the same.
    if commit is not None and not _FULL_COMMIT.fullmatch(commit.lower()):
        raise UsageError("--commit must be a whole commit id, of 40 hexadecimal digits")
    trusted = [_public_key(each) for each in key_files]
    try:
        payload, key_id = unseal(read_small(file, str(file)), trusted)
        statement = parse(Statement, payload, "one of Jobcard's statements")
    except InvalidAttestationError as error:
        raise UsageError(f"{file} is not verified: {error}") from None
    (subject,) = statement.subject
    if commit is not None and subject.digest.git_commit != commit.lower():
        raise UsageError(
            f"{file} is not verified: it is about commit {subject.digest.git_commit}, not {commit}"
        )
    return statement, key_id


def _public_key(file: Path) -> Ed25519PublicKey:
    if public := keys.read_public(read_small(file, str(file))):
        return public
    raise UsageError(f"{file} is not an Ed25519 public key, as `jobcard attestation key` prints")


def _as_text(statement: Statement, key_id: str) -> str:
    (subject,), definition = statement.subject, statement.predicate.build_definition
    made, verdicts = definition.internal_parameters, statement.predicate.run_details.byproducts
    rows = {
        "Repository": subject.name,
        "Commit": subject.digest.git_commit,
        **{
            each.name.capitalize(): each.digest.git_commit
            for each in definition.resolved_dependencies
        },
        "Purpose": made.purpose,
        "Agent": made.agent or "none ran",
        "Models": ", ".join(made.models) or "none",
        "Verdicts": ", ".join(f"{e.name}: {e.annotations.verdict}" for e in verdicts) or "none",
        "Key": key_id,
    }
    lines = (f"{one_line(name, 20):<15} {one_line(value, 500)}" for name, value in rows.items())
    return "\n".join(["The signature is good.", *lines])
