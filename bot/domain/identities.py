"""Derived names. They are stored data: changing a derivation orphans what is on GitHub."""

import hashlib
import json
import re

BRANCH_PREFIX = "jobcard/"

_BRANCH = re.compile(rf"{BRANCH_PREFIX}([1-9][0-9]{{0,8}})-[0-9a-f]{{12}}")


def digest(*parts: object) -> str:
    canonical = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:32]


def work_id(host: str, repository_id: int, issue_id: int, kind: str, round_: int) -> str:
    return digest("work", host, repository_id, issue_id, kind, round_)


def effect_id(work: str, kind: str, slot: str = "") -> str:
    return digest("effect", work, kind, slot)


def attempt_id(work: str, number: int, executor: str) -> str:
    # The executor is in it so that a restored ledger never reissues a living attempt's id.
    return digest("attempt", work, number, executor)


def verification_id(attempt: str, verifier: str) -> str:
    return digest("verification", attempt, verifier)


def branch_name(work: str, issue_number: int) -> str:
    return f"{BRANCH_PREFIX}{issue_number}-{effect_id(work, 'pull_request')[:12]}"


def issue_of_branch(branch: str) -> int | None:
    match = _BRANCH.fullmatch(branch)
    return int(match[1]) if match else None
