"""The words of the commit, the pull request and Jobcard's check run."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from bot.domain.artifacts import Signature
from bot.domain.effects import PostCheck
from bot.domain.evidence import Evidence
from bot.domain.foreign_text import block, cell, defuse, head, one_line, prose, span, tail
from bot.domain.inputs import Manifest, Purpose
from bot.domain.lifecycles import Verdict
from bot.domain.markers import as_evidence
from bot.domain.observations import Check, Outcome
from bot.domain.records import NO_AGENT, Attempt
from bot.domain.wording import proof

_TITLE_CHARACTERS = 240
_CLAIM_CHARACTERS = 4_000
# GitHub limits a check's summary in bytes, and a character takes up to four.
_CHECK_OUTPUT_CHARACTERS = 8_000
_LISTED_COMMANDS = 15
_LISTED_CHECKS = 25
_URL_CHARACTERS = 300
# A template's headings and boxes to tick.
_FORM_LINE = re.compile(r"\s*(#{1,6} |[-*] \[ \] )")
_BYLINE = "<sub>A coding agent wrote the change and this account, which is not evidence.</sub>"
_SUBJECTS = {Purpose.REPAIR: "Repair the failing checks", Purpose.REVIEW: "Address the review"}


def title(words: str) -> str:
    return head(defuse(one_line(words, _TITLE_CHARACTERS)), _TITLE_CHARACTERS) or "Untitled"


def commit_message(subject: str, issue_number: int, manifest: Manifest, author: Signature) -> str:
    subject = "Merge the base branch" if manifest.merges else subject
    subject = subject or _SUBJECTS.get(manifest.purpose) or manifest.task.title
    parts = [title(subject), f"Made by Jobcard for #{issue_number}."]
    if manifest.config.sign_off:
        parts.append(f"Signed-off-by: {author.name} <{author.email}>")
    return "\n\n".join(parts) + "\n"


def body(
    number: int,
    target: str | None,
    attempt: Attempt,
    manifest: Manifest,
    review: str,
    evidence: str,
) -> str:
    opening = f"Backport of #{number} to {span(target)}." if target else f"Closes #{number}."
    if target and attempt.agent == NO_AGENT and not attempt.claim:
        opening += " It applied cleanly, and no agent touched it."
    parts = [opening, _account(attempt.claim, manifest.template), review, evidence]
    return "\n\n".join(filter(None, parts))


def _account(claim: str, template: str) -> str:
    """The agent's words. Only lines that it copied from the template stay Markdown."""
    trusted = {line.strip() for line in template.splitlines() if _FORM_LINE.match(line)}
    lines = [line.strip() for line in tail(claim, _CLAIM_CHARACTERS).splitlines()]
    copied = {line for line in lines if re.sub(r"\[[xX]\]", "[ ]", line, count=1) in trusted}
    words = "\n".join(line if line in copied else prose(line) for line in lines)
    if words:
        words += f"\n\n{_BYLINE}"
    if copied:
        return words
    return "\n\n".join(filter(None, (words and f"## What changed and why\n\n{words}", template)))


def evidence_section(commit: str, evidence: Evidence, results: Sequence[Check], cost: str) -> str:
    manifest = evidence.manifest
    parts = [
        "## Evidence",
        f"For `{commit}`, verified while the base was at `{manifest.base[:7]}`.",
        evidence_table(commit, evidence, results),
        # A squash merge can copy this body into a commit, where code spans protect nothing.
        defuse(proof.section(evidence)),
        "**Not verified**\n\n" + "\n".join(f"- {gap}" for gap in _gaps(evidence, results)),
        f"**Cost:** {cost}.",
    ]
    return as_evidence("\n\n".join(filter(None, parts)))


def _gaps(evidence: Evidence, results: Sequence[Check]) -> Iterator[str]:
    if not evidence.verify:
        yield (
            "Jobcard ran no `verify`, so this change is unverified unless CI passes on it. "
            "Add it to `.github/jobcard.yml` to have the tests run."
        )
    if not any(check.outcome.is_green for check in results):
        yield "No CI check has passed on this commit."
    if any(check.outcome is Outcome.FLAKY for check in results):
        yield "A flaky check failed on this commit before it passed. The change may be the cause."
    if evidence.manifest.adopts:
        yield "This commit was on the branch already, so the policy gate did not see it here."
    yield "That the change is what the issue asks for. No check shows that."


def check_run(attempt: Attempt, evidence: Evidence) -> PostCheck:
    commit, verify = attempt.artifact_version, evidence.verify
    assert commit
    inputs = f"Base `{evidence.manifest.base}`, input state `{attempt.input_state_id}`."
    parts = [evidence_table(commit, evidence), inputs, proof.section(evidence)]
    if verify:
        parts.append(
            f"Verification `{verify.verification_id}` in {span(verify.environment, 1_000)}."
        )
    if verify and verify.output:
        parts.append(folded("Output", block(tail(verify.output, _CHECK_OUTPUT_CHARACTERS))))
    if attempt.attestation:
        parts.append(folded("Attestation", f"```json\n{attempt.attestation}\n```"))
    summary = "\n\n".join(filter(None, parts))
    if not evidence.is_sufficient:
        return PostCheck(commit, "failure", "Failed in a fresh sandbox", summary)
    if verify is None:
        return PostCheck(commit, "neutral", "Unverified: no tests ran", summary)
    return PostCheck(commit, "success", "Verified in a fresh sandbox", summary)


def evidence_table(commit: str, evidence: Evidence, results: Sequence[Check] = ()) -> str:
    ours, rows = "Jobcard's check", []
    if evidence.gate:
        rows.append(
            ("Protected paths, size, submodules, secrets", evidence.gate.verdict.value, ours)
        )
    if evidence.verify:
        commands = evidence.manifest.config.verify
        names = [_cell(each) for each in commands[:_LISTED_COMMANDS]]
        if len(commands) > _LISTED_COMMANDS:
            names.append(f"{len(commands) - _LISTED_COMMANDS} more commands")
        # They stop at the first failure, so a failure is of them all together.
        is_pass = evidence.verify.verdict is Verdict.PASS
        rows += [
            (name, evidence.verify.verdict.value, ours)
            for name in (names if is_pass else ["`verify`"])
        ]
    else:
        rows.append(("Tests", "none configured", ""))
    rows.append(("Fails before, passes after", proof.row(evidence), ours))
    worst_first = sorted(
        results, key=lambda check: (list(Outcome).index(check.outcome), check.name)
    )
    rows += [(_cell(c.name), c.outcome.value, _link(c.url)) for c in worst_first[:_LISTED_CHECKS]]
    if len(results) > _LISTED_CHECKS:
        rows.append((f"{len(results) - _LISTED_CHECKS} more checks", "no worse than the last", ""))
    lines = (f"| {name} | `{commit[:7]}` | {verdict} | {link} |" for name, verdict, link in rows)
    return "| Check | Commit | Verdict | Details |\n|---|---|---|---|\n" + "\n".join(lines)


def _cell(text: str) -> str:
    return cell(defuse(span(text, 150)))


def _link(url: str) -> str:
    # Some CI services name the job in the fragment.
    url = quote(url, safe=":/?=&%#+,;")
    is_plain = url.startswith(("https://", "http://")) and len(url) <= _URL_CHARACTERS
    return f"[open]({url})" if is_plain else ""


def folded(summary: str, markdown: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{markdown}\n\n</details>"
