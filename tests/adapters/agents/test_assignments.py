"""What an assignment gives an agent beyond its task, and what comes back beyond its files."""

import asyncio
import json
import shutil
import time
from dataclasses import replace

import pytest

from adapters.agents.reports import read_report
from adapters.sandbox import jobs
from bot.ports import ContextCheckout, Job
from tests.adapters.agents.support import agent, assignment
from tests.adapters.sandbox_support import LIMITS, Project, sh


@pytest.fixture
def library(tmp_path):
    library = Project(tmp_path / "library")
    library.remote = replace(library.remote, repository_id=8)
    return library


@pytest.fixture
def read(opened, library):
    async def read(commit, command, name="acme/library"):
        given = replace(assignment(), context=[ContextCheckout(name, library.remote, commit)])
        async with opened() as workspace:
            result = await agent(command=command).work(workspace, given)
            assert await sh(workspace, "test ! -e /context; git status -s") == ""
        return result.run.output.split()

    return read


async def test_a_context_repository_is_plain_files_at_its_pinned_commit(read, library, mirrors):
    pinned = library.commit("echo pinned >README")
    later = library.commit("echo later >README")
    look = f"""
        git cat-file -e {pinned} 2>/dev/null && echo history
        cd /context/acme/library; touch new 2>/dev/null; cat README; ls -A
    """

    assert await read(pinned, look) == ["pinned", "README", "numbers.txt"]
    assert (await read(later, look))[0] == "later"

    shutil.rmtree(library.directory)
    shutil.rmtree(mirrors.objects(library.remote).parent)
    assert (await read(pinned, look))[0] == "pinned"
    await mirrors.store.trim(0)
    assert not list(mirrors.store.shelf(8).glob("context-*"))


@pytest.mark.parametrize("name", ["acme/..", "../workspace", "library"])
async def test_a_context_repository_needs_a_real_name(name, read, library):
    with pytest.raises(ValueError, match="full name"):
        await read(library.head, "true", name)


async def test_the_transcript_is_shown_as_it_grows_and_never_with_the_key(monkeypatch, opened):
    monkeypatch.setattr(jobs, "SHOWING_INTERVAL_SECONDS", 0.01)
    command = 'printf "one $ANTHROPIC_API_KEY two %.20s" $ANTHROPIC_API_KEY; sleep 600'
    speaker = agent(command=command, model_url="http://127.0.0.1:9", model_key="made-up")
    shown = asyncio.Queue()
    async with opened() as workspace:
        given = replace(assignment(), on_output=shown.put_nowait)
        working = asyncio.create_task(speaker.work(workspace, given))
        first = await shown.get()
        working.cancel()
        await asyncio.wait([working])
    assert first == "one [attempt key] two "


async def test_a_watcher_is_called_at_a_pace_only_with_news_and_may_fail(monkeypatch, opened):
    monkeypatch.setattr(jobs, "SHOWING_INTERVAL_SECONDS", 0.1)
    shown = []

    def watch(output):
        shown.append((time.monotonic(), output))
        raise RuntimeError("The watcher broke.")

    script = "for n in $(seq 20); do echo $n; sleep 0.01; done; sleep 0.5"
    async with opened() as workspace:
        run = await workspace.run(Job(["sh", "-c", script], LIMITS, on_output=watch))

    times, outputs = zip(*shown, strict=True)
    assert (run.exit_code, outputs[-1]) == (0, run.output)
    assert len(set(outputs)) == len(outputs)
    assert times[-1] - times[0] >= 0.099 * (len(times) - 1)


def test_a_report_carries_an_answer_and_replies():
    answer = {"kind": "bug", "duplicates": [3], "sure": 0.5}
    replies = {"T1": " Done.\0", "T2": 7, "T3": "", "T4": "x" * 5_000}
    report = read_report(json.dumps({"answer": answer, "replies": replies}), "", None)
    assert (report.answer, report.replies) == (answer, {"T1": "Done.", "T4": "x" * 4_000})


@pytest.mark.parametrize("answer", ["[" * 17 + "]" * 17, "[NaN]", r'{"a\u0000": 1}'])
def test_an_answer_that_cannot_be_stored_is_dropped_alone(answer):
    report = read_report(f'{{"outcome": "manual", "answer": {answer}, "replies": []}}', "", None)
    assert (report.outcome, report.answer, report.replies) == ("manual", None, {})
