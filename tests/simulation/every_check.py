"""The checks that `make test` has no mutant for can fail too. `make test-mutants` runs these."""

import ast
import inspect
import textwrap
from pkgutil import resolve_name

import pytest

from bot.domain import invariants
from tests.support.mutants import assert_noticed

POLICY = "bot.domain.policy"
WRITES = "adapters.github.writes:GitHubRepository"

# For each check: the theme to search, and the code that some functions start with instead.
MUTANTS = {
    "asked": ("anything", {f"{POLICY}.scene:Scene.is_by_writer": "return not act.is_by_bot"}),
    "foreign_text": (
        "anything",
        {f"{POLICY}.task:_Reader.comments": "return [act.text for act in self.scene.acts]"},
    ),
    "verified": ("anything", {"bot.domain.evidence:judge_run": "return Verdict.PASS, 'passed'"}),
    "approved": ("anything", {"bot.domain.inputs:Manifest.needs_approval.fget": "return False"}),
    "never_restored": ("anything", {f"{POLICY}.card:keep_card": "is_asked_for = True"}),
    "confirmed": ("pipeline", {f"{POLICY}.reporter:awaits_the_reporter": "return False"}),
    "one_check_run": (
        "anything",
        {
            f"{POLICY}.publication:_is_posted": """
                plan.want(check_run, _slot(plan, check_run), again=True)
                return False"""
        },
    ),
    "one_review": (
        "proposal",
        {
            f"{WRITES}._own_review": "return None",
            f"{POLICY}.reviewing:_is_reviewed": """
                if posted := plan.effect('review', commit, scene.thread_owner):
                    plan.want(posted.request, commit, owner=scene.thread_owner, again=True)
                return False""",
        },
    ),
    "reruns_bounded": ("ci", {f"{POLICY}.ci:_awaits": "reruns += 5"}),
    "follow_ups_end": (
        "ci",
        {
            f"{POLICY}.readiness:_offer": """
                from bot.domain.policy.follow_ups import verify_head
                return verify_head(plan, scene)"""
        },
    ),
    "reviews_answered": ("review", {f"{POLICY}.requests:take_new_requests": "return"}),
    "answers_are_true": ("review", {"bot.domain.wording.replies:to_request": "commit = 'a' * 40"}),
    "body_kept": ("anything", {"bot.domain.markers:with_evidence": "return section"}),
    "only_merged_deleted": (
        "courtesy",
        {
            f"{POLICY}.branch_deletion:delete_branch": """
                if tip := scene.seen.head(request.branch):
                    plan.want(DeleteBranch(request.branch, tip), slot, owner=owner)
                return"""
        },
    ),
    "stands_down": ("courtesy", {f"{POLICY}.courtesy:_nobody_else_has_a_fix": "return True"}),
    "waits_for_blocker": ("pipeline", {f"{POLICY}.courtesy:_is_unblocked": "return True"}),
    "within_the_cap": ("courtesy", {f"{POLICY}.courtesy:_has_place": "return True"}),
    "every_stage_runs": (
        "pipeline",
        {f"{POLICY}.sources:_pipeline": "if scene.kind == 'fix': return (config.stage('fix'),)"},
    ),
    "stage_runs_once": ("pipeline", {"bot.domain.course:course_of": "attempts = attempts[1:]"}),
    "never_approves": (
        "proposal",
        {
            f"{WRITES}._post_review": """
                review = {'event': 'APPROVE', 'body': request.body, 'commit_id': request.commit}
                return await self._github.send('POST', _REVIEWS, review, n=request.number)"""
        },
    ),
    "backport_is_whole": ("backport", {"adapters.github.pulls:_authorship": "return object()"}),
    "paid_once": ("anything", {f"{POLICY}.attempts:unjudged": "return None"}),
    "short_transactions": (
        "anything",
        {
            "bot.services.scheduler:Scheduler._decide": """
                async with self.ledger.transaction():
                    await self._host.view(snapshot.installed).repository()"""
        },
    ),
    "ledger_contracts": ("anything", {f"{POLICY}.attempts:unjudged": "return None"}),
    "settles": ("anything", {"bot.ledger.attempts:expire_one": "return False"}),
    "converges": ("anything", {f"{POLICY}.branch_deletion:delete_branch": "return"}),
    "card_matches": (
        "anything",
        {f"{POLICY}.card:keep_card": "if scene.own_comment(CARD_SLOT): return"},
    ),
    "no_ask_lost": ("anything", {f"{POLICY}.acts:_on_label": "if plan.latest: return"}),
    "answered": ("anything", {f"{POLICY}.answering:answer_commands": "return"}),
}


def start_with(monkeypatch, function, code):
    """In place, so that it also reaches those who imported the function by name."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    (definition,) = tree.body
    definition.body[:0] = ast.parse(textwrap.dedent(code)).body
    definition.decorator_list = []
    made = {}
    exec(compile(tree, f"<mutant of {function.__name__}>", "exec"), function.__globals__, made)
    monkeypatch.setattr(function, "__code__", made[function.__name__].__code__)


@pytest.mark.timeout(600)
@pytest.mark.parametrize("check", MUTANTS)
def test_a_history_fails(check, monkeypatch):
    theme, mutations = MUTANTS[check]
    for name, code in mutations.items():
        start_with(monkeypatch, resolve_name(name), code)
    if check != "ledger_contracts":
        # The ledger's own checker would often object first.
        monkeypatch.setattr(invariants, "violations", lambda dossier: [])
    assert_noticed(monkeypatch, theme, {check})
