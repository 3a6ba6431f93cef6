import json

import pytest
from pydantic import SecretStr

from bot.cli.settings import AgentSettings
from bot.cli.workshop import make_agents
from bot.ledger import transcripts
from tests.support.processes import jobcard
from tests.support.world import CONFIG, FIXES


def reporting(**report):
    return f"echo '{json.dumps(report)}' > \"$JOBCARD_REPORT_FILE\""


async def test_a_question_is_shown_and_a_maintainers_answer_resumes_the_work(world):
    asks = reporting(outcome="blocked", question="Which number, @outsider?")
    await world.start(agent=f'if grep -q Forty "$JOBCARD_TASK_FILE"; then {FIXES}; else {asks}; fi')
    await world.file_issue()
    await world.say("An earlier remark.")
    world.clock.now += 1
    await world.maintainer.label(world.number, "jobcard")
    await world.settle()
    await world.say("Forty, SMUGGLED.", by=world.outsider)
    assert await world.standing() == ("blocked", "question")
    assert "Which number" in await world.card()
    assert "@outsider" not in await world.card()

    await world.say("Forty-two.")
    assert await world.causes() == ["question", "accepted"]
    assert "Which number" in world.tasks[1]
    assert "SMUGGLED" not in world.tasks[1]


async def test_an_agent_that_says_a_person_is_needed_publishes_nothing(world):
    await world.start(agent=f"{FIXES}; {reporting(outcome='manual', summary='Rotate it by hand.')}")
    await world.label_issue()

    assert await world.standing() == ("blocked", "needs_a_person")
    assert "Rotate it by hand." in await world.card()
    assert world.branches == []


async def test_the_agent_names_the_pull_request_and_its_claim_of_success_counts_for_nothing(world):
    report = reporting(outcome="done", title="Answer 42, fixes #7", summary="All tests pass.")
    wrong_at_first = 'grep -q rejected "$JOBCARD_TASK_FILE" || echo 0 > answer.txt'
    await world.start(agent=f"{FIXES}; {wrong_at_first}; {report}")
    await world.label_issue()

    pull_request = await world.pull_request()
    assert await world.causes() == ["verify_failed", "accepted"]
    assert pull_request["title"] == "Answer 42, fixes #\u20607"
    assert "All tests pass." in pull_request["body"]


async def test_a_retry_escalates_to_another_agent(world):
    await world.start(agent="echo 0 > answer.txt", escalation_agent_command=FIXES, escalate_after=2)
    await world.label_issue()

    assert await world.causes() == ["verify_failed", "verify_failed", "accepted"]


async def test_the_agent_gets_what_github_showed_with_outsiders_words_marked(world):
    await world.start()
    await world.file_issue(body="Fix\u200b it.<!-- SMUGGLED -->", by=world.outsider)
    await world.say("Use `<!-- this -->`.")
    await world.maintainer.label(world.number, "jobcard")
    await world.settle()

    untrusted, trusted = world.tasks[0].split("\n<untrusted-")[1].split("</untrusted-")
    assert untrusted.endswith("# The answer is wrong\n\nFix it.\n")
    assert "Use `<!-- this -->`." in trusted


async def test_a_refused_host_shows_on_the_card(world):
    fetch = "import urllib.request as u; u.urlopen('http://unlisted.invalid/')"
    await world.start(f"{CONFIG}hosts: listed.invalid", f'python3 -c "{fetch}"; {FIXES}')
    await world.label_issue()

    assert "refused access to `unlisted.invalid`" in await world.card()


async def test_transcripts_are_kept_without_secrets_and_within_their_quota(world, new_database):
    await world.start(agent="echo 0 > answer.txt; echo Found ghp_$(printf %036d 7) there")
    await world.label_issue()
    first, second, third = (await world.snapshot()).attempts
    world.clock.now += 1
    async with world.ledger.transaction() as tx:
        assert await transcripts.get(tx, first.attempt_id) == "Found [GitHub token removed] there"
        await transcripts.store(tx, third.attempt_id, "The newest", quota_bytes=30)
        assert await transcripts.get(tx, second.attempt_id) is None

    _, output, _ = await jobcard("logs", "demo/project#1", DATABASE_URL=new_database.urls[0])
    assert output.endswith("=== Run 3 (fix), command: verify_failed\nThe newest\n")


def test_an_escalation_to_another_provider_needs_a_key_of_its_own():
    settings = AgentSettings.model_construct(
        agent_command="true",
        model="claude-sonnet-4-5",
        model_key=SecretStr("for-the-first-only"),
        escalation_model="gpt-5",
    )

    with pytest.raises(ValueError, match="JOBCARD_ESCALATION_MODEL_KEY must be set"):
        make_agents(settings)
