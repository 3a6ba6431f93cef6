"""The words of the commit, the pull request and Jobcard's check run."""

from bot.domain.effects import PostCheck
from bot.domain.evidence import Evidence
from bot.domain.foreign_text import block, defuse, head, one_line, span, tail
from bot.domain.records import Attempt
from bot.domain.wording import proof

_TITLE_CHARACTERS = 240
_CLAIM_CHARACTERS = 4_000
# GitHub limits a check's summary in bytes, and a character takes up to four.
_CHECK_OUTPUT_CHARACTERS = 8_000
_LISTED_COMMANDS = 15


def title(words: str) -> str:
    return head(defuse(one_line(words, _TITLE_CHARACTERS)), _TITLE_CHARACTERS) or "Untitled"


def commit_message(subject: str, issue_number: int) -> str:
    return f"{title(subject)}\n\nWritten by a coding agent for #{issue_number}.\n"


def body(issue_number: int, attempt: Attempt, evidence: Evidence) -> str:
    assert attempt.artifact_version
    parts = [
        f"Closes #{issue_number}.",
        f"A coding agent wrote this change. Here is Jobcard's evidence for "
        f"`{attempt.artifact_version}`; for a later commit, see its `Jobcard` check.",
        # A squash merge can copy this body into a commit, where code spans protect nothing.
        defuse(evidence_table(evidence)),
    ]
    parts += filter(None, [defuse(proof.section(evidence))])
    if not evidence.verify:
        parts.append(
            "**Jobcard ran no tests, so this change is unverified** unless CI passes on it. "
            "Add `verify` to `.github/jobcard.yml` to have it run them."
        )
    if attempt.claim:
        words = block(defuse(tail(attempt.claim, _CLAIM_CHARACTERS)))
        parts.append(folded("What the agent says, which is not evidence", words))
    return "\n\n".join(parts)


def check_run(attempt: Attempt, evidence: Evidence) -> PostCheck:
    assert attempt.artifact_version
    verify = evidence.verify
    parts = [evidence_table(evidence), f"Input state `{attempt.input_state_id}`."]
    parts += filter(None, [proof.section(evidence)])
    if attempt.attestation:
        parts.append(folded("Attestation", f"```json\n{attempt.attestation}\n```"))
    if verify is None:
        summary = "\n\n".join(parts)
        return PostCheck(attempt.artifact_version, "neutral", "Unverified: no tests ran", summary)
    parts.append(f"Verification `{verify.verification_id}` in {span(verify.environment, 1_000)}.")
    if verify.output:
        parts.append(folded("Output", block(tail(verify.output, _CHECK_OUTPUT_CHARACTERS))))
    summary = "\n\n".join(parts)
    return PostCheck(attempt.artifact_version, "success", "Verified in a fresh sandbox", summary)


def evidence_table(evidence: Evidence) -> str:
    rows = []
    if evidence.gate:
        rows.append(("Protected paths, size, submodules, secrets", evidence.gate.verdict.value))
    if evidence.verify:
        commands = evidence.manifest.config.verify
        names = [span(each, 150).replace("|", r"\|") for each in commands[:_LISTED_COMMANDS]]
        if len(commands) > _LISTED_COMMANDS:
            names.append(f"{len(commands) - _LISTED_COMMANDS} more commands")
        rows += [(name, evidence.verify.verdict.value) for name in names]
    else:
        rows.append(("Tests", "none configured"))
    rows.append(("Fails before, passes after", proof.row(evidence)))
    return "| Check | Result |\n|---|---|\n" + "\n".join(f"| {a} | {b} |" for a, b in rows)


def folded(summary: str, markdown: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{markdown}\n\n</details>"
