import pytest

import protocols
from bot.domain import effects, identities
from bot.domain.budget import Amount
from bot.domain.checks import judge_checks, overall
from bot.domain.commands import Command, names_commit, parse_command
from bot.domain.lifecycles import Reason
from bot.domain.markers import Checkpoint, checkpoint_of, lists_commit, marked
from bot.domain.observations import Check, Outcome, RequiredCheck
from bot.domain.records import Work
from bot.domain.wording import cards
from bot.domain.wording.reasons import WORDING


def test_derived_names_never_change():
    """What is on GitHub is found by these, so they are stored data."""
    work = identities.work_id("github.com", 1, 2, "fix", 1)
    checkpoint = Checkpoint(1, "event-3", Reason.REVIEW)
    card = marked(identities.effect_id(work, "comment", "card"), "Text", checkpoint)

    assert work == "ca04abf6853e4e46c84f9b8655c74f9f"
    assert identities.branch_name(work, 7) == "jobcard/7-90986bb20975"
    assert card == (
        "<!-- jobcard 6cf0210bc50928a79efdcfab7c21c6d0"
        " round=1 ask=event-3 reason=review text=69bc00b3 -->\nText"
    )
    assert checkpoint_of(card) == checkpoint
    assert checkpoint_of(f"> {card}") is None


def test_only_a_cards_marker_says_which_commits_are_its_own():
    checkpoint = Checkpoint(1, "event-3", Reason.APPROVAL)
    card = marked("0" * 32, "- Run 1 `ccccccc`, accepted", checkpoint, ["a" * 40, "b" * 40])

    assert " reason=approval accepted=aaaaaaa,bbbbbbb text=" in card
    assert checkpoint_of(card) == checkpoint
    typed = ("A" * 7, "b" * 40, "c" * 7, "aaa", "")
    assert [lists_commit(card, each) for each in typed] == [True, True, False, False, False]


@pytest.mark.parametrize("reason", Reason)
def test_every_reason_has_a_card_that_says_why_and_who_acts_next(reason):
    work = Work("w" * 32, "fix", 1, "b", "jobcard", "event-1", "maintainer", reason, 0, "1")
    text = cards.summary(
        cards.Facts(work, "demo/project#1", None, (), 0, 3, None, None, 1, Amount(), None)
    )

    assert text.startswith(f"### {WORDING[reason].icon} {WORDING[reason].headline}\n\n")
    assert f"\n\n**Next:** {WORDING[reason].owner} " in text
    assert len(text) < 400


def test_every_kind_of_effect_has_a_contract():
    assert set(protocols.load("effects")) == {each.kind for each in effects.Request.__args__}


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/jobcard stop", Command("stop")),
        ("  /Jobcard   STOP.\r\n", Command("stop")),
        ("Fine.\n\n/jobcard approve `ABC1234`", Command("approve", "ABC1234")),
        ("/jobcard\u00a0retry", Command("retry")),
        ("```\n/jobcard stop\n```\n/jobcard", Command("help")),
        ("Say `/jobcard stop`", None),
        ("    /jobcard stop", None),
        ("/jobcards stop", None),
        ("````\n```\n/jobcard stop", None),
    ],
)
def test_a_command_starts_a_line_of_plain_text(body, command):
    assert parse_command(body) == command


def test_a_commit_is_named_by_seven_characters_or_more_in_either_case():
    commit = "abc1234" + "0" * 33

    assert names_commit("ABC1234", commit)
    assert not names_commit("abc123", commit)
    assert not names_commit("abc1235", commit)


@pytest.mark.parametrize(
    ("check", "required", "outcome"),
    [
        (Check("test", "new", Outcome.PASSED), None, "passed"),
        (Check("test", "old", Outcome.PASSED), None, "skipped"),
        (Check("test", "old", Outcome.PASSED), [RequiredCheck("test")], "never started"),
        (Check("test", "new", Outcome.PASSED, is_ours=True), None, "skipped"),
        (Check("test", "new", Outcome.SKIPPED), None, "skipped"),
        (
            Check("test", "new", Outcome.PASSED, app_id=1),
            [RequiredCheck("test", 2)],
            "never started",
        ),
    ],
)
def test_a_check_counts_only_for_its_commit_and_from_the_right_app(check, required, outcome):
    assert overall(judge_checks("new", [check], [], required)) == outcome
