"""What models cost: the operator's word, else the list that genai-prices ships."""

import math
import re
from decimal import Decimal

import genai_prices

from bot.domain.budget import MICRO
from bot.domain.usage import Call, Usage

_PROVIDERS = {"anthropic": "anthropic", "openai": "openai", "gemini": "google"}
_ENTRY = re.compile(r"(\S+?)\s*=\s*\$?(\d*\.?\d+)\s*/\s*\$?(\d*\.?\d+)")


class PriceList:
    def __init__(self, stated: str) -> None:
        """`stated` is `MODEL=INPUT/OUTPUT`, in dollars per million tokens, between commas."""
        self._stated: dict[str, tuple[Decimal, Decimal]] = {}
        for entry in filter(None, map(str.strip, stated.split(","))):
            match = _ENTRY.fullmatch(entry)
            if not match or not Decimal(match[2]) + Decimal(match[3]):
                raise ValueError(
                    f"JOBCARD_MODEL_PRICES has {entry!r}; write MODEL=INPUT/OUTPUT, in dollars per "
                    "million tokens. For a model that costs nothing, set JOBCARD_WORK_TOKENS."
                )
            self._stated[match[1].lower()] = Decimal(match[2]), Decimal(match[3])

    def cost(self, call: Call, usage: Usage) -> int | None:
        all_input = usage.tokens - usage.output_tokens
        if rates := self._stated.get(call.model.lower()):
            return math.ceil(all_input * rates[0] + usage.output_tokens * rates[1])
        counts = genai_prices.Usage(
            input_tokens=all_input,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        )
        # A server that speaks one maker's protocol often serves another's models.
        for provider in (_PROVIDERS[call.protocol], None):
            try:
                price = genai_prices.calc_price(counts, call.model, provider_id=provider)
            except LookupError:
                continue
            # Previews are listed at nothing, and then start to be billed.
            if price.total_price or not usage.tokens:
                return math.ceil(price.total_price * MICRO)
        return None
