"""The configuration's `proof` section."""

from bot.domain.config_values import Section


class Proof(Section):
    required: bool = False
