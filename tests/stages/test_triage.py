"""Triage reads an issue, and only its checked answer comes out."""

from tests.stages.scripts import (
    VERIFIED,
    agent,
    cards_on,
    if_told,
    snapshot_of,
    stages_of,
    triages,
    was_sent,
)

LABELS = "triage: {labels: [bug, docs, needs info]}\n"
UNASKED = "triage: {new_issues: true, labels: bug}\n"
ASKS_ONCE = if_told("version 3", triages(labels=["bug"]), triages(questions=["Which version?"]))


async def labels_of(world):
    return sorted(each["name"] for each in (await world.maintainer.issue(world.number))["labels"])


async def ask_for_triage(world, **issue):
    await world.file_issue(**issue)
    await world.maintainer.label(world.number, "jobcard:triage")
    await world.settle()


async def test_triage_classifies_names_duplicates_and_labels_from_the_list_only(world):
    said = triages(
        summary="Ask @maintainer, closes #1 <img src=x>",
        labels=["BUG", "docs", "jobcard", "wontfix"],
        duplicates=[1, 2, 99],
    )
    await world.start(VERIFIED + LABELS, agent(triage=f"echo VANDAL > answer.txt; {said}"))
    await world.file_issue("An older report")
    await world.file_issue(by=world.outsider)
    await world.maintainer.label(world.number, "docs")
    await world.maintainer.unlabel(world.number, "docs")

    await world.maintainer.label(world.number, "jobcard:triage")
    await world.settle()

    card = await world.card()
    assert "Triage: Done" in card
    assert "**Triage**: bug" in card
    assert "It may be a duplicate of #1." in card
    assert "Ask @\u2060maintainer, closes \\#\u20601 \\<img src\\=x\\>" in card
    assert "1: An older report" in world.tasks[0]
    assert await labels_of(world) == ["bug", "jobcard:triage"]
    assert [(w.kind, w.state) for w in await world.all_work()] == [("triage", "completed")]
    assert list(world.repository.branches) == ["main"]
    assert not world.github.pushes
    assert not was_sent(world, "VANDAL")
    assert was_sent(world, "It may be a duplicate")

    await world.maintainer.unlabel(world.number, "bug")
    await world.say("/jobcard retry")

    assert len(world.tasks) == 2
    assert await labels_of(world) == ["jobcard:triage"]


async def test_new_issues_are_triaged_up_to_the_caps_of_each_author_and_each_day(world):
    caps = "triage: {new_issues: true, per_author_per_day: 1, per_day: 2}"
    await world.start(caps, agent())
    world.faults.drop_webhooks(times=None)

    for author in (world.outsider, world.outsider, world.outsider, world.triager, world.maintainer):
        await world.file_issue(by=author)
    await world.wait(61)

    triaged = [n for n in range(1, 6) if await world.bot_comments(n)]
    assert (triaged, len(world.tasks)) == ([1, 4], 2)

    world.faults.clear()
    world.clock.now += 24 * 3600
    await world.file_issue(by=world.outsider)
    await world.settle()

    assert "Triage: Done" in await world.card()
    assert len(world.tasks) == 3


async def test_nothing_is_triaged_without_opting_in_or_for_a_label_from_a_triager(world):
    await world.start(VERIFIED + LABELS, agent())

    await world.file_issue(by=world.outsider)
    await world.triager.label(world.number, "jobcard:triage")
    await world.wait(61)

    assert (world.tasks, await world.bot_comments()) == ([], [])


async def test_the_reporters_answer_resumes_triage_and_a_bystanders_does_not(world):
    await world.start(UNASKED, agent(triage=ASKS_ONCE))
    await world.file_issue(by=world.outsider)
    await world.settle()

    assert "Triage: More is needed" in await world.card()
    (question,) = await world.replies()
    assert "@outsider" in question
    assert "Which version?" in question

    await world.say("Me too, on version 3, says a bystander.", by=world.triager)
    assert len(world.tasks) == 1
    await world.say("It is version 3.", by=world.outsider)

    assert "Triage: Done" in await world.card()
    assert await labels_of(world) == ["bug"]
    assert "bystander" not in world.tasks[1]
    assert "The reporter's answers to triage are the exception." in await world.card()

    await world.lose_the_ledger()
    await world.say("/jobcard status")

    assert "The answer is off by one." in await world.card()
    assert len(world.tasks) == 2


