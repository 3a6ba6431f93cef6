"""The REST API: one module of routes per family of endpoints."""

from lab.github.rest import (
    actions,
    apps,
    branches,
    checks,
    comments,
    contents,
    gitdata,
    issues,
    labels,
    pulls,
    registration,
    repositories,
    reviews,
    users,
)
from lab.github.rest.routing import Router

_FAMILIES = (apps, registration, users, repositories, branches, contents, checks, actions, gitdata)
_CONVERSATIONS = (issues, labels, comments, pulls, reviews)

serve = Router(family.routes for family in (*_FAMILIES, *_CONVERSATIONS)).serve
