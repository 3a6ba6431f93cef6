"""The REST API: one module of routes per family of endpoints."""

from lab.github.rest import (
    actions,
    apps,
    branches,
    checks,
    comments,
    contents,
    dependencies,
    gitdata,
    gitobjects,
    issues,
    labels,
    pulls,
    registration,
    repositories,
    reviews,
    statuses,
    users,
)
from lab.github.rest.routing import Router

_FAMILIES = (apps, registration, users, repositories, branches, contents, checks, statuses, actions)
_GIT = (gitdata, gitobjects)
_CONVERSATIONS = (issues, dependencies, labels, comments, pulls, reviews)

serve = Router(family.routes for family in (*_FAMILIES, *_GIT, *_CONVERSATIONS)).serve
