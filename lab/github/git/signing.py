"""Signed commits. A signature is a digest in PGP's armour, so only the stand-in can check one."""

import base64
import hashlib
import re
import textwrap

from lab.github.git.store import GitStore

_HEADER = re.compile(r"^gpgsig (.*\n(?: .*\n)*)", re.MULTILINE)


def signature_of(payload: str) -> str:
    digest = base64.b64encode(hashlib.sha512(payload.encode()).digest()).decode()
    lines = textwrap.fill(digest, 64)
    return f"-----BEGIN PGP SIGNATURE-----\n\n{lines}\n-----END PGP SIGNATURE-----\n"


def write_signed(store: GitStore, payload: str, signature: str) -> str:
    head, _, message = payload.partition("\n\n")
    folded = signature.removesuffix("\n").replace("\n", "\n ")
    return store.write("commit", f"{head}\ngpgsig {folded}\n\n{message}".encode())


def split_signed(commit: bytes) -> tuple[str, str] | None:
    """What was signed, and the signature. None for an unsigned commit."""
    head, _, message = commit.decode(errors="replace").partition("\n\n")
    found = _HEADER.search(f"{head}\n")
    if found is None:
        return None
    signature = found[1].replace("\n ", "\n").rstrip("\n") + "\n"
    return found.string.replace(found[0], "", 1) + f"\n{message}", signature
