"""`jobcard sim` and `jobcard serve` as processes, Claude Code, and a project by other people."""

import json
import os
import subprocess
import tarfile
from pathlib import Path

from lab.install import create_repository
from lab.model import ScriptedModel
from lab.people import Person
from tests.support.processes import eventually, free_port, jobcard, started

TOOLS = Path(__file__).parent / "tools"
CONFIG = "verify: python3 -m unittest\nchecks: {required: [test]}\n"
NEW_TEST = """\
import unittest, idna
class Test(unittest.TestCase):
    def test_it(self):
        self.assertTrue(idna.is_ascii_form('xn--bcher-kva.example'))
"""
SCRIPT = [
    f'cat > tests/test_ascii_form.py <<"END"\n{NEW_TEST}END',
    r"printf '\n\ndef is_ascii_form(name):\n    return name.isascii()\n' >> idna/__init__.py",
    r"printf '\000\377\r\n' > tests/bücher.bin && git mv HISTORY.rst 歴史.rst && rm PKG-INFO",
    "chmod +x idna/compat.py && ln -s LICENSE.md COPYING",
]


async def test_claude_code_takes_an_issue_on_idna_to_a_pull_request_ready_for_review(
    tmp_path, new_database
):
    sdist = TOOLS / "sdists/idna-3.7.tar.gz"
    with tarfile.open(sdist) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    (source,) = (tmp_path / "unpacked").iterdir()
    create_repository(source, {".github/jobcard.yml": CONFIG})
    port, env_file = free_port(), tmp_path / "sim.env"
    sim = ["sim", "--repo", source, "--port", 0, "--env-file", env_file]
    sim += ["--webhook-url", f"http://127.0.0.1:{port}/webhook"]

    async with ScriptedModel(SCRIPT, "Added it.") as model, started("settings in", *sim):
        settings = dict(line.split("=", 1) for line in env_file.read_text().splitlines())
        api_url = settings["JOBCARD_GITHUB_API_URL"]
        settings.update(
            PORT=port,
            DATABASE_URL=new_database(),
            JOBCARD_DATA_DIR=tmp_path / "data",
            JOBCARD_AGENT="claude-code",
            JOBCARD_AGENT_PROGRAM=next(TOOLS.glob("node_modules/@anthropic-ai/*/claude")),
            JOBCARD_MODEL_URL=model.url,
            JOBCARD_MODEL_KEY=model.key,
        )
        maintainer, ci = Person(api_url, "maintainer"), Person(api_url, "ci")

        async def is_in_review():
            return "Ready for review" in (await maintainer.comments(1))[0]["body"]

        async with started("ready", "serve", **settings):
            await maintainer.open_issue("Tell ASCII names from others", "", ["jobcard"])
            (opened,) = await eventually(maintainer.pull_requests)
            await ci.report_check(opened["head"]["sha"])
            await eventually(is_in_review)

        (pull_request,) = await maintainer.pull_requests()
        runs = {run["name"]: run for run in await maintainer.check_runs(opened["head"]["sha"])}
        clone = tmp_path / "clone"
        git = ["git", "clone", "-q", "-b", opened["head"]["ref"], f"{api_url}/demo/project.git"]
        subprocess.run([*git, clone], check=True)
        (work,) = json.loads((await jobcard("status", "--json", **settings))[1])
        diff = (await jobcard("diff", "demo/project#1", **settings))[1]

    assert not pull_request["draft"]
    assert (work["issue"], work["state"], work["reason"]) == (1, "waiting", "review")
    assert "+def is_ascii_form" in diff
    assert "Tell ASCII names from others" in json.dumps(model.requests[0].body)
    assert int(runs["Jobcard"]["output"]["summary"].split("Ran ")[1].split()[0]) > 30
    assert (clone / "tests/bücher.bin").read_bytes() == b"\0\xff\r\n"
    assert (clone / "歴史.rst").read_bytes() == (source / "HISTORY.rst").read_bytes()
    assert not (clone / "HISTORY.rst").exists()
    assert not (clone / "PKG-INFO").exists()
    assert os.access(clone / "idna/compat.py", os.X_OK)
    assert not os.access(source / "idna/compat.py", os.X_OK)
    assert (clone / "COPYING").readlink() == Path("LICENSE.md")
