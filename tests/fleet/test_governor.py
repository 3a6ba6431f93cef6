"""What the governor tells readers once a minute's points are spent."""

from bot.domain.quota import POINTS_PER_MINUTE, WriteLimits
from bot.ports import HostUnavailableError
from bot.services.governor import LedgerGovernor


async def test_refused_readers_come_back_in_turn_and_none_waits_for_ever(open_ledger, clock):
    governor, waits = LedgerGovernor(await open_ledger(), WriteLimits(), clock), []
    for _ in range(POINTS_PER_MINUTE + 400):
        try:
            await governor.admit(1, "read")
        except HostUnavailableError as error:
            waits.append(error.retry_after_seconds)

    assert waits[:3] == [62, 64, 66]
    assert max(waits) == 362
    await governor.admit(2, "read")
    clock.now += waits[0]
    await governor.admit(1, "read")
