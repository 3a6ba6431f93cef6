"""One issue as GitHub shows it, in Jobcard's terms."""

import heapq
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from bot.domain import identities, kinds
from bot.domain.commands import Command, parse_command
from bot.domain.config import BrokenConfig, Config, for_labels
from bot.domain.effects import CARD_SLOT
from bot.domain.lifecycles import EffectState
from bot.domain.markers import effect_of
from bot.domain.observations import Act, Observation, PullRequest
from bot.domain.policy.plan import Plan


def command_of(act: Act) -> Command | None:
    return parse_command(act.text) if act.kind == "commented" and not act.is_by_bot else None


class Scene:
    def __init__(self, plan: Plan, seen: Observation) -> None:
        self._plan = plan
        self.seen = seen
        self.kind = plan.snapshot.key.kind
        self.target = kinds.backport_target(self.kind)
        self.repository = seen.repository()
        self.issue = seen.issue(plan.number)
        self.timeline = seen.timeline(plan.number)
        # A pull request has no fix of its own. That look only finds what else is asked for on it.
        is_fix_of_pull_request = self.kind == kinds.FIX and self.issue.is_pull_request
        self.has_branch = kinds.opens_pull_request(self.kind) and not is_fix_of_pull_request
        if self.target:
            # A merge closes the pull request, and is where a backport begins.
            source = seen.pull_request(plan.number)
            self.issue = replace(self.issue, is_open=not source or source.state != "closed")
            self.timeline = [a for a in self.timeline if a.kind not in ("closed", "reopened")]
        # The card and replies outlive a round, so their ids derive from the first.
        self.thread_owner = self.work_id(1)

    def work_id(self, round_: int, kind: str | None = None) -> str:
        repository_id, host = self._plan.snapshot.key.repository_id, self._plan.rules.host
        return identities.work_id(
            host, repository_id, self.issue.issue_id, kind or self.kind, round_
        )

    def branch(self, round_: int) -> str:
        return identities.branch_name(self.work_id(round_), self._plan.number)

    def branch_head(self, round_: int) -> str | None:
        prefix = f"{identities.BRANCH_PREFIX}{self._plan.number}-"
        return self.seen.branches(prefix).get(self.branch(round_)) if self.has_branch else None

    @property
    def default_head(self) -> str | None:
        return self.seen.head(self.repository.default_branch)

    @property
    def base_branch(self) -> str:
        """What the pull request is for. A person may have pointed it at another branch."""
        pull_request = self.pull_request(self._plan.work.round)
        return pull_request.base if pull_request else self.target or self.repository.default_branch

    @property
    def base_head(self) -> str | None:
        return self.seen.head(self.base_branch)

    @property
    def config(self) -> Config | BrokenConfig:
        return self.seen.config(self.default_head) if self.default_head else Config()

    @property
    def label(self) -> str:
        """The one to name to people: the work's own, or else the one that would start it."""
        if self._plan.latest and (self._plan.is_live or self.kind != kinds.FIX):
            return self._plan.work.label
        if self.target:
            return kinds.BACKPORT_LABEL + self.target
        if self.issue.is_pull_request:
            return kinds.REVIEW_LABEL
        labellings = [act.text for act in self.timeline if act.kind == "labeled"]
        ours = [label for label in labellings if self.kind_of_label(label) == self.kind]
        if ours:
            return ours[-1]
        return kinds.TRIAGE_LABEL if self.kind == kinds.TRIAGE else self.config.label

    @property
    def label_to_suggest(self) -> str:
        """With no work. Triage answers for any issue that might have been triaged unasked."""
        return self.config.label if self.kind == kinds.TRIAGE else self.label

    def kind_of_label(self, label: str) -> str | None:
        if self._plan.is_live and label.casefold() == self._plan.work.label.casefold():
            return self.kind
        if self.issue.is_pull_request:
            return kinds.of_pull_request_label(label)
        return for_labels(self.config).kind_of(label)

    def pull_request(self, round_: int) -> PullRequest | None:
        """The first pull request from the round's branch. Any later one is a duplicate."""
        if not self.has_branch:
            return None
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
        if self.kind == kinds.FIX and self.has_branch:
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
        issue = self.issue
        opening = Act("opened", issue.number, issue.number, issue.author, issue.created_at)
        return [opening, *heapq.merge(self.timeline, *threads, reviews, key=lambda act: act.at)]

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

    def has_card(self, kind: str, acts: Iterable[Act]) -> bool:
        card = identities.effect_id(self.work_id(1, kind), "comment", CARD_SLOT)
        return any(act.is_ours and effect_of(act.text) == card for act in acts)

    @property
    def timeline_trails(self) -> bool:
        """The issue shows a label, or a comment, that its timeline has not caught up with."""
        last = {
            a.text.casefold(): a.kind for a in self.timeline if a.kind in ("labeled", "unlabeled")
        }
        labels = {label for label, kind in last.items() if kind == "labeled"}
        comments = sum(act.kind == "commented" for act in self.timeline)
        return labels != self.issue.labels or comments < self.issue.comments

    def is_by_writer(self, act: Act) -> bool:
        return not act.is_by_bot and self.seen.can_write(act.actor)
