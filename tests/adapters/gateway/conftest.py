from tests.adapters.gateway.support import caller, model, provider

__all__ = ["caller", "model", "provider"]
