"""Counts what the App did to the stand-in. Nothing here reads the ledger."""

from collections.abc import Mapping
from dataclasses import dataclass

from lab.drill import story
from lab.github import StandIn
from lab.install import REPOSITORY


@dataclass(frozen=True)
class Copies:
    """Of something that should exist once: how many were ever made, and how many are there now."""

    made: int
    showing: int


@dataclass(frozen=True)
class Tally:
    duplicates: int = 0
    lost: int = 0
    # Second copies that the trial itself made land late, and that the App has removed.
    converged: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.duplicates + other.duplicates,
            self.lost + other.lost,
            self.converged + other.converged,
        )


def judge(copies: Mapping[str, Copies], sent_late: Mapping[str, int]) -> dict[str, Tally]:
    """Any other second copy counts even once it is removed: people were notified of it."""
    verdict = {}
    for subject, each in copies.items():
        extra = max(each.made - 1, 0)
        converged = min(extra, each.made - each.showing, sent_late.get(subject, 0))
        verdict[subject] = Tally(extra - converged, int(not each.showing), converged)
    return verdict


def count_copies(github: StandIn) -> dict[str, Copies]:
    repository, app = github.repository(REPOSITORY), github.app
    approval = next(
        (each for each in repository.comments.values() if each.body.startswith(story.APPROVE)), None
    )
    commit = approval.body.removeprefix(story.APPROVE) if approval else None
    reactions = sum(each.author == app.account for each in approval.reactions) if approval else 0
    pushes = [each for each in github.pushes if each.actor == app.account.login]
    tips = list(repository.branches.values())
    pulls = [each for each in repository.open_pull_requests if each.head_sha == commit]
    readied = [
        event
        for pull in repository.pull_requests
        for event in pull.events
        if event.kind == "ready_for_review"
    ]
    runs = [each for each in repository.check_runs.values() if each.suite.app is app]
    is_card_final = int(story.card_says(github, "review"))
    return {
        "card": _comments(github, are_cards=True),
        "reply": _comments(github, are_cards=False),
        "reaction": Copies(reactions, reactions),
        "push": Copies(sum(not each.refusal for each in pushes), tips.count(commit or "")),
        "pull_request": Copies(len(repository.pull_requests), len(pulls)),
        "check_run": Copies(len(runs), sum(each.suite.head_sha == commit for each in runs)),
        "ready": Copies(len(readied), sum(not each.draft for each in pulls)),
        "card_edit": Copies(is_card_final, is_card_final),
    }


def _comments(github: StandIn, *, are_cards: bool) -> Copies:
    posted = [
        each.request_body["body"]
        for each in github.exchanges
        if (each.actor, each.status) == (github.app.account.login, 201)
        and each.path.endswith("/comments")
    ]
    showing = [each.body for each in story.own_comments(github)]
    return Copies(
        made=sum(story.is_card(body) == are_cards for body in posted),
        showing=sum(story.is_card(body) == are_cards for body in showing),
    )
