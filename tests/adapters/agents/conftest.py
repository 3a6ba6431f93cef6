from tests.adapters.agents.support import work
from tests.adapters.sandbox_support import mirrors, opened, project, workspaces

__all__ = ["mirrors", "opened", "project", "work", "workspaces"]
