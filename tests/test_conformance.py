"""The conformance checks accept what GitHub describes, and catch each kind of departure."""

from types import SimpleNamespace

import pytest

from tests.support.conformance import BOT, check_delivery, check_exchange

REPO = "/repos/demo/project"
API = f"https://api.github.com{REPO}"
SHA = "a" * 40
LABEL = {
    "id": 1,
    "node_id": "LA_1",
    "url": f"{API}/labels/bug",
    "name": "bug",
    "description": None,
    "color": "ff0000",
    "default": False,
    "archived_at": None,
    "archived_by": None,
}
REF = {
    "ref": "refs/heads/jobcard/1-abc",
    "node_id": "REF_1",
    "url": f"{API}/git/refs/heads/jobcard/1-abc",
    "object": {"type": "commit", "sha": SHA, "url": f"{API}/git/commits/{SHA}"},
}
ERROR = {"message": "No", "documentation_url": "https://docs.github.com/rest"}
USER_URLS = (
    "url avatar_url html_url followers_url following_url gists_url starred_url subscriptions_url "
    "organizations_url repos_url events_url received_events_url"
)
USER = {
    **dict.fromkeys(USER_URLS.split(), "https://api.github.com/users/ada"),
    **{"login": "ada", "id": 1, "node_id": "U_1", "gravatar_id": "", "type": "User"},
    "site_admin": False,
}
READY = """
mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft n: number } }
}
"""


def check(method, path, status, reply, *, query=None, body=None, actor=BOT):
    exchange = SimpleNamespace(
        method=method,
        path=path,
        query=query or {},
        request_body=body,
        status=status,
        response_body=reply,
        actor=actor,
    )
    return check_exchange(exchange)


def check_graphql(query, reply, *, variables=None, actor=BOT):
    body = {"query": query, "variables": variables}
    return check("POST", "/graphql", 200, reply, body=body, actor=actor)


def check_ready(pull_request, *, query=READY, variables=None):
    reply = {"data": {"markPullRequestReadyForReview": {"pullRequest": pull_request}}}
    return check_graphql(query, reply, variables={"id": "PR_1"} if variables is None else variables)


def without(mapping, name):
    return {key: value for key, value in mapping.items() if key != name}


def assert_one(problems, *words):
    assert len(problems) == 1, problems
    assert all(word in problems[0] for word in words), problems


@pytest.mark.parametrize(
    ("method", "path", "status", "reply"),
    [
        ("GET", f"{REPO}/labels", 200, [LABEL]),
        ("GET", "/repositories/7/labels", 200, [LABEL]),
        ("GET", f"{REPO}/labels/area/ui", 200, LABEL),
        ("GET", f"{REPO}/git/ref/heads/jobcard/1-abc", 200, REF),
        (
            "GET",
            f"{REPO}/commits/jobcard/1-abc/check-runs",
            200,
            {"total_count": 0, "check_runs": []},
        ),
        ("GET", f"{REPO}/issues/comments", 200, []),
        ("GET", f"{REPO}/contents/docs/raw.txt", 200, None),
        ("DELETE", f"{REPO}/labels/bug", 204, None),
        ("GET", f"{REPO}/labels", 301, {**ERROR, "url": f"{API}/labels"}),
        ("GET", f"{REPO}/labels", 304, None),
        ("GET", f"{REPO}/labels", 429, ERROR),
        ("GET", f"{REPO}/labels", 422, {**ERROR, "errors": [{"code": "custom", "value": None}]}),
        ("GET", f"{REPO}/labels", 502, "<html>Bad gateway</html>"),
    ],
)
def test_what_github_would_send_conforms(method, path, status, reply):
    assert check(method, path, status, reply) == []


@pytest.mark.parametrize(
    ("status", "reply", "words"),
    [
        (200, [without(LABEL, "color")], ("/0", '"color" is a required')),
        (200, [{**LABEL, "id": "1"}], ("/0/id", "integer")),
        (200, [{**LABEL, "name": None}], ("/0/name", "string")),
        (200, [{**LABEL, "description": 1}], ("/0/description", "string")),
        (200, [{**LABEL, "url": "/labels/bug"}], ("/0/url", "uri")),
        (200, [{**LABEL, "archived_at": "yesterday"}], ("/0/archived_at", "date-time")),
        (200, None, ("array",)),
        (201, [LABEL], ("never gives this status",)),
        (301, ERROR, ('"url" is a required',)),
        (304, [LABEL], ("null",)),
        (404, without(ERROR, "message"), ('"message" is a required',)),
        (422, {**ERROR, "errors": [{"field": "name"}]}, ('"code" is a required',)),
        (500, {"error": "oops"}, ('"message" is a required',)),
    ],
)
def test_a_wrong_reply_is_caught(status, reply, words):
    assert_one(check("GET", f"{REPO}/labels", status, reply), "reply", *words)


@pytest.mark.parametrize(("method", "path"), [("GET", f"{REPO}/lables"), ("PUT", f"{REPO}/labels")])
def test_an_unknown_operation_is_caught_even_when_refused(method, path):
    assert_one(check(method, path, 404, ERROR, actor="maintainer"), "no such operation")


