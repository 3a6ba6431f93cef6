"""From an empty data folder to a pull request on the dashboard, in Chromium."""

from playwright.async_api import expect

from bot.domain.config import Config
from lab.github import StandIn
from lab.install import REPOSITORY, create_repository
from lab.people import Person
from tests.support.chromium import chromium_page
from tests.support.processes import free_port, printed, started

FILES = {
    "answer.txt": "41\n",
    ".github/jobcard.yml": "verify: grep -q 42 answer.txt\nchecks: {required: []}\n",
}
PATIENCE = {"timeout": 60_000}


async def test_one_serve_process_goes_from_nothing_to_a_pull_request(tmp_path, app_key):
    github = StandIn(tmp_path / "github", private_key_pem=app_key, registered=False)
    async with github.listening(), chromium_page() as page:
        await github.add_repository(REPOSITORY, create_repository(tmp_path / "source", FILES))
        maintainer, port = Person(github.api_url, "maintainer"), free_port()
        settings = {
            "JOBCARD_DATA_DIR": tmp_path / "data",
            # Another site than Jobcard's, as GitHub is, so that the cookies' rules apply.
            "JOBCARD_GITHUB_API_URL": github.api_url.replace("127.0.0.1", "localhost"),
            "JOBCARD_SWEEP_SECONDS": 0.5,
            "PORT": port,
        }
        async with started("/setup?code=", "serve", **settings) as serve:
            link = (await printed(serve, "/setup?code=")).strip()
            await page.goto(link)
            await page.get_by_label("Organisation").fill("demo")
            await page.get_by_role("button", name="Continue").click()
            await page.get_by_role("button", name="Create the App on GitHub").click()
            await page.get_by_role("button", name="Create GitHub App").click()

            await page.get_by_label("Agent", exact=True).select_option("command")
            await page.get_by_text("Another provider, program or command").click()
            await page.get_by_label("Command").fill("echo 42 > answer.txt")
            await page.get_by_role("button", name="Check and continue").click()

            await page.get_by_role("link", name="Install on GitHub").click()
            await page.get_by_role("button", name="Install").click()
            await expect(page.get_by_text("No work yet")).to_be_visible(**PATIENCE)

            await maintainer.open_issue("The answer should be 42", "", ["jobcard"])
            await expect(page.get_by_role("link", name="PR #2")).to_be_visible(**PATIENCE)
            [pull_request] = await maintainer.pull_requests()
            assert await maintainer.read_file("answer.txt", pull_request["head"]["sha"]) == b"42\n"
            assert await maintainer.labels() == sorted(Config().labels)
            assert github.webhook_url is None, "With no public address, it works by polling alone."

            # The client id, secret and callback that set-up made sign a maintainer in.
            await page.get_by_role("button", name="Sign out").click()
            await page.get_by_text("Sign in with GitHub").click()
            await page.get_by_role("button", name="Continue as maintainer").click()
            await expect(page.get_by_role("link", name="PR #2")).to_be_visible()
            assert (await page.goto(link)).status == 404

        async with started("ready", "serve", **settings) as restarted:
            assert (await page.goto(link)).status == 404
            assert (await page.request.post(link.replace("?", "/app?"))).status == 404
        assert "/setup" not in restarted.output
        for secret in (app_key.splitlines()[1], github.app.client_secret):
            assert secret not in serve.output
