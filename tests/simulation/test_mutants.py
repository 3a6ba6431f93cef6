"""With any one safeguard removed, a history fails the check that the safeguard exists for."""

from dataclasses import replace
from functools import partial

import pytest
from typer.testing import CliRunner

from adapters.github.ci import CiReads
from adapters.github.listings import Listings
from bot.domain import answers, invariants, sending
from bot.domain.policy import ci
from bot.ledger import attempts
from bot.services import reading
from bot.services.publisher import Publisher
from lab.simulation.__main__ import app
from lab.simulation.git import SimulatedGit
from tests.support.mutants import assert_noticed


def without_fence(monkeypatch):
    monkeypatch.setattr(attempts, "FENCED_WRITE", attempts.write_if(attempts.IS_CURRENT_ATTEMPT))


def without_attempt_check(monkeypatch):
    monkeypatch.setattr(attempts, "FENCED_WRITE", attempts.write_if(attempts.IS_CURRENT_EPOCH))


def without_look_up(monkeypatch):
    async def presume_lost(self, taken):
        return partial(sending.unsent, taken.effect, "presumed lost", None)

    monkeypatch.setattr(Publisher, "_look_up", presume_lost)
    # The ledger's own checker would object first. The duplicate itself is the better proof.
    monkeypatch.setattr(invariants, "violations", lambda dossier: [])


def without_compare_and_swap(monkeypatch):
    push = SimulatedGit.push

    async def force(self, remote, artifact, branch, expected):
        while True:
            result = await push(self, remote, artifact, branch, self._repository.tip(branch))
            if result.outcome != "stale":
                return result

    monkeypatch.setattr(SimulatedGit, "push", force)


def without_sha_binding(monkeypatch):
    checks = CiReads.checks

    async def with_the_parents(self, commit):
        found = await checks(self, commit)
        for parent in (await self._github.get("/git/commits/{sha}", sha=commit))["parents"]:
            found += [replace(each, commit=commit) for each in await checks(self, parent["sha"])]
        return found

    monkeypatch.setattr(CiReads, "checks", with_the_parents)


def without_reruns(monkeypatch):
    monkeypatch.setattr(ci, "_is_running_again", lambda *arguments: False)


def without_list_of_labels(monkeypatch):
    def unfiltered(does, answer, labels, issues):
        return answers.checked(does, answer, answer.get("labels", ()), issues)

    monkeypatch.setattr(reading, "checked", unfiltered)
    monkeypatch.setattr(invariants, "violations", lambda dossier: [])


# The theme to search, and the checks of which one must fail.
MUTANTS = {
    without_fence: ("anything", {"no_stale_write"}),
    without_attempt_check: ("anything", {"no_stale_write"}),
    without_look_up: ("anything", {"one_card", "one_reply", "one_pull_request"}),
    without_compare_and_swap: ("anything", {"never_overwritten"}),
    without_sha_binding: ("ci", {"ready_on_green"}),
    without_reruns: ("ci", {"repair_on_failure"}),
    without_list_of_labels: ("triage", {"labels_are_listed"}),
}


@pytest.mark.timeout(600)
@pytest.mark.parametrize("mutate", MUTANTS, ids=lambda mutate: mutate.__name__)
def test_a_history_notices(mutate, monkeypatch):
    mutate(monkeypatch)
    assert_noticed(monkeypatch, *MUTANTS[mutate])


def test_a_crash_that_a_service_only_logs_fails_the_run_and_names_its_replay(monkeypatch):
    monkeypatch.delattr(Listings, "issues_since")

    run = CliRunner().invoke(app, ["--seeds", "1", "--first", "2"])

    assert "Seed 2 failed no_crash: AttributeError" in run.output
    assert "python -m lab.simulation --replay 2" in run.output
    assert run.exit_code == 1
