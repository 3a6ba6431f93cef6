"""`jobcard config check`."""

import json
from pathlib import Path

from bot.cli.errors import UsageError
from bot.domain.config import BrokenConfig
from bot.domain.config_reading import MAX_BYTES, parse_config
from bot.domain.foreign_text import visible


async def check(file: Path, as_json: bool) -> None:
    with file.open("rb") as source:
        config = parse_config(source.read(MAX_BYTES + 1))
    if isinstance(config, BrokenConfig):
        if as_json:
            print(json.dumps({"problems": config.problem.splitlines(), "config": None}))
        problems = visible(config.problem).splitlines()
        raise UsageError("\n".join(f"{file}: {line}" for line in problems))
    values = config.model_dump(mode="json")
    print(
        json.dumps({"problems": [], "config": values}) if as_json else json.dumps(values, indent=2)
    )