async def test_a_reporter_is_questioned_twice_at_most(world):
    await world.start(UNASKED, agent(triage=triages(questions=["And then?"])))
    await world.file_issue(by=world.outsider)
    await world.settle()

    for _ in range(4):
        await world.say("Then nothing.", by=world.outsider)

    assert (len(world.tasks), len(await world.replies())) == (3, 2)
    assert "Triage: Done" in await world.card()


async def test_an_old_question_is_still_followed_after_the_ledger_is_lost(world):
    await world.start(UNASKED, agent(triage=ASKS_ONCE))
    await world.file_issue(by=world.outsider)
    await world.settle()
    world.clock.now += 2 * 24 * 3600

    await world.lose_the_ledger()
    await world.settle()
    await world.say("It is version 3.", by=world.outsider)

    assert "Triage: Done" in await world.card()
    assert len(await world.replies()) == 1


async def test_a_malformed_answer_is_a_flawed_attempt_and_the_next_is_told_why(world):
    wrong = triages(category="catastrophe", labels=["bug"])
    script = if_told("answer.category", "echo I think that it is a bug.", wrong)
    await world.start(LABELS + "budget: {attempts: 2}", agent(triage=script))

    await ask_for_triage(world)

    attempts = (await snapshot_of(world, "triage")).attempts
    assert [(each.state, each.cause) for each in attempts] == [("flawed", "malformed")] * 2
    card = await world.card()
    assert "Triage: No usable answer" in card
    assert 'the report has no "answer"' in card
    assert await labels_of(world) == ["jobcard:triage"]


async def test_with_triage_and_a_fix_on_one_issue_each_command_is_answered_once(world):
    await world.start(VERIFIED + UNASKED, agent())
    await world.file_issue()
    await world.maintainer.comment(world.number, "/jobcard help")
    await world.settle()
    await world.say("/jobcard status")

    help_, status = await world.replies()
    assert "Add the `jobcard` label" in help_
    assert "Triage: Done" in status

    # A triager's label starts nothing until a maintainer takes it up.
    await world.triager.label(world.number, "jobcard")
    await world.say("/jobcard retry")
    await world.wait(30)
    for command in ("status", "status triage", "help", "retry triage"):
        await world.say(f"/jobcard {command}")

    assert stages_of(world.tasks) == ["triage", "fix", "triage"]
    of_fix, of_triage, help_ = (await world.replies())[2:]
    assert "Ready for review" in of_fix
    assert "Triage: Done" in of_triage
    assert "Add the `jobcard` label" in help_
    assert set(await cards_on(world.maintainer, world.number)) == {"Triage", ""}


async def test_commands_on_issues_that_were_not_triaged_are_answered_once(world):
    await world.start(VERIFIED + UNASKED, agent())
    await world.file_issue()
    world.clock.now += 2 * 24 * 3600
    await world.say("/jobcard status")

    (reply,) = await world.replies()
    assert "adds the `jobcard` label" in reply

    await world.label_issue(world.process.worker)
    await world.maintainer.comment(world.number, "/jobcard status triage")
    await world.settle(world.process.worker)

    (reply,) = await world.replies()
    assert "Queued" in reply
    assert [work.kind for work in await world.all_work()] == ["fix"]


async def test_in_a_flood_the_caps_hold_and_each_new_issue_costs_one_page(world, monkeypatch):
    monkeypatch.setattr("adapters.github.listings._PAGE", 2)
    await world.start("triage: {new_issues: true, per_author_per_day: 1, per_day: 1}", agent())
    for _ in range(6):
        await world.file_issue(by=world.outsider)
    await world.settle()

    for author in (world.outsider, world.triager):
        before = len(world.sent("GET", "/issues"))
        await world.file_issue(by=author)
        await world.settle()
        assert len(world.sent("GET", "/issues")) == before + 1

    assert [n for n in range(1, 9) if await world.bot_comments(n)] == [1]
