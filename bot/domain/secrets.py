"""Credentials whose format gives them away."""

import re

_FORMATS = {
    "GitHub token": r"\bgh[pousr]_[A-Za-z0-9._-]{36,}|\bgithub_pat_\w{50,}",
    # The header alone is common in code that reads keys; a key has a body too.
    "private key": (
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?s:.{0,200}?)[A-Za-z0-9+/]{20}[A-Za-z0-9+/=\s\\]*"
    ),
    "AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "model provider key": r"\bsk-(?:ant|proj|svcacct)-[\w-]{20,}|\bsk-[A-Za-z0-9]{48}\b",
    "Google API key": r"\bAIza[\w-]{35}",
    "Slack token": r"\bxox[abeprs]-\d[A-Za-z0-9-]{20,}",
    "Stripe key": r"\b[rs]k_live_[A-Za-z0-9]{24,}",
    "GitLab token": r"\bglpat-[\w-]{20,}",
    "package registry token": r"\bnpm_[A-Za-z0-9]{36}\b|\bpypi-AgE[\w-]{50,}",
}
_PATTERNS = {name: re.compile(pattern, re.ASCII) for name, pattern in _FORMATS.items()}
# Most text holds none, which one search shows. It is several times faster without the \b.
_SUSPECT = re.compile("|".join(_FORMATS.values()).replace(r"\b", ""), re.ASCII)


def find_secret(text: str) -> str | None:
    """The kind of the first secret in the text."""
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(text)), None)


def redact(text: str) -> str:
    if not _SUSPECT.search(text):
        return text
    for name, pattern in _PATTERNS.items():
        text = pattern.sub(f"[{name} removed]", text)
    return text
