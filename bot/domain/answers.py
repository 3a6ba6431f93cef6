"""What a read-only stage must answer. The agent's JSON counts only once it has this shape."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from bot.domain.foreign_text import head, one_line, visible
from bot.domain.secrets import redact
from bot.domain.stages import Does


def _words(characters: int) -> Any:
    return AfterValidator(lambda text: head(visible(redact(text)), characters))


_Sentence = Annotated[str, Field(min_length=1), _words(500)]
_Paragraphs = Annotated[str, Field(min_length=1), _words(3_000)]


class MalformedAnswerError(Exception):
    pass


class _Answer(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, str_strip_whitespace=True)


class TriageAnswer(_Answer):
    category: Literal["bug", "feature", "question", "documentation", "other"]
    summary: _Paragraphs
    labels: list[str] = Field(default=[], max_length=10)
    duplicates: list[int] = Field(default=[], max_length=5)
    questions: list[_Sentence] = Field(default=[], max_length=5)


class Finding(_Answer):
    text: _Sentence
    path: Annotated[str, _words(200)] = ""
    line: int | None = Field(default=None, ge=1, le=10**9)


class ReviewAnswer(_Answer):
    risk: Literal["low", "medium", "high"]
    summary: _Paragraphs
    findings: list[Finding] = Field(default=[], max_length=15)
    send_back: bool = False


class CommentAnswer(_Answer):
    summary: _Paragraphs


_SHAPES: dict[Does, type[_Answer]] = {
    "triage": TriageAnswer,
    "review": ReviewAnswer,
    "comment": CommentAnswer,
}


def checked(
    does: Does, answer: object, labels: Collection[str], issues: Collection[int]
) -> dict[str, Any]:
    """Labels and issues that the agent was not offered are dropped."""
    if answer is None:
        raise MalformedAnswerError('the report has no "answer"')
    try:
        shaped = _SHAPES[does].model_validate(answer)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, ('answer', *e['loc'])))}: {e['msg']}" for e in error.errors()[:5]
        )
        raise MalformedAnswerError(one_line("; ".join(faults), 300)) from error
    if isinstance(shaped, TriageAnswer):
        chosen = {label.casefold() for label in shaped.labels}
        shaped.labels = [label for label in labels if label.casefold() in chosen]
        shaped.duplicates = sorted(set(shaped.duplicates).intersection(issues))
    return shaped.model_dump()
