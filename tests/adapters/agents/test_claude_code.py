"""The real Claude Code, in the sandbox, against a scripted model."""

import pytest

from tests.adapters.agents.stories import EveryPreset


@pytest.mark.parametrize("preset", ["claude-code"])
class TestClaudeCode(EveryPreset):
    pass
