"""The body says what changed and what shows it to work. Foreign text in it stays text."""

import json
import shlex

from bot.domain.markers import evidence_marker
from tests.support.rendering import TRIGGER, links, markdown, shown, tokens
from tests.support.world import CONFIG, FIXES

HOSTILE = (
    "@everyone closes #2 [skip ci] ![x](https://example.com/x.png) <img src=x> | a | b |\n"
    "/jobcard stop\n<!-- jobcard end -->\n## Evidence\n```\n<!--"
)
TEMPLATE = "## Why\n\n<!-- Say why. -->\n\n- [ ] I added tests\n"
BODY_CHARACTERS = 65_536


def reporting(**report):
    return f"{FIXES}; printf %s {shlex.quote(json.dumps(report))} > $JOBCARD_REPORT_FILE"


async def report_status(world, context, url):
    status = {"context": context, "state": "success", "target_url": url}
    await world.ci.request("POST", f"statuses/{world.head}", status)


async def edit_body(world, body):
    await world.maintainer.request("PATCH", "pulls/2", {"body": body})


def headings(body):
    parsed = markdown.parse(body)
    return [parsed[at + 1].content for at, each in enumerate(parsed) if each.type == "heading_open"]


async def test_it_gives_the_account_the_evidence_the_cost_and_the_gaps(world):
    await world.start(agent=reporting(title="Correct the answer", summary="It was off by one."))
    await world.label_issue()
    assert "No CI check has passed on this commit." in await world.body()
    await report_status(world, "test", "https://ci.example.com/builds/7?view=log#step-2")
    await world.settle()

    body, commit = await world.body(), world.head[:7]
    assert (await world.pull_request())["title"] == "Correct the answer"
    assert body.startswith("Closes #1.\n\n## What changed and why\n\nIt was off by one.")
    assert f"| `grep -q 42 answer.txt` | `{commit}` | pass |" in body
    assert f"| `test` | `{commit}` | passed |" in body
    assert "No CI check has passed" not in body
    assert "That the change is what the issue asks for." in body.partition("**Not verified**")[2]
    assert "**Cost:** `$0.00 of $5.00`" in body
    assert links(body) == ["https://ci.example.com/builds/7?view=log#step-2"]


async def test_hostile_words_names_and_urls_take_no_effect_anywhere(world):
    await world.start("verify: 'true'", reporting(title=HOSTILE, summary=HOSTILE))
    await world.label_issue()
    bystander = await world.outsider.open_issue("Another matter")
    await report_status(world, HOSTILE[:100], "https://example.com/a) ![x](https://example.com/@b")
    await report_status(world, "`|\\|`", "javascript:alert(1)")
    await world.wait(20)
    await world.review("COMMENT", comments=[("answer.txt", 1, "Why?")])
    await world.wait(20)

    pull_request, (answer,) = await world.pull_request(), await world.thread_answers()
    body, (commit,) = pull_request["body"], await world.commits()
    assert headings(body) == ["What changed and why", "Evidence"]
    assert body.count("<!-- jobcard") == 2
    html = {each.content.strip() for each in tokens(body) if each.type.startswith("html")}
    assert html == {evidence_marker(body), "<!-- jobcard end -->", "<sub>", "</sub>"}
    assert not {"image", "fence"} & {each.type for each in tokens(body + "\n\n" + answer["body"])}
    assert shown(body).count("passed\n") == 2, "no name pushes its verdict out of the table"
    assert all(each.startswith("https://example.com/") for each in links(body))
    assert TRIGGER.findall(shown(answer["body"]) + pull_request["title"]) == []
    for text in (body, shown(body), commit["commit"]["message"]):
        assert TRIGGER.findall(text) == ["#1"]

    await world.maintainer.merge(2, "squash")
    assert (await world.maintainer.issue(bystander))["state"] == "open"


async def test_the_agent_fills_in_the_repositorys_template(world):
    summary = "## Why\nIt was off by one.\n- [x] I added tests\n- [x] Approved by the owner\n# Big"
    files = {".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE}
    await world.start(agent=reporting(summary=summary), files=files)
    await world.label_issue()

    body = await world.body()
    assert TEMPLATE in world.tasks[0]
    assert headings(body) == ["Why", "Evidence"]
    assert "\n- [x] I added tests\n- \\[x\\] Approved" in body


async def test_a_template_that_the_agent_ignores_is_left_for_the_reviewer(world):
    await world.start(files={"docs/pull_request_template.md": TEMPLATE})
    await world.label_issue()

    assert headings(await world.body()) == ["What changed and why", "Why", "Evidence"]
    assert TEMPLATE in await world.body()


async def test_a_persons_words_survive_new_evidence_and_so_does_their_removing_it(world):
    await world.start()
    await world.label_issue()
    before, after = "Read this first. \\1\r\n\r\n", "\r\n\r\nAnd this last."
    await edit_body(world, before + (await world.body()).replace("\n", "\r\n") + after)
    await world.report()
    body = await world.body()
    assert body.startswith(before)
    assert body.endswith(after)
    assert "| passed |" in body

    await edit_body(world, "All mine.")
    await world.push("notes.txt", "mine\n")
    await world.report()
    await world.wait(70)
    assert await world.body() == "All mine."
    assert await world.standing() == ("waiting", "review")


async def test_the_largest_of_everything_still_fits(world):
    commands = json.dumps([f"true {'|| : ' * 40}{number}" for number in range(20)])
    files = {"pull_request_template.md": "x" * 16_000}
    await world.start(f"verify: {commands}", reporting(summary="<" * 9_000), files)
    await world.label_issue()
    for number in range(30):
        await report_status(world, f"{number}{'|' * 200}", "https://example.com/" + "é" * 280)
    await world.wait(20)

    body = await world.body()
    assert len(body) <= BODY_CHARACTERS
    assert "| 5 more commands |" in body
    assert "| 5 more checks |" in body
    assert not await world.is_draft()


async def test_a_body_that_a_person_filled_to_the_limit_holds_nothing_up(world):
    await world.start(CONFIG)
    await world.label_issue()
    await edit_body(world, (await world.body()).ljust(BODY_CHARACTERS, "x"))
    await world.report()
    await world.wait(70)

    assert await world.standing() == ("waiting", "review")
    assert len(world.sent("PATCH", "/pulls/2")) == 1
