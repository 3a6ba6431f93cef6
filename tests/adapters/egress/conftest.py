from tests.adapters.egress.support import internet

__all__ = ["internet"]
