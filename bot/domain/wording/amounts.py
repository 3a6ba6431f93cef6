"""Time, money and counts, as the card, the dashboard and the commands all put them."""

from itertools import pairwise

from bot.domain.budget import MICRO

_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1))


def duration(seconds: float) -> str:
    """Its two largest units."""
    whole = max(round(seconds), 0)
    for (unit, size), (smaller, part) in pairwise(_UNITS):
        if whole >= size:
            rest = whole % size // part
            return f"{whole // size}{unit}" + (f" {rest}{smaller}" if rest else "")
    return f"{whole}s"


def dollars(micro_usd: float) -> str:
    return f"${micro_usd / MICRO:,.2f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
