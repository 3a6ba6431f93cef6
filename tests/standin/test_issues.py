import pytest

from lab.people import Refused
from tests.standin.support import REPO, announced, propose, status_of


def names(issue):
    return [label["name"] for label in issue["labels"]]


async def test_an_issue_filed_with_labels_sends_one_event_for_each(github, maintainer):
    await maintainer.open_issue("Bug", labels=["bug", "jobcard"])

    assert announced(github) == ["issues.opened", "issues.labeled", "issues.labeled"]
    assert [each.payload["label"]["name"] for each in github.deliveries[1:]] == ["bug", "jobcard"]
    assert names(github.deliveries[1].payload["issue"]) == ["bug", "jobcard"]


async def test_an_outsider_cannot_label_but_a_triager_can(outsider, triager):
    number = await outsider.open_issue("Bug", labels=["jobcard"])
    assert names(await outsider.issue(number)) == []
    with pytest.raises(Refused, match="403"):
        await outsider.label(number, "jobcard")

    await triager.label(number, "jobcard")

    assert names(await outsider.issue(number)) == ["jobcard"]
    with pytest.raises(Refused, match="403"):
        await triager.commit_file("README.md", "Mine")


@pytest.mark.parametrize("noisy", [True, False])
async def test_a_template_labels_in_the_outsiders_name(github, bot, noisy):
    github.behaviours.template_sends_labeled = github.behaviours.opened_lists_labels = noisy

    number = github.acts.file_from_template(REPO, "Bug", "Broken", ["jobcard"])

    [event] = await bot.every(f"issues/{number}/events")
    assert (event["event"], event["actor"]["login"]) == ("labeled", "outsider")
    assert ("issues.labeled" in announced(github)) == noisy
    assert bool(names(github.deliveries[0].payload["issue"])) == noisy


async def test_label_names_ignore_case(github, maintainer):
    await maintainer.request("POST", "labels", {"name": "Bug", "color": "ff0000"})
    assert await status_of(maintainer, "POST", "labels", {"name": "BUG"}) == 422
    number = await maintainer.open_issue("Bug", labels=["bug", "old"])

    await maintainer.request("PUT", f"issues/{number}/labels", {"labels": ["bUG", "new"]})

    assert [each["name"] for each in await maintainer.every("labels")] == ["Bug", "new", "old"]
    await maintainer.request("DELETE", "labels/NEW")
    assert await maintainer.every(f"issues/{number}/labels") == [
        await maintainer.request("GET", "labels/bug")
    ]
    await maintainer.request("DELETE", f"issues/{number}/labels")
    assert await status_of(maintainer, "DELETE", f"issues/{number}/labels/bug") == 404


async def test_outsiders_edit_only_their_own_words(maintainer, outsider):
    theirs, ours = await outsider.open_issue("Bug"), await maintainer.open_issue("Chore")
    comment, reply = await outsider.comment(ours, "Me too"), await maintainer.comment(ours, "Yes")

    await outsider.edit_issue(theirs, body="More detail")
    await outsider.edit_comment(comment["id"], "Me three")

    assert await status_of(outsider, "PATCH", f"issues/{ours}", {"body": "Mine"}) == 403
    assert await status_of(outsider, "DELETE", f"issues/comments/{reply['id']}") == 403
    await maintainer.delete_comment(comment["id"])
    assert await maintainer.comments(ours) == [reply]


async def test_labels_and_comments_move_an_issue_into_the_updated_list(clock, maintainer):
    labelled, discussed, quiet = [await maintainer.open_issue("Bug") for _ in range(3)]
    await maintainer.comment(quiet, "Old news")
    clock.now += 60
    await maintainer.comment(discussed, "News")
    clock.now += 60
    await maintainer.label(labelled, "jobcard")
    since = "2017-07-14T02:41:00Z"

    recent = await maintainer.every("issues", since=since, sort="updated", direction="asc")

    assert [issue["number"] for issue in recent] == [discussed, labelled]
    assert [each["number"] for each in await maintainer.every("issues", labels="JobCard")] == [1]
    comments = await maintainer.every("issues/comments", since=since, sort="updated")
    assert [comment["body"] for comment in comments] == ["News"]


