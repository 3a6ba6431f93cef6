"""Jobcard's own verdicts on an artifact, and how a command's ending becomes one."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.domain.inputs import Manifest
from bot.domain.lifecycles import Verdict
from bot.domain.records import Verification
from bot.domain.runs import Run

POLICY = "policy"
VERIFY = "verify"
PROOF = "proof"
REPRODUCE = "reproduce"

# The shell's "cannot execute" and "not found", and a SIGKILL from outside, such as for memory.
_NOT_A_RESULT = {126: "could not be run", 127: "was not found", 137: "was killed"}
_CUT_SHORT = {
    "timed_out": "ran out of time",
    "silent": "was silent for too long",
    "output_limit": "printed too much",
    "memory_limit": "ran out of memory",
    "process_limit": "started too many processes",
    "disk_limit": "wrote too much to disk",
}


@dataclass(frozen=True)
class Evidence:
    manifest: Manifest
    gate: Verification | None
    verify: Verification | None
    # There is none when no test was touched, unless a proof is required.
    proof: Verification | None = None

    @property
    def is_sufficient(self) -> bool:
        # An adopted commit is on GitHub already, so the gate has nothing left to keep back.
        is_gated = self.manifest.adopts is not None or _passed(self.gate)
        config = self.manifest.config
        is_proven = not config.proof.required or _passed(self.proof)
        return is_gated and is_proven and (not config.verify or _passed(self.verify))


def evidence_for(
    commit: str, manifest: Manifest, verifications: Sequence[Verification]
) -> Evidence:
    """The latest verdicts that saw exactly this artifact and this input state."""
    subject = (commit, manifest.input_state_id)
    latest = {
        each.verifier: each
        for each in verifications
        if (each.artifact_version, each.input_state_id) == subject
    }
    return Evidence(manifest, latest.get(POLICY), latest.get(VERIFY), latest.get(PROOF))


def judge_run(run: Run) -> tuple[Verdict, str]:
    """The verdict of one command, and the words for how it ended."""
    if run.ending != "exited":
        return Verdict.INDETERMINATE, _CUT_SHORT[run.ending]
    if run.exit_code in _NOT_A_RESULT:
        return Verdict.INDETERMINATE, f"{_NOT_A_RESULT[run.exit_code]} (exit {run.exit_code})"
    return (
        (Verdict.FAIL, f"exited with {run.exit_code}")
        if run.exit_code
        else (Verdict.PASS, "passed")
    )


def _passed(verification: Verification | None) -> bool:
    return verification is not None and verification.verdict is Verdict.PASS
