from pathlib import Path

from graphql import build_schema, find_breaking_changes

from lab.github.graphql_api import schema
from tests.standin.support import REPO, announced, narrowed, propose

PUBLISHED = Path(__file__).parents[1] / "tools/node_modules/@octokit/graphql-schema/schema.graphql"
HISTORY = """
query($id: ID!, $first: Int, $last: Int, $after: String) { node(id: $id) { ... on Issue {
  body lastEditedAt editor { login }
  userContentEdits(first: $first, last: $last, after: $after) {
    totalCount pageInfo { hasNextPage endCursor }
    nodes { editedAt deletedAt diff editor { login __typename } }
} } } }
"""
READY = """
mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}
"""


async def ask(person, query, **variables):
    return await person.request("POST", "/graphql", {"query": query, "variables": variables})


async def history(person, number, **page):
    node_id = (await person.issue(number))["node_id"]
    return (await ask(person, HISTORY, id=node_id, **page))["data"]["node"]


def test_the_schema_is_a_subset_of_githubs():
    published = build_schema(PUBLISHED.read_text(), assume_valid=True)

    assert find_breaking_changes(schema(), published) == []


async def test_a_draft_becomes_ready_once_and_can_go_back(github, bot):
    pull = await propose(bot, draft=True)

    replies = [await ask(bot, READY, id=pull["node_id"]) for _ in range(2)]

    ready = {"data": {"markPullRequestReadyForReview": {"pullRequest": {"isDraft": False}}}}
    assert replies == [ready, ready]
    assert announced(github).count("pull_request.ready_for_review") == 1
    back = READY.replace("markPullRequestReadyForReview", "convertPullRequestToDraft")
    await ask(bot, back, id=pull["node_id"])
    assert (await bot.pull_request(1))["draft"]


async def test_failures_come_inside_a_200(github, clock, bot, outsider):
    pull = await propose(bot, draft=True)
    weak = await narrowed(github, clock.now, permissions={"pull_requests": "write"})

    assert (await ask(weak, READY, id=pull["node_id"]))["errors"][0]["type"] == "FORBIDDEN"
    assert (await ask(bot, READY, id="PR_none"))["errors"][0]["type"] == "NOT_FOUND"
    as_issue = '{ repository(owner: "demo", name: "project") { issue(number: 1) { id } } }'
    assert (await ask(bot, as_issue))["data"] == {"repository": {"issue": None}}
    assert "data" not in await ask(outsider, "{ nonsense }")


async def test_edit_history_is_newest_first_and_gains_the_original(clock, outsider, bot):
    number = await outsider.open_issue("Bug", "First")
    await outsider.edit_issue(number, title="A title is no revision")
    assert (await history(bot, number, first=10))["userContentEdits"]["totalCount"] == 0
    clock.now += 60

    await bot.edit_issue(number, body="Second")

    issue = await history(bot, number, first=10)
    newest, original = issue["userContentEdits"]["nodes"]
    assert (newest["diff"], newest["editedAt"]) == ("Second", issue["lastEditedAt"])
    assert newest["editor"] == {"login": "jobcard", "__typename": "Bot"}
    assert (original["diff"], original["editedAt"]) == ("First", "2017-07-14T02:40:00Z")


async def test_edit_history_pages_and_forgets_the_middle(outsider, bot):
    number = await outsider.open_issue("Bug", "0")
    for text in range(1, 102):
        await outsider.edit_issue(number, body=str(text))

    first = (await history(bot, number, first=98))["userContentEdits"]
    rest = await history(bot, number, first=98, after=first["pageInfo"]["endCursor"])

    assert (first["totalCount"], first["pageInfo"]["hasNextPage"]) == (100, True)
    assert [node["diff"] for node in rest["userContentEdits"]["nodes"]] == ["3", "0"]
    greedy = await ask(outsider, HISTORY, id=(await bot.issue(number))["node_id"], first=101)
    assert greedy["errors"][0]["type"] == "EXCESSIVE_PAGINATION"


async def test_a_deleted_revision_loses_only_its_text(github, outsider, bot):
    number = await outsider.open_issue("Bug", "First")
    await outsider.edit_issue(number, body="Second")

    github.acts.delete_revision(REPO, number, 0)

    [original] = (await history(bot, number, last=1))["userContentEdits"]["nodes"]
    assert (original["diff"], original["editor"]["login"]) == (None, "outsider")
    assert original["deletedAt"]
