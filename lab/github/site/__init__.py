"""What GitHub serves outside its API and git: pages for a browser, and stored files."""

from lab.github.rest.routing import Router
from lab.github.site import oauth, registration, storage

_ROUTER = Router(family.routes for family in (oauth, registration, storage))

has_page = _ROUTER.knows
serve = _ROUTER.serve