def test_parameters_are_read_as_their_types():
    query = {"state": "all", "per_page": "100", "labels": "1", "since": "2026-01-02T03:04:05Z"}
    assert check("GET", f"{REPO}/issues", 200, [], query=query) == []


@pytest.mark.parametrize(
    ("path", "query", "words"),
    [
        (f"{REPO}/issues", {"status": "all"}, "unknown query parameter 'status'"),
        (f"{REPO}/issues", {"state": "merged"}, "query parameter 'state'"),
        (f"{REPO}/issues", {"per_page": "many"}, "query parameter 'per_page'"),
        (f"{REPO}/issues/None", {}, "path parameter 'issue_number'"),
        ("/search/issues", {}, "missing query parameter 'q'"),
    ],
)
def test_a_wrong_parameter_is_caught(path, query, words):
    assert_one(check("GET", path, 404, ERROR, query=query), words)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"externalId": "1"}, "/externalId: unknown field"),
        ({"output": {"title": "", "summary": "", "body": ""}}, "/output/body: unknown field"),
        ({"output": {"title": ""}}, '"summary" is a required'),
        ({"conclusion": "green"}, "/conclusion"),
    ],
)
def test_a_wrong_body_is_caught(change, words):
    body = {"name": "test", "head_sha": SHA}
    assert check("POST", f"{REPO}/check-runs", 403, ERROR, body=body) == []
    assert_one(check("POST", f"{REPO}/check-runs", 403, ERROR, body=body | change), words)


def test_a_body_is_sent_exactly_where_one_is_described():
    assert_one(check("POST", f"{REPO}/labels", 201, LABEL), "a body is required")
    assert_one(check("GET", f"{REPO}/labels", 200, [], body={"page": 2}), "takes no JSON body")


def test_only_a_person_may_send_an_invalid_request_and_only_if_it_is_rejected():
    def create(status, reply, actor):
        return check("POST", f"{REPO}/labels", status, reply, body={"name": 1}, actor=actor)

    assert create(422, ERROR, "maintainer") == []
    assert_one(create(422, ERROR, BOT), "request", "/name")
    assert_one(create(201, LABEL, "maintainer"), "request", "/name")
    assert_one(create(422, without(ERROR, "message"), "maintainer"), "reply")


def test_graphql_that_fits_the_schema_conforms():
    assert check_ready({"isDraft": False, "n": 2}) == []
    assert check_ready(None) == []


def test_a_bad_graphql_request_is_caught():
    reply = {"isDraft": False, "n": 2}
    assert_one(check_ready(reply, query=READY.replace("isDraft", "draft")), "field 'draft'")
    assert_one(check_ready(reply, query="mutation {"), "Syntax Error")
    assert_one(check_ready(reply, variables={}), "$id")
    assert_one(check_ready(reply, variables={"id": "PR_1", "extra": 1}), "$extra")


@pytest.mark.parametrize(
    ("pull_request", "words"),
    [
        ({"n": 2}, "isDraft: selected, but missing"),
        ({"isDraft": None, "n": 2}, "non-nullable"),
        ({"isDraft": False, "n": "2"}, "not of type Int"),
        ({"isDraft": 0, "n": 2}, "not of type Boolean"),
        ({"isDraft": False, "n": 2, "title": ""}, "title: not selected"),
    ],
)
def test_graphql_data_must_fit_the_selection(pull_request, words):
    assert_one(check_ready(pull_request), words)


def test_graphql_fragments_are_followed():
    query = '{ node(id: "1") { id ...I } } fragment I on Issue { state author { login } }'
    issue = {"id": "1", "state": "OPEN", "author": {"login": "ada"}}
    assert check_graphql(query, {"data": {"node": issue}}) == []
    assert_one(check_graphql(query, {"data": {"node": {**issue, "state": "open"}}}), "IssueState")


def test_a_graphql_connection_needs_a_page_size():
    reply = {"data": {"viewer": {"issues": {"nodes": [{"number": 1}]}}}}
    assert check_graphql("{ viewer { issues(first: 1) { nodes { number } } } }", reply) == []
    assert_one(check_graphql("{ viewer { issues { nodes { number } } } }", reply), "`first`")


def test_a_graphql_refusal_excuses_only_a_person():
    refusal = {"errors": [{"message": "Field 'nope' doesn't exist on type 'Query'"}]}
    assert check_graphql("{ nope }", refusal, actor="maintainer") == []
    assert_one(check_graphql("{ nope }", refusal), "request", "nope")
    assert_one(check_graphql("{ viewer { id } }", {"errors": ["no"]}), "has no message")
    assert_one(check_graphql("{ viewer { id } }", {}), "neither data nor an error")


def test_a_webhook_is_checked_by_event_and_action():
    def deliver(payload, event="github_app_authorization"):
        return check_delivery(SimpleNamespace(event=event, payload=payload))

    revoked = {"action": "revoked", "sender": USER}
    assert deliver(revoked) == []
    assert_one(deliver(without(revoked, "sender")), '"sender" is a required')
    assert_one(deliver({**revoked, "sender": {**USER, "id": "1"}}), "/sender/id")
    assert_one(deliver({**revoked, "action": "granted"}), "no such event or action")
    assert_one(deliver(revoked, event="issues"), "no such event or action")
