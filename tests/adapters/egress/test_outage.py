"""A registry that is down says nothing about a candidate's dependencies."""

import pytest

from adapters.sandbox.jobs import Containment
from adapters.sandbox.workspaces import SandboxWorkspaces
from bot.domain.lifecycles import Verdict
from bot.ports import SetupFailedError
from bot.services.verifier import result_of_setup
from tests.adapters.egress.support import PUBLIC

INSTALL = """
python3 -c "import urllib.request as r; r.urlopen('http://registry.test/')"
test ! -e requirements.txt
"""


@pytest.fixture
def workspaces(mirrors, internet):
    containment = Containment(resolver=internet.resolve, connector=internet.connect)
    return SandboxWorkspaces(mirrors, containment=containment)


async def test_a_failed_install_is_a_defect_only_while_the_registry_answers(
    attempt, opened, internet
):
    candidate = await attempt("echo missing >requirements.txt", setup=INSTALL)

    async def verdict():
        with pytest.raises(SetupFailedError) as raised:
            async with opened(INSTALL, artifact=candidate.artifact):
                pass
        assert raised.value.is_on_candidate
        return result_of_setup(raised.value).verdict

    assert await verdict() is Verdict.FAIL
    internet.down.add(PUBLIC)
    assert await verdict() is Verdict.INDETERMINATE
