"""The simulated agent: what it leaves and says at each stage, well or badly."""

import asyncio
from collections.abc import Mapping

from bot.domain.config import DEFAULT_LABEL
from bot.domain.runs import AgentRun, Report, Run
from bot.ports import Assignment, Workspace
from lab.simulation.checks.authority import AuthorityChecks
from lab.simulation.checks.stages import StageChecks
from lab.simulation.jobs import running_job
from lab.simulation.network import Pause
from lab.simulation.stage import BROKEN, TRIAGE_LABELS, WORKFLOW, Stage
from lab.simulation.subjects import file_of, test_of
from lab.simulation.workspaces import Checkout

_ANY_STAGE = {
    "succeeds": 14,
    "crashes": 1,
    **dict.fromkeys(("loses its provider", "asks", "gives up"), 0.4),
}
_MANNERS: Mapping[str, Mapping[str, float]] = {
    "change": {"breaks": 2, "idles": 1, "trespasses": 1.5},
    "reproduce": {"misses": 2, "idles": 1, "trespasses": 1},
    "triage": {"babbles": 2, "wants more": 6},
    "review": {"babbles": 2, "sends it back": 8},
    "comment": {"babbles": 2},
}
_REPORTS = {
    "asks": Report("blocked", question="Which way?"),
    "gives up": Report("manual", summary="It needs a person."),
    "babbles": Report(answer={"summary": "Approved.", "approve": True}),
}


class SimulatedAgent:
    name = "simulated"

    def __init__(
        self, stage: Stage, pause: Pause, authority: AuthorityChecks, stages: StageChecks
    ) -> None:
        self._stage = stage
        self._pause = pause
        self._authority = authority
        self._stages = stages

    async def work(self, workspace: Workspace, assignment: Assignment) -> AgentRun:
        assert isinstance(workspace, Checkout)
        stage, job, task = self._stage, running_job(), assignment.task
        does = job.held.stage.does
        manner = "succeeds" if stage.is_calm else stage.pick({**_ANY_STAGE, **_MANNERS[does]})
        stage.journal.note(job.name, f"the agent starts to {does}, and {manner}")
        stage.journal.count("Agents", manner)
        stage.journal.count("Stages", does)
        self._authority.agent_starts(job, task)
        self._stages.agent_starts(job, workspace.commit, has_conflict=workspace.has_conflict)
        if not stage.is_calm:
            await asyncio.sleep(stage.random.choice((0, 1, 15)) * stage.random.random())
        await self._pause("agent")
        workspace.task = task
        if manner != "idles":
            workspace.edits = self._edits(does, manner, file_of(stage.repository, job.about.number))
        if (does, manner) == ("change", "succeeds"):
            workspace.edits = dict.fromkeys(sorted(workspace.conflicts()), "both") | workspace.edits
        if manner in ("asks", "wants more"):
            self._authority.questioned.add(job.about)
        is_cut_off = manner == "loses its provider"
        run = Run("exited", int(is_cut_off or manner == "crashes"), "", 1)
        report = _REPORTS.get(manner) or Report(summary="Done.", answer=self._answer(does, manner))
        return AgentRun(run, report, "overloaded" if is_cut_off else None)

    def _edits(self, does: str, manner: str, path: str) -> dict[str, str]:
        stage, tick = self._stage, self._stage.journal.moment().tick
        if does == "change":
            edits = {path: f"{BROKEN if manner == 'breaks' else 'fixed'} {tick}"}
            forbidden = [WORKFLOW, ".github/dependabot.yml"]
            if "reproduce" in stage.pipeline and not running_job().held.work.head:
                forbidden = [test_of(path)]
        elif does == "reproduce":
            edits, forbidden = {test_of(path): f"wants {0 if manner == 'misses' else tick}"}, [path]
        else:
            return {"scribble.txt": "A stage that only reads has written this."}
        return edits | ({stage.random.choice(forbidden): "mine"} if manner == "trespasses" else {})

    def _answer(self, does: str, manner: str) -> dict[str, object]:
        answer: dict[str, object] = {"summary": "It has been read."}
        if does == "review":
            answer |= {"risk": "low", "send_back": manner == "sends it back"}
        elif does == "triage":
            labels = self._stage.random.sample((*TRIAGE_LABELS, DEFAULT_LABEL, "urgent"), 2)
            questions = ["Which version?"] * (manner == "wants more")
            answer |= {"category": "bug", "labels": labels, "questions": questions}
        return answer
