from markdown_it import MarkdownIt

from tests.support.world import BOT


async def test_anyone_can_ask_for_help_and_status(world):
    await world.start()
    await world.file_issue()
    await world.say("/jobcard status", by=world.outsider)
    await world.say("/jobcard", by=world.outsider)
    await world.maintainer.label(world.number, "jobcard")
    await world.settle()
    await world.say("/jobcard status", by=world.outsider)
    await world.say("/jobcard dance")

    before, help_, after, unknown = await world.replies()
    assert "not working on this issue" in before
    assert "/jobcard approve SHA" in help_
    assert "Waiting for checks" in after
    assert "`dance` is not a command" in unknown


async def test_an_outsider_cannot_stop_work_or_draw_endless_replies(world):
    await world.start()
    await world.label_issue()
    for _ in range(8):
        await world.say("/jobcard stop", by=world.outsider)

    assert await world.standing() == ("waiting", "checks")
    assert len(await world.replies()) == 5
    await world.say("/jobcard status")
    assert len(await world.replies()) == 6


async def test_stop_during_an_attempt_refuses_its_result_and_records_that(world):
    await world.start()
    world.while_agent_works = lambda: world.say("/jobcard stop")
    await world.label_issue()

    assert await world.standing() == ("cancelled", "stopped")
    assert world.branches == []
    (refusal,) = await world.logged("refusal")
    assert (refusal.state, refusal.epoch) == ("old_epoch", 1)
    command = (await world.maintainer.comments(world.number))[-1]
    (reaction,) = await world.maintainer.every(f"issues/comments/{command['id']}/reactions")
    assert (reaction["user"]["login"], reaction["content"]) == (BOT, "+1")


async def test_removing_the_label_withdraws_what_was_not_yet_sent(world):
    await world.start()
    await world.label_issue(world.process.publisher)
    await world.maintainer.unlabel(world.number, "jobcard")
    await world.settle(world.process.publisher)
    await world.settle()

    assert await world.standing() == ("cancelled", "unlabelled")
    assert world.branches == []
    assert "The label was removed." in await world.card()


async def test_retry_after_failure_is_a_new_round_on_the_same_card(world):
    await world.start("verify: grep -q 42 answer.txt\nbudget: {attempts: 1}", "echo 0 > answer.txt")
    await world.label_issue()
    await world.restart(agent="echo 42 > answer.txt")
    await world.say("/jobcard retry")

    first, second = await world.all_work()
    assert (first.state, second.round) == ("failed", 2)
    assert first.work_id != second.work_id
    assert world.branches == [second.branch]
    assert "Waiting for checks" in await world.card()


async def test_retry_while_it_is_working_or_in_review_changes_nothing(world):
    await world.start()
    world.while_agent_works = lambda: world.say("/jobcard retry")
    await world.reach_review()
    await world.say("/jobcard retry")

    working, reviewing = await world.replies()
    assert "already working" in working
    assert "in review" in reviewing
    assert len(world.tasks) == 1


async def test_a_new_round_waits_while_the_last_ones_pull_request_is_open(world):
    await world.start()
    await world.label_issue()
    await world.maintainer.unlabel(world.number, "jobcard")
    await world.maintainer.label(world.number, "jobcard")
    await world.settle()
    assert await world.standing() == ("blocked", "earlier_pull_request")

    world.clock.now += 1
    await world.maintainer.close_pull_request(2)
    await world.settle()
    assert [each["state"] for each in await world.maintainer.pull_requests()] == ["closed", "open"]


async def test_a_command_works_on_the_pull_request_too(world):
    await world.start()
    await world.label_issue()
    await world.say("/jobcard status", on=2)
    await world.say("/jobcard stop", on=2)

    (reply,) = await world.replies(on=2)
    assert "Waiting for checks" in reply
    assert await world.standing() == ("cancelled", "stopped")


async def test_a_quoted_command_or_a_copied_card_is_only_text(world):
    await world.start()
    await world.label_issue()
    card = await world.card()
    copy = await world.say(card, by=world.outsider)
    await world.say("> /jobcard stop\n```\n/jobcard stop\n```\n<!--\n/jobcard stop\n-->")
    await world.report()

    assert "Ready for review" in await world.card()
    comments = {each["id"]: each["body"] for each in await world.maintainer.comments(world.number)}
    assert comments[copy["id"]] == card


async def test_foreign_words_stay_text_on_the_card_the_pull_request_and_the_commit(world):
    words = "@outsider fixes #1 [skip ci] ![i](http://127.0.0.1/i.png) <img src=x> ```"
    agent = f"echo 42 > answer.txt; printf '%s\\n' '{words}' '```' '</details>' '/jobcard stop'"
    await world.start(agent=agent)
    bystander = await world.file_issue("Unrelated")
    await world.label_issue(title=words)
    await world.report()
    pull_request = await world.pull_request()

    for markdown in (await world.card(), pull_request["body"]):
        html = MarkdownIt("gfm-like").render(markdown)
        assert "<img" not in html
        assert html.count("<details>") == html.count("</details>")
        assert "@outsider" not in markdown
        assert "\n/jobcard stop" not in markdown
    commit = await world.maintainer.request("GET", f"commits/{pull_request['head']['sha']}")
    assert "[skip ci]" not in commit["commit"]["message"] + pull_request["title"]
    await world.maintainer.merge(pull_request["number"], "squash")
    assert (await world.maintainer.issue(bystander))["state"] == "open"


async def test_a_diff_too_long_for_the_card_says_so(world):
    await world.start(agent="seq 42 90000 > answer.txt")
    await world.label_issue(by=world.outsider)

    assert "`jobcard diff demo/project#1`" in await world.card()


async def test_an_old_comment_edited_into_a_retry_does_not_revive_a_closed_issue(world):
    await world.start()
    await world.reach_review()
    old = await world.say("Nice.")
    await world.maintainer.merge(2)
    await world.settle()
    await world.maintainer.edit_comment(old["id"], "/jobcard retry")
    await world.wait(61)

    assert await world.standing() == ("completed", "merged")


async def test_a_retry_and_a_later_merge_seen_together_end_as_merged(world):
    await world.start()
    await world.reach_review()
    await world.maintainer.comment(world.number, "/jobcard retry")
    world.clock.now += 30
    await world.maintainer.merge(2)
    await world.settle()

    assert [work.reason for work in await world.all_work()] == ["merged"]


async def test_a_command_on_a_locked_issue_is_answered_once_it_is_unlocked(world):
    await world.start()
    await world.label_issue()
    await world.maintainer.lock(world.number)
    await world.say("/jobcard resolve")
    await world.maintainer.request("DELETE", f"issues/{world.number}/lock")
    await world.settle()

    assert len(await world.replies()) == 1


async def test_a_stop_that_names_other_work_leaves_the_fix_alone(world):
    await world.start()
    await world.label_issue()

    await world.say("/jobcard stop triage")
    await world.say("/jobcard stop 1.x", on=2)

    for thread in (1, 2):
        (reply,) = await world.replies(thread)
        assert "names no work here. Give one of these names, or none: `fix`." in reply
    assert await world.standing() == ("waiting", "checks")

    await world.say("/jobcard retry please")
    await world.say("/jobcard stop fix\nIt is not needed.")

    assert len(world.tasks) == 2
    assert await world.standing() == ("cancelled", "stopped")


async def test_a_stop_with_a_reason_stops_the_only_work_that_there_is(world):
    await world.start()
    await world.label_issue()

    await world.say("/jobcard stop this is the wrong approach")

    assert await world.standing() == ("cancelled", "stopped")
