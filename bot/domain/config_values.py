"""The kinds of value that sections of the configuration share."""

from functools import lru_cache
from typing import Annotated
from unicodedata import normalize

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints


# A stored configuration is checked again each time that it is read.
@lru_cache
def _check_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    GitIgnoreSpec.from_lines(patterns)
    return patterns


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]
ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Texts = Annotated[tuple[Text, ...], ONE_OR_MORE]
# As in .gitignore.
Patterns = Annotated[Texts, AfterValidator(_check_patterns)]
# Text copied from a web page has no-break spaces, and such a label would never match.
Label = Annotated[Text, AfterValidator(lambda text: normalize("NFC", " ".join(text.split())))]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
