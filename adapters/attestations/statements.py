"""The statement's shape, for writing and reading: in-toto v1, with SLSA's provenance v1."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)


class GitDigest(_Part):
    git_commit: str
    git_tree: str | None = None


class Commit(_Part):
    name: str
    uri: str
    digest: GitDigest


class Asked(_Part):
    """What people gave. The task and the configuration are here as digests only."""

    repository: str
    # A string, as is every id: JSON's numbers lose digits in some readers.
    repository_id: str
    input_state_id: str
    task_sha256: str
    config_sha256: str


class Made(_Part):
    work_id: str
    attempt_number: int
    purpose: str
    # None: the commit was found on the branch, or carried over with no conflict.
    agent: str | None = None
    models: list[str]


class Definition(_Part):
    build_type: Literal["urn:jobcard:attempt:v1"]
    external_parameters: Asked
    internal_parameters: Made
    resolved_dependencies: list[Commit]


class Judged(_Part):
    verification_id: str
    verifier_version: str
    verdict: str
    git_commit: str
    input_state_id: str
    environment_sha256: str


class Verdict(_Part):
    """Named for its verifier. The digest is of the verifier's output."""

    name: str
    digest: dict[str, str]
    annotations: Judged


class Builder(_Part):
    id: str


class Metadata(_Part):
    invocation_id: str
    started_on: datetime


class Details(_Part):
    builder: Builder
    metadata: Metadata
    byproducts: list[Verdict]


class Provenance(_Part):
    build_definition: Definition
    run_details: Details


class Statement(_Part):
    type: Annotated[Literal["https://in-toto.io/Statement/v1"], Field(alias="_type")]
    subject: tuple[Commit]
    predicate_type: Literal["https://slsa.dev/provenance/v1"]
    predicate: Provenance

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)
