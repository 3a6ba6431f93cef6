"""The kinds of work on one issue or pull request. Their names are in ids, so are stored data."""

import re

FIX = "fix"
TRIAGE = "triage"
REVIEW = "review"
# Not work, but looked at like it: the check on a pull request that changes the configuration.
CONFIG = "config"

TRIAGE_LABEL = "jobcard:triage"
REVIEW_LABEL = "jobcard:review"
BACKPORT_LABEL = "jobcard:backport:"

_BACKPORT = "backport:"
_READ = "read:"
_BRANCH = re.compile(r"(?!.*(\.\.|//|/$))\w[\w./+-]{0,199}")


def of_reading(label: str) -> str:
    """For a pipeline that makes no pull request."""
    return TRIAGE if label.casefold() == TRIAGE_LABEL else _READ + label.casefold()


def of_backport(target: str) -> str | None:
    return _BACKPORT + target if _BRANCH.fullmatch(target) else None


def of_pull_request_label(label: str) -> str | None:
    if label.casefold().startswith(BACKPORT_LABEL):
        return of_backport(label[len(BACKPORT_LABEL) :].strip())
    return REVIEW if label.casefold() == REVIEW_LABEL else None


def backport_target(kind: str) -> str | None:
    return kind.removeprefix(_BACKPORT) if kind.startswith(_BACKPORT) else None


def name_of(kind: str) -> str:
    """The one word by which a command picks it out from other work."""
    return backport_target(kind) or re.sub(r"[^\w:/+-]+", "-", kind.removeprefix(_READ))


def opens_pull_request(kind: str) -> bool:
    return kind == FIX or kind.startswith(_BACKPORT)
