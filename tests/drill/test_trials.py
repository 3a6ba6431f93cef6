import pytest

import protocols
from lab.drill.stories import STORIES
from lab.drill.trials import WORKER, Blow, Point, list_trials, share_jobs
from lab.github import StandIn
from lab.install import REPOSITORY

AROUND_A_WRITE = [
    Point.BEFORE_SENDING,
    Point.SENT_UNCOMMITTED,
    Point.COMMITTED_UNANSWERED,
    Point.ANSWERED_UNRECORDED,
    Point.RECORDED,
]


@pytest.mark.parametrize("kind", protocols.load("effects"))
def test_every_kind_of_effect_is_killed_at_all_five_points(kind):
    last_strikes = [trial.strikes[-1] for trial in list_trials(full=False)]
    killed_at = {
        each.point
        for each in last_strikes
        if each.write and each.write.effect == kind and each.blow is Blow.KILL
    }
    assert killed_at >= set(AROUND_A_WRITE)


def test_the_default_set_uses_every_point_and_every_blow():
    strikes = [strike for trial in list_trials(full=False) for strike in trial.strikes]
    assert {each.point for each in strikes} == set(Point)
    assert {each.blow for each in strikes} == set(Blow)
    frozen = [each for each in strikes if each.blow is Blow.FREEZE]
    assert {each.write is None for each in frozen} == {True, False}, "a worker and a publisher"


def test_the_full_set_holds_the_default_one():
    assert set(list_trials(full=False)) < set(list_trials(full=True))


def test_trials_that_share_a_job_answer_for_different_things():
    trials = list_trials(full=False)
    jobs = share_jobs(trials)

    assert sorted(str(trial) for job in jobs for trial in job) == sorted(map(str, trials))
    assert any(len(job) > 1 and WORKER in {each.target for each in job} for job in jobs)
    for job in jobs:
        assert len({each.subject for each in job}) == len(job)
        assert len({each.story for each in job}) == 1
        assert len(job) == 1 or not any(each.restarts_ledger for each in job)


@pytest.mark.parametrize("name", STORIES)
def test_a_story_counts_what_its_trials_answer_for_and_at_first_all_is_missing(
    name, tmp_path, app_key
):
    github = StandIn(tmp_path, private_key_pem=app_key)
    github.add_memory_repository(REPOSITORY, STORIES[name].files)

    copies = STORIES[name](github).count()

    assert {t.subject for t in list_trials(full=True) if t.story == name} <= {*copies, WORKER}
    assert not any(each.made or each.showing for each in copies.values())
