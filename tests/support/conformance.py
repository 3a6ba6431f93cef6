"""Holds traffic with the GitHub stand-in to GitHub's published descriptions.

Each check returns the problems that it found; an empty list means that the traffic conforms.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from tests.support.github_spec import graph, rest, webhooks

BOT = "jobcard[bot]"
GRAPHQL_PATHS = ("/graphql", "/api/graphql")


class Exchange(Protocol):
    method: str
    path: str  # Decoded, and without the /api/v3 prefix.
    query: Mapping[str, str]
    request_body: Any
    status: int
    response_body: Any
    actor: str | None


class Delivery(Protocol):
    event: str
    payload: Any


def check_exchange(exchange: Exchange) -> list[str]:
    if exchange.method == "POST" and exchange.path in GRAPHQL_PATHS:
        request, reply, rejected = _check_graphql(exchange)
    else:
        request, reply, rejected = _check_rest(exchange)
    # Tests play people who make mistakes. Jobcard may make none.
    if rejected and exchange.actor != BOT:
        request = []
    title = f"{exchange.method} {exchange.path} -> {exchange.status}"
    return [
        *(f"{title}: request: {problem}" for problem in request),
        *(f"{title}: reply: {problem}" for problem in reply),
    ]


def check_delivery(delivery: Delivery) -> list[str]:
    action = delivery.payload.get("action") if isinstance(delivery.payload, dict) else None
    title = f"webhook {delivery.event}" + (f".{action}" if action else "")
    problems = webhooks.check(delivery.event, action, delivery.payload)
    return [f"{title}: {problem}" for problem in problems]


def assert_conforms(exchanges: Iterable[Exchange], deliveries: Iterable[Delivery] = ()) -> None:
    problems = [problem for each in exchanges for problem in check_exchange(each)]
    problems += [problem for each in deliveries for problem in check_delivery(each)]
    assert not problems, "\n".join(dict.fromkeys(problems))


def _check_rest(exchange: Exchange) -> tuple[list[str], list[str], bool]:
    operation = rest.find(exchange.method, exchange.path)
    if operation is None:
        return ["GitHub has no such operation"], [], False
    return (
        operation.check_request(exchange.path, exchange.query, exchange.request_body),
        operation.check_reply(exchange.status, exchange.response_body),
        exchange.status in (400, 422),
    )


def _check_graphql(exchange: Exchange) -> tuple[list[str], list[str], bool]:
    request = graph.check_request(exchange.request_body)
    body = exchange.response_body
    if exchange.status != 200:
        return request, rest.check_error(exchange.status, body), exchange.status in (400, 422)
    # GraphQL refuses a bad document with a 200 that has errors and no data.
    rejected = isinstance(body, dict) and body.get("data") is None
    reply = graph.check_envelope(body)
    if not (request or reply or rejected):
        reply = graph.check_data(exchange.request_body, body["data"])
    return request, reply, rejected
