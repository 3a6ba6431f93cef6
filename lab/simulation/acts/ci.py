"""What CI reports, as another App or as GitHub Actions, and what people do about it."""

from bot.domain.effects import CHECK_NAME
from lab.github.git.objects import read_commit
from lab.github.model import WorkflowRun
from lab.people import Runner
from lab.simulation.acts.hands import Hands, NotPossibleError
from lab.simulation.witness import LOST_RUNNER

_MISFORTUNES = {"failure": 6, "cancelled": 1, "timed_out": 1, "lost_runner": 1}


class CiActs(Hands):
    async def ci_runs(self) -> str:
        """With the luck that CI has in this history."""
        is_red = self._stage.strikes(self._stage.ci_failure_chance)
        return await self._report(self._head(), "failure" if is_red else "success")

    async def ci_passes(self) -> str:
        return await self._report(self._head(), "success")

    async def ci_fails(self) -> str:
        return await self._report(self._head(), self._stage.pick(_MISFORTUNES))

    async def ci_passes_on_main(self) -> str:
        return await self._report(self._main(), "success")

    async def ci_fails_on_main(self) -> str:
        return await self._report(self._main(), "failure")

    async def ci_reports_on_old_commit(self) -> str:
        parent = read_commit(self._repository.git, self._head()).parents[0]
        return await self._report(parent, self._stage.pick({"success": 3, "failure": 1}))

    async def ci_starts(self) -> str:
        """A workflow is queued, held for approval, or run again by a person."""
        commit = self._head()
        if not self._stage.has_actions:
            raise NotPossibleError
        if self._run_on(commit) is None and self._random.random() < 0.4:
            self._runner.start_workflow(commit, awaits_approval=True)
            return f"CI awaits approval on {commit:.7}"
        await self._queue(commit)
        return f"CI is queued on {commit:.7}"

    async def press_rerun(self) -> str:
        """On Jobcard's own check, for this commit or an earlier one."""
        commits = self._facts.on_branch(self._branch())
        runs = self._repository.check_runs.values()
        ours = [run for run in runs if run.name == CHECK_NAME and run.suite.head_sha in commits]
        if not ours:
            raise NotPossibleError
        run = self._random.choice((ours[0], ours[-1], ours[-1]))
        await self._maintainer.rerun_check(run.id)
        return f"maintainer presses Re-run on {run.suite.head_sha:.7}"

    @property
    def _runner(self) -> Runner:
        return Runner(self._stage.github, self._name)

    def _run_on(self, commit: str) -> WorkflowRun | None:
        runs = self._repository.workflow_runs.values()
        return next((run for run in runs if run.suite.head_sha == commit), None)

    async def _queue(self, commit: str) -> int:
        run = self._run_on(commit)
        if run is None:
            return self._runner.start_workflow(commit)
        if run.suite.stopped_by:
            await self._maintainer.approve_workflow(run.id)
        elif run.suite.status == "completed":
            await self._maintainer.request("POST", f"actions/runs/{run.id}/rerun")
        return run.id

    async def _report(self, commit: str, result: str) -> str:
        is_lost = result == "lost_runner"
        if self._stage.has_actions:
            self._runner.finish_job(
                await self._queue(commit),
                conclusion="failure" if is_lost else result,
                log=f"##[error]The tests ended in {result}.",
                annotations=[{"message": LOST_RUNNER}] * is_lost,
            )
        else:
            await self._person("ci").report_check(commit, conclusion="stale" if is_lost else result)
        return f"CI reports {result} on {commit:.7}"
