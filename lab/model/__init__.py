"""A scripted stand-in for a model's provider. It shares no protocol code with the gateway."""

from lab.model.server import ModelRequest, ScriptedModel, total

__all__ = ["ModelRequest", "ScriptedModel", "total"]
