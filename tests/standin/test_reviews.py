import pytest

from lab.people import Refused
from tests.standin.support import announced, propose, status_of


@pytest.fixture
async def number(bot):
    return (await propose(bot))["number"]


async def test_a_review_sends_one_event_and_one_for_each_comment(github, number, bot, maintainer):
    remarks = [("fix.txt", 1, "Why?"), ("fix.txt", 1, "And how?")]

    review = await maintainer.review(number, "REQUEST_CHANGES", comments=remarks)

    assert announced(github, "pull_request_review") == [
        "pull_request_review.submitted",
        *["pull_request_review_comment.created"] * 2,
    ]
    assert github.deliveries[-3].payload["review"]["state"] == "changes_requested"
    assert [each["state"] for each in await bot.reviews(number)] == ["CHANGES_REQUESTED"]
    first, _ = await bot.review_comments(number)
    assert (first["line"], first["diff_hunk"]) == (1, "@@ -0,0 +1 @@\n+changed")
    assert "line" not in (await bot.every(f"pulls/{number}/reviews/{review['id']}/comments"))[0]
    assert (await maintainer.dismiss_review(number, review["id"]))["state"] == "DISMISSED"
    assert len(await bot.every(f"issues/{number}/timeline")) == 1


async def test_a_reply_adds_an_empty_review_that_goes_with_it(number, bot, maintainer, outsider):
    question = await maintainer.comment_on_line(number, "fix.txt", 1, "Why?")

    answer = await bot.reply(number, question["id"], "Because.")

    assert answer["in_reply_to_id"] == question["id"]
    assert [(r["state"], r["body"]) for r in await bot.reviews(number)] == [("COMMENTED", "")] * 2
    assert await status_of(outsider, "DELETE", f"pulls/comments/{answer['id']}") == 403
    await maintainer.request("PATCH", f"pulls/comments/{question['id']}", {"body": "How?"})
    await maintainer.delete_review_comment(question["id"])
    assert len(await bot.reviews(number)) == 1
    assert "in_reply_to_id" not in (await bot.review_comments(number))[0]


@pytest.mark.parametrize(
    ("event", "comments", "reason"),
    [
        ("APPROVE", [], "approve your own"),
        ("COMMENT", [], "leave a comment"),
        ("COMMENT", [("README.md", 1, "Untouched")], "Path could not be resolved"),
        ("COMMENT", [("fix.txt", 1, "Fine"), ("fix.txt", 2, "Past it")], "Line could not be"),
    ],
)
async def test_a_refused_review_leaves_nothing(number, bot, event, comments, reason):
    with pytest.raises(Refused, match=reason):
        await bot.review(number, event, comments=comments)

    assert await bot.reviews(number) == []


async def test_a_comment_follows_its_line_until_the_line_changes(number, bot, maintainer):
    await maintainer.comment_on_line(number, "fix.txt", 1, "Why?")

    await bot.commit_file("fix.txt", "above\nchanged\n", branch="fix")
    [moved] = await bot.review_comments(number)
    await bot.commit_file("fix.txt", "above\nmended\n", branch="fix")
    [outdated] = await bot.review_comments(number)

    assert (moved["line"], outdated["line"], outdated["original_line"]) == (2, None, 1)


async def test_a_review_is_hidden_while_pending_or_lagging(github, clock, number, bot, maintainer):
    github.faults.lag_reads(5, "reviews")
    pending = await maintainer.review(number, None, comments=[("fix.txt", 1, "Why?")])
    assert await bot.reviews(number) == announced(github, "pull_request_review") == []

    await maintainer.submit_review(number, pending["id"], "COMMENT")

    assert await bot.reviews(number) == await bot.review_comments(number) == []
    clock.now += 5
    assert len(await bot.reviews(number)) == len(await bot.review_comments(number)) == 1
