from tests.adapters.egress.support import internet
from tests.adapters.sandbox_support import attempt, mirrors, opened, project

__all__ = ["attempt", "internet", "mirrors", "opened", "project"]
