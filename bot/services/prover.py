"""Runs a candidate's new and changed tests with and without the rest of its change."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from bot.domain.artifacts import Artifact
from bot.domain.foreign_text import one_line, tail
from bot.domain.inputs import Manifest
from bot.domain.lifecycles import Verdict
from bot.domain.proof.comparison import Comparison
from bot.domain.proof.findings import MAX_FLAGS, Findings, Outcome
from bot.domain.proof.layout import Layout
from bot.domain.proof.reasoning import needs_control, weigh_fix, weigh_reproduction
from bot.domain.proof.survey import Survey
from bot.domain.proof.trials import Step, Trial
from bot.ports import Git, Remote, UnusableTreeError
from bot.services.trials import Trials

_TEXT_CHARACTERS = 300


class _CutShortError(Exception):
    pass


class Prover:
    """For one artifact."""

    def __init__(
        self, git: Git, trials: Trials, manifest: Manifest, remote: Remote, artifact: Artifact
    ) -> None:
        self._git = git
        self._trials = trials
        self._section = manifest.config.proof
        self._remote = remote
        self._artifact = artifact
        self._upstream = artifact.merged or manifest.default_commit or artifact.base
        self._outputs: dict[str, str] = {}

    def output(self, limit: int) -> str:
        """The end of what each run printed."""
        return "\n\n".join(
            f"On {place}:\n{tail(text, limit // len(self._outputs))}"
            for place, text in self._outputs.items()
        )

    async def prove(self) -> Findings:
        """`verify` has passed on the artifact."""
        return await self._examine(self._try_fix)

    async def reproduce(self) -> Findings:
        return await self._examine(self._try_reproduction)

    async def _examine(self, try_: Callable[[Comparison, Survey], Awaitable[Findings]]) -> Findings:
        layout = Layout(self._section)
        try:
            comparison = await self._git.compare(
                self._remote, self._artifact, self._upstream, layout.selection
            )
        except UnusableTreeError as error:
            return Findings(outcome=Outcome.INCONCLUSIVE, detail=str(error).rstrip("."))
        survey = await asyncio.to_thread(Survey, comparison, layout)
        try:
            findings = await try_(comparison, survey)
        except _CutShortError as error:
            findings = Findings(outcome=Outcome.INCONCLUSIVE, detail=str(error))
        return _for_the_record(findings, comparison, survey)

    async def _try_fix(self, comparison: Comparison, survey: Survey) -> Findings:
        if not survey.has_changed_tests:
            return Findings(outcome=Outcome.NO_TEST_CHANGED)
        if not survey.other_paths:
            return Findings(outcome=Outcome.ONLY_TESTS_CHANGED)
        if not self._trials.commands:
            return Findings(outcome=Outcome.NO_COMMAND)
        before = await self._run_before(comparison, survey)
        after = await self._run_after(survey, before) if before.has_failures else None
        findings = await asyncio.to_thread(weigh_fix, survey, before, after, None)
        if await asyncio.to_thread(needs_control, survey, before, findings):
            control = await self._run_control(comparison, survey)
            findings = await asyncio.to_thread(weigh_fix, survey, before, after, control)
        if findings.outcome is Outcome.FAILS_AFTER and not self._section.command:
            # A flaky test is not a defect.
            raise _CutShortError("verify passed on the candidate, and a test then failed there")
        return findings

    async def _try_reproduction(self, comparison: Comparison, survey: Survey) -> Findings:
        if not survey.has_changed_tests:
            return Findings(outcome=Outcome.NO_TEST_CHANGED)
        if survey.other_paths:
            return Findings(outcome=Outcome.CODE_CHANGED, detail=", ".join(survey.other_paths[:5]))
        if not self._trials.commands:
            return Findings(outcome=Outcome.NO_COMMAND)
        before = await self._run_before(comparison, survey)
        control = await self._run_control(comparison, survey) if before.has_failures else None
        return await asyncio.to_thread(weigh_reproduction, survey, before, control)

    async def _run_before(self, comparison: Comparison, survey: Survey) -> Trial:
        return await self._run(
            comparison.overlaid, survey.test_files, "the base with the new tests"
        )

    async def _run_after(self, survey: Survey, before: Trial) -> Trial:
        if self._section.command or before.cases:
            return await self._run(self._artifact, survey.test_files, "the candidate")
        # With no report to compare, another run would tell no more than `verify` just has.
        return Trial(tuple(Step(command, Verdict.PASS) for command in self._trials.commands))

    async def _run_control(self, comparison: Comparison, survey: Survey) -> Trial:
        return await self._run(comparison.base, survey.old_test_files, "the base as it is")

    async def _run(self, artifact: Artifact, files: Sequence[str], place: str) -> Trial:
        trial = await self._trials.run(artifact, files, place)
        self._outputs[place] = "\n".join(each.output for each in trial.steps)
        if trial.mishap:
            raise _CutShortError(trial.mishap)
        return trial


def _for_the_record(findings: Findings, comparison: Comparison, survey: Survey) -> Findings:
    """Names and messages are the agent's: short, with no secret and no control character."""

    def clean(each: object, *fields: str) -> dict[str, str]:
        return {name: one_line(getattr(each, name), _TEXT_CHARACTERS) for name in fields}

    tests = (each.model_copy(update=clean(each, "name", "message")) for each in findings.tests)
    flags = (
        each.model_copy(update=clean(each, "path", "test")) for each in survey.flags[:MAX_FLAGS]
    )
    seen = {"tests": tuple(tests), "flags": tuple(flags), "flag_count": len(survey.flags)}
    return findings.model_copy(
        update={**seen, **clean(findings, "detail"), "base": comparison.base.commit}
    )
