import pytest

from tests.agents.programs import PROGRAMS
from tests.support.served import take_an_issue_to_a_pull_request


@pytest.mark.parametrize("preset", PROGRAMS)
async def test_each_program_takes_an_issue_to_a_pull_request_fully_metered(
    tmp_path, app_key, preset
):
    await take_an_issue_to_a_pull_request(tmp_path, app_key, preset)
