"""The protocols that the gateway speaks, an endpoint to a class."""

from adapters.gateway.dialects.anthropic import Messages
from adapters.gateway.dialects.base import Dialect
from adapters.gateway.dialects.gemini import GenerateContent
from adapters.gateway.dialects.openai import ChatCompletions, Responses

DIALECTS: tuple[Dialect, ...] = (Messages(), ChatCompletions(), Responses(), GenerateContent())
