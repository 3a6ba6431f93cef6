import json

from tests.support.boards import Browser
from tests.support.processes import printed, started


async def test_the_demo_opens_its_pull_request_on_the_dashboard(tmp_path):
    browser_program = tmp_path / "browser"
    browser_program.write_text('#!/bin/sh\necho "opening $1"\n')
    browser_program.chmod(0o755)

    arguments = ("demo", "--json", "--dashboard")
    async with started("Ctrl-C", *arguments, BROWSER=browser_program) as demo:
        link = (await printed(demo, "opening http")).removeprefix("opening ")
        async with Browser(None) as browser:
            page = await browser.open(link)

    assert "Ready for review" in page.text
    assert "PR #2" in page.links
    assert json.loads(await printed(demo, '"pull_requests"'))["pull_requests"] == 1
