"""Writes and signs the statement. It is public, so free text goes into it only as a digest."""

import hashlib
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from adapters.attestations import statements
from adapters.attestations.envelopes import seal
from adapters.attestations.statements import Commit, GitDigest
from bot.domain.artifacts import Artifact
from bot.domain.inputs import Manifest
from bot.domain.records import NO_AGENT, Attempt, Verification

# The agent names the model in its requests, and a local server's name for one can be a path.
_MODEL_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:@/-]{0,79}")
_LISTED_MODELS = 20


class SigningAttestor:
    def __init__(self, key: Ed25519PrivateKey, host: str, app_id: str) -> None:
        self._key = key
        self._host = host
        self._builder = statements.Builder(id=f"urn:jobcard:app:{host}:{app_id}")

    def attest(
        self,
        repository: str,
        attempt: Attempt,
        manifest: Manifest,
        artifact: Artifact,
        verifications: Sequence[Verification],
        models: Sequence[str],
    ) -> str:
        uri = f"git+https://{self._host}/{repository}"
        # A change that is owed after a merge is not in the merge.
        carried = None if manifest.merges else manifest.carries
        sources = {
            "base": artifact.base,
            "merged": artifact.merged,
            "carried": carried.source if carried else None,
            "target branch": manifest.default_commit,
        }
        definition = statements.Definition(
            build_type="urn:jobcard:attempt:v1",
            external_parameters=_asked(repository, manifest),
            internal_parameters=_made(attempt, manifest, models),
            resolved_dependencies=[
                Commit(name=name, uri=uri, digest=GitDigest(git_commit=commit))
                for name, commit in sources.items()
                if commit
            ],
        )
        started_on = datetime.fromtimestamp(int(attempt.started_at), UTC)
        details = statements.Details(
            builder=self._builder,
            metadata=statements.Metadata(invocation_id=attempt.attempt_id, started_on=started_on),
            byproducts=[_verdict(each) for each in verifications],
        )
        digest = GitDigest(git_commit=artifact.commit, git_tree=artifact.tree)
        statement = statements.Statement(
            type="https://in-toto.io/Statement/v1",
            subject=(Commit(name=repository, uri=uri, digest=digest),),
            predicate_type="https://slsa.dev/provenance/v1",
            predicate=statements.Provenance(build_definition=definition, run_details=details),
        )
        return seal(_canonical(statement.as_json()).encode(), self._key)


def _asked(repository: str, manifest: Manifest) -> statements.Asked:
    config = manifest.config.model_dump(mode="json")
    return statements.Asked(
        repository=repository,
        repository_id=str(manifest.repository_id),
        input_state_id=manifest.input_state_id,
        task_sha256=_sha256(f"{manifest.task.title}\n\n{manifest.task.text}"),
        config_sha256=_sha256(_canonical(config)),
    )


def _made(attempt: Attempt, manifest: Manifest, models: Sequence[str]) -> statements.Made:
    names = [each if _MODEL_NAME.fullmatch(each) else f"sha256:{_sha256(each)}" for each in models]
    return statements.Made(
        work_id=attempt.work_id,
        attempt_number=attempt.number,
        purpose=manifest.purpose.value,
        agent=None if attempt.agent == NO_AGENT else attempt.agent,
        # An adopted commit may be a person's, whatever was called before it.
        models=[] if manifest.adopts else names[:_LISTED_MODELS],
    )


def _verdict(verification: Verification) -> statements.Verdict:
    judged = statements.Judged(
        verification_id=verification.verification_id,
        verifier_version=verification.verifier_version,
        verdict=verification.verdict.value,
        git_commit=verification.artifact_version,
        input_state_id=verification.input_state_id,
        environment_sha256=_sha256(verification.environment),
    )
    digest = {"sha256": _sha256(verification.output)}
    return statements.Verdict(name=verification.verifier, digest=digest, annotations=judged)


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
