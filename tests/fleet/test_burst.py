"""A burst of labels under GitHub's limits. `make burst` runs it with 300."""

from lab.fleet.burst import Burst

LABELS = 20


async def test_the_governor_keeps_a_burst_within_the_limits_that_it_would_trip():
    control = await Burst(is_governed=False).run(LABELS, print)
    assert "secondary rate limit" in control.limits_met[0]
    assert not control.has_passed

    outcome = await Burst(is_governed=True).run(LABELS, print)
    assert outcome.has_passed, str(outcome)
