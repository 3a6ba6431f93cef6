"""The questions that an issue's records cannot answer. Each arises from something in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from bot.domain.audit.maps import moment
from bot.domain.dossier import Dossier
from bot.domain.evidence import PROOF, REPRODUCE, VERIFY
from bot.domain.inputs import Purpose
from bot.domain.lifecycles import AttemptState, Cause, EffectState, Reason, Verdict
from bot.domain.records import NO_AGENT


@dataclass(frozen=True)
class Unknown:
    topic: str
    question: str
    # Why the records do not say.
    because: str


def unobservable_assumptions(dossier: Dossier) -> list[Unknown]:
    sources = (_of_effects, _of_attempts, _of_evidence, _of_rounds, _of_github_now)
    return list(dict.fromkeys(unknown for source in sources for unknown in source(dossier)))


def _of_effects(dossier: Dossier) -> Iterator[Unknown]:
    for effect, path in dossier.effect_events():
        name = f"{effect.kind} {effect.effect_id}"
        if effect.is_in_flight:
            yield Unknown(
                "effect_in_flight",
                f"Did {name} reach GitHub?",
                f"It has been {effect.state} since {moment(effect.since)}, with no answer.",
            )
        if effect.kind == "evidence_edit" and any(e.state == EffectState.SENDING for e in path):
            yield Unknown(
                "body_edited",
                f"Did {name} write over a person's edit of the pull request's body?",
                "The body is read and then written whole, and GitHub has no compare-and-swap.",
            )
        ends = {b.state for a, b in pairwise(path) if a.state == EffectState.UNKNOWN}
        if EffectState.COMMITTED in ends:
            yield Unknown(
                "reply_lost",
                f"When did GitHub commit {name}, and what did it reply?",
                "No reply was recorded. A later read found the result.",
            )
        if EffectState.REFUSED in ends:
            yield Unknown(
                "write_given_up",
                f"Did the unanswered send of {name} land after all?",
                "A look-up found nothing after the lag. The lag's length and the earlier "
                "look-ups are not recorded, and GitHub promises no bound.",
            )


def _of_attempts(dossier: Dossier) -> Iterator[Unknown]:
    heard_from = {event.attempt_id for event in dossier.events("refusal")}
    executed = {e.attempt_id for e in dossier.events("attempt") if e.state == "executing"}
    for attempt in dossier.attempts:
        name = f"attempt {attempt.attempt_id}"
        if attempt.state.is_live:
            yield Unknown(
                "attempt_under_way",
                f"Is {attempt.executor} still working on {name}?",
                "A lease shows only that its worker was alive at the last renewal.",
            )
        elif attempt.state is AttemptState.LOST and attempt.attempt_id in heard_from:
            yield Unknown(
                "worker_stalled",
                f"Why did {attempt.executor} fall silent during {name}?",
                "Its lease ran out. It wrote again later, and was refused, so it had not died.",
            )
        elif attempt.state is AttemptState.LOST:
            yield Unknown(
                "worker_lost",
                f"Did {attempt.executor} die during {name}, or is it still running?",
                "Its lease ran out and it has not written since. A freeze looks like a death.",
            )
        is_adoption = dossier.manifests[attempt.input_state_id].adopts
        if attempt.attempt_id in executed and attempt.agent != NO_AGENT and not is_adoption:
            yield Unknown(
                "agent_run",
                f"What did the agent ({attempt.agent}) read and run in {name}?",
                "The ledger keeps its result and, for a time, what it printed, and not its steps.",
            )
        if attempt.cause is Cause.ANSWERED:
            yield Unknown(
                "agents_answer",
                f"Is the answer of the {attempt.stage} stage, in {name}, right?",
                "Jobcard checked only its shape.",
            )


def _of_evidence(dossier: Dossier) -> Iterator[Unknown]:
    written = {a.artifact_version for a in dossier.attempts if a.purpose is not Purpose.ADOPT}
    for attempt in dossier.attempts:
        commit, manifest = attempt.artifact_version, dossier.manifests[attempt.input_state_id]
        if manifest.adopts and manifest.adopts not in written:
            yield Unknown(
                "adopted_branch",
                f"Who made {manifest.adopts}, and did it pass the policy gate?",
                "It was found on the branch. This ledger has no attempt that wrote it.",
            )
        if attempt.cause is Cause.ACCEPTED and not manifest.config.verify:
            yield Unknown(
                "no_verify_commands",
                f"Does {commit} work?",
                "The configuration has no `verify` commands, so Jobcard ran nothing on it.",
            )
    for each in dossier.verifications:
        if each.verifier == VERIFY:
            topic, question, because = _AFTER_A_VERDICT[each.verdict]
            yield Unknown(
                topic, question.format(each.artifact_version), f"{because}: {each.summary}."
            )
        elif each.verifier in (PROOF, REPRODUCE) and each.verdict is Verdict.PASS:
            yield Unknown(
                "meaning_of_a_proof",
                f"Does the test in {each.artifact_version} fail for the reason in the issue?",
                "Jobcard saw it fail without the fix, and does not judge what it tests.",
            )


_AFTER_A_VERDICT = {
    Verdict.PASS: (
        "meaning_of_a_pass",
        "Does {} do what the issue asks?",
        "The verdict covers only what the `verify` commands test",
    ),
    Verdict.FAIL: (
        "meaning_of_a_failure",
        "Did {} cause the failure, or is the test flaky or failing on the base too?",
        "The commands ran once, and on the candidate only",
    ),
    Verdict.INDETERMINATE: (
        "no_verdict",
        "Is {} sound?",
        "The verifier reached no verdict",
    ),
}


def _of_rounds(dossier: Dossier) -> Iterator[Unknown]:
    recalled = {e.work_id for e in dossier.events("ruling") if e.state == "round_forgotten"}
    for work in dossier.works:
        if work.work_id in recalled:
            yield Unknown(
                "ledger_lost",
                f"What was tried and spent before round {work.round} was found on GitHub?",
                "The round was recalled from its card, branch or pull request, which say no more.",
            )
        if work.is_live and not dossier.attempts_at(work):
            yield Unknown(
                "not_started",
                f"Is any worker running that could take round {work.round}?",
                f"It is {work.state} with no attempt, and an idle worker leaves no record.",
            )
    if any(event.detail.startswith(Reason.CHECKS) for event in dossier.events("work")):
        yield Unknown(
            "ci_results",
            "What did the repository's CI run, and has it been run again since?",
            "Check runs are read from GitHub on each look. The ledger keeps only the verdict.",
        )


def _of_github_now(dossier: Dossier) -> Iterator[Unknown]:
    work = dossier.works[-1]
    yield Unknown(
        "issue_identity",
        f"Is {dossier.name} still the issue that work {work.work_id} was named for?",
        "The name derives from GitHub's host and the issue's id, and neither is stored.",
    )
    yield Unknown(
        "github_now",
        f"Does GitHub still show what made the work {work.state} ({work.reason})?",
        f"That was at {moment(work.since)}. A look that finds no news is not logged.",
    )
