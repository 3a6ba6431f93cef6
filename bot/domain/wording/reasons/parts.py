"""What the wording of a reason is made of."""

from typing import NamedTuple


class Wording(NamedTuple):
    icon: str
    headline: str
    # Markdown. The fields are filled in by `cards`.
    why: str
    owner: str
    action: str


US, MAINTAINER, OPERATOR, NOBODY = "Jobcard", "A maintainer", "The operator", "Nobody"
RETRY = "comment `/jobcard retry`"
RESOLVE = "comment `/jobcard resolve`"
