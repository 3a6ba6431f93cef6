"""One issue as GitHub shows it, in Jobcard's terms."""

import heapq
from functools import cached_property

from bot.domain import identities
from bot.domain.commands import parse_command
from bot.domain.config import BrokenConfig, Config
from bot.domain.lifecycles import EffectState
from bot.domain.markers import effect_of
from bot.domain.observations import Act, Observation, PullRequest
from bot.domain.policy.plan import Plan

CARD_SLOT = "card"


def is_retry(act: Act) -> bool:
    command = parse_command(act.text) if act.kind == "commented" else None
    return command is not None and command.name == "retry"


class Scene:
    def __init__(self, plan: Plan, seen: Observation) -> None:
        self._plan = plan
        self.seen = seen
        self.repository = seen.repository()
        self.issue = seen.issue(plan.number)
        self.timeline = seen.timeline(plan.number)
        # The card and replies outlive a round, so their ids derive from the first.
        self.thread_owner = self.work_id(1)

    def work_id(self, round_: int) -> str:
        repository_id = self._plan.snapshot.key.repository_id
        host = self._plan.rules.host
        return identities.work_id(host, repository_id, self.issue.issue_id, identities.FIX, round_)

    def branch(self, round_: int) -> str:
        return identities.branch_name(self.work_id(round_), self._plan.number)

    def branch_head(self, round_: int) -> str | None:
        prefix = f"{identities.BRANCH_PREFIX}{self._plan.number}-"
        return self.seen.branches(prefix).get(self.branch(round_))

    @property
    def default_head(self) -> str | None:
        return self.seen.head(self.repository.default_branch)

    @property
    def base_branch(self) -> str:
        """What the pull request is for. A person may have pointed it at another branch."""
        pull_request = self.pull_request(self._plan.work.round)
        return pull_request.base if pull_request else self.repository.default_branch

    @property
    def base_head(self) -> str | None:
        return self.seen.head(self.base_branch)

    @property
    def config(self) -> Config | BrokenConfig:
        return self.seen.config(self.default_head) if self.default_head else Config()

    @property
    def label(self) -> str:
        return self._plan.work.label if self._plan.is_live else self.config.label

    def pull_request(self, round_: int) -> PullRequest | None:
        """The first pull request from the round's branch. Any later one is a duplicate."""
        work = self._plan.latest
        if work and work.round == round_:
            opened = self._plan.effect("pull_request")
            is_opened = opened and opened.state is EffectState.COMMITTED
            if number := work.pull_request or (opened.remote_id if opened and is_opened else None):
                return self.seen.pull_request(number)
        return next(iter(self.seen.pull_requests(self.branch(round_))), None)

    @cached_property
    def _pull_request_numbers(self) -> list[int]:
        snapshot = self._plan.snapshot
        known = [each.remote_id for each in snapshot.effects if each.kind == "pull_request"]
        known += [snapshot.work.pull_request] if snapshot.work else []
        # The timeline's links are what a ledger that was lost has to go by.
        known += [act.act_id for act in self.timeline if act.kind == "linked"]
        return sorted(set(filter(None, known)))

    @cached_property
    def reviews(self) -> list[Act]:
        return [act for number in self._pull_request_numbers for act in self.seen.reviews(number)]

    @cached_property
    def review_comments(self) -> list[Act]:
        reviewed = sorted({act.thread for act in self.reviews})
        return [act for number in reviewed for act in self.seen.review_comments(number)]

    @cached_property
    def acts(self) -> list[Act]:
        """The issue's timeline, with what was said on every round's pull request merged in."""
        threads = [self.seen.comments(number) for number in self._pull_request_numbers]
        reviews = sorted(self.reviews, key=lambda act: act.at)
        return list(heapq.merge(self.timeline, *threads, reviews, key=lambda act: act.at))

    @cached_property
    def own_comments(self) -> dict[str, list[Act]]:
        """By effect id, oldest first. Quotes copy markers, so the author counts too."""
        comments: dict[str, list[Act]] = {}
        for act in (*self.acts, *self.review_comments):
            if act.kind != "reviewed" and act.is_ours and (effect_id := effect_of(act.text)):
                comments.setdefault(effect_id, []).append(act)
        return comments

    def comment_effect_id(self, slot: str, kind: str = "comment") -> str:
        return identities.effect_id(self.thread_owner, kind, slot)

    def own_comment(self, slot: str, kind: str = "comment") -> Act | None:
        return next(iter(self.own_comments.get(self.comment_effect_id(slot, kind), ())), None)

    @property
    def timeline_trails(self) -> bool:
        """The issue shows a label, or a comment, that its timeline has not caught up with."""
        labellings = [act.kind for act in self.timeline if act.names_label(self.label)]
        is_labelled = self.label.casefold() in self.issue.labels
        comments = sum(act.kind == "commented" for act in self.timeline)
        return is_labelled != (labellings[-1:] == ["labeled"]) or comments < self.issue.comments

    def is_by_writer(self, act: Act) -> bool:
        return not act.is_by_bot and self.seen.can_write(act.actor)
