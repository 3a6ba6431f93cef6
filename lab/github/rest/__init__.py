"""The REST API: one module of routes per family of endpoints."""

from lab.github.rest import (
    apps,
    branches,
    checks,
    comments,
    contents,
    gitdata,
    issues,
    labels,
    pulls,
    repositories,
    users,
)
from lab.github.rest.routing import Router

_FAMILIES = (apps, users, repositories, branches, contents, checks, gitdata)
_CONVERSATIONS = (issues, labels, comments, pulls)

serve = Router(family.routes for family in (*_FAMILIES, *_CONVERSATIONS)).serve
