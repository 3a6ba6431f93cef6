from tests.adapters.sandbox_support import attempt, mirrors, opened, project, workspaces

__all__ = ["attempt", "mirrors", "opened", "project", "workspaces"]