async def test_a_pull_request_is_also_an_issue_with_another_id(github, maintainer):
    pull = await propose(maintainer)
    await maintainer.label(pull["number"], "jobcard")
    await maintainer.comment(pull["number"], "Looks good")

    [issue] = await maintainer.every("issues")

    assert issue["pull_request"]["url"] == pull["url"]
    assert 2**31 < issue["id"] != pull["id"]
    assert announced(github)[-2:] == ["pull_request.labeled", "issue_comment.created"]


async def test_the_timeline_keeps_order_within_one_second(maintainer):
    number = await maintainer.open_issue("Bug", labels=["jobcard"])
    await maintainer.comment(number, "Hello")
    await maintainer.unlabel(number, "jobcard")
    await maintainer.edit_issue(number, title="Crash")
    await propose(maintainer, body=f"See #{number}")
    await maintainer.open_issue("Code links nothing", f"`#{number}`\n````\n```\n#{number}\n````")
    await maintainer.close_issue(number)
    await maintainer.reopen(number)
    await maintainer.lock(number)

    timeline = await maintainer.every(f"issues/{number}/timeline")

    assert [entry["event"] for entry in timeline] == [
        *("labeled", "commented", "unlabeled", "renamed"),
        *("cross-referenced", "closed", "reopened", "locked"),
    ]
    assert len({entry["created_at"] for entry in timeline}) == 1
    assert len(await maintainer.every(f"issues/{number}/events")) == 6


async def test_a_lock_stops_the_app_but_not_a_maintainer(maintainer, bot):
    number = await maintainer.open_issue("Bug")
    await maintainer.lock(number)

    await maintainer.comment(number, "Enough")
    with pytest.raises(Refused, match=r"403.*issue is locked"):
        await bot.comment(number, "On it")

    await maintainer.request("DELETE", f"issues/{number}/lock")
    assert (await bot.comment(number, "On it"))["performed_via_github_app"]["slug"] == "jobcard"


async def test_a_comment_can_name_the_app_without_being_its_own(github, outsider):
    github.behaviours.people_comment_through_the_app = True

    comment = await outsider.comment(await outsider.open_issue("Bug"), "Hello")

    assert comment["performed_via_github_app"]["id"] == github.app.id
    assert comment["user"]["login"] == "outsider"


async def test_repeating_a_reaction_is_safe(maintainer, bot):
    comment = await maintainer.comment(await maintainer.open_issue("Bug"), "/jobcard status")
    path = f"issues/comments/{comment['id']}/reactions"

    statuses = [await status_of(bot, "POST", path, {"content": "eyes"}) for _ in range(2)]

    assert statuses == [201, 200]
    assert len(await bot.every(path)) == 1


@pytest.mark.parametrize(("in_bytes", "status"), [(False, 422), (True, 201)])
async def test_a_long_comment_meets_either_limit(github, maintainer, in_bytes, status):
    github.behaviours.body_limit_counts_bytes = in_bytes
    await maintainer.open_issue("Bug")

    assert (
        await status_of(maintainer, "POST", "issues/1/comments", {"body": "x" * 65_537}) == status
    )


async def test_issues_can_be_listed_by_creator_and_by_last_change(clock, outsider, maintainer, bot):
    for person in (outsider, maintainer, outsider):
        await person.open_issue("Bug")
    clock.now += 60
    await maintainer.comment(1, "Seen")

    for sort, expected in (("created", [3, 1]), ("updated", [1, 3])):
        listed = await bot.every("issues", creator="Outsider", sort=sort)
        assert [issue["number"] for issue in listed] == expected
