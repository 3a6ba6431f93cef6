"""PyGithub, a client that we did not write, can take the stand-in for GitHub.

PyGithub blocks, so each story runs in a thread while the stand-in serves on the event loop.
"""

import asyncio
from contextlib import ExitStack

import pytest
from github import Auth, Github, GithubException, GithubIntegration

from lab.github import StandIn, generate_private_key
from tests.standin.support import FILES, REPO, Git
from tests.support.conformance import BOT, assert_conforms

BRANCH = "jobcard/1-fix"
NO_WAITING = {"retry": None, "seconds_between_requests": None, "seconds_between_writes": None}


class Clients:
    def __init__(self, standin, open_clients):
        self.standin = standin
        self._open_clients = open_clients
        self._options = {"base_url": standin.api_url, **NO_WAITING}

    def app(self, key=None):
        auth = Auth.AppAuth(self.standin.app.id, key or self.standin.app.private_key_pem)
        return self._open_clients.enter_context(GithubIntegration(auth=auth, **self._options))

    def repository(self, token):
        client = Github(auth=Auth.Token(token), per_page=2, **self._options)
        return self._open_clients.enter_context(client).get_repo(REPO)

    def repository_as_bot(self, permissions=None):
        app = self.app()
        installation = app.get_repo_installation(*REPO.split("/"))
        return self.repository(app.get_access_token(installation.id, permissions).token)


@pytest.fixture(params=[False, True], ids=["github.com", "enterprise"])
async def clients(request, tmp_path, app_key, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    source = Git(tmp_path / "source")
    await source.run("init", "--initial-branch=main")
    await source.commit(FILES, "Start")
    standin = StandIn(tmp_path / "github", private_key_pem=app_key, enterprise=request.param)
    async with standin.listening():
        await standin.add_repository(REPO, source.directory)
        with ExitStack() as open_clients:
            yield Clients(standin, open_clients)


async def play(story, clients):
    """Runs a story and holds its traffic to the descriptions. Returns the webhooks' names."""
    await asyncio.to_thread(story, clients)
    standin = clients.standin
    assert standin.exchanges
    assert_conforms(standin.exchanges, standin.deliveries)
    return [delivery.name for delivery in standin.deliveries]


def refusal(call, *arguments, **options):
    with pytest.raises(GithubException) as raised:
        call(*arguments, **options)
    return raised.value


def authenticate(clients):
    app = clients.app()
    assert app.get_app().slug == "jobcard"
    (installation,) = app.get_installations()
    assert [repository.full_name for repository in installation.get_repos()] == [REPO]
    assert refusal(clients.app(generate_private_key()).get_app).status == 401
    assert refusal(clients.repository, "nobody").status == 401

    reader = clients.repository_as_bot({"issues": "read"})
    assert list(reader.get_issues()) == []
    assert refusal(reader.create_issue, "Not allowed").status == 403
    assert refusal(app.get_access_token, installation.id, {"workflows": "write"}).status == 422


def discuss(clients):
    clients.repository("outsider").create_issue("Off by one", body="Línea ✓")
    maintainer = clients.repository("maintainer")
    label = maintainer.create_label("area/core", "ff0000")
    maintainer.get_issue(1).add_to_labels("jobcard", label)

    bot = clients.repository_as_bot()
    (issue,) = bot.get_issues(labels=["jobcard"])
    assert (issue.user.login, issue.body) == ("outsider", "Línea ✓")
    assert [event.actor.login for event in issue.get_events()] == ["maintainer"] * 2
    assert bot.get_collaborator_permission("maintainer") == "write"
    assert bot.get_collaborator_permission("outsider") == "read"
    issue.remove_from_labels(label)
    assert [label.name for label in issue.get_labels()] == ["jobcard"]

    comments = [issue.create_comment(str(number)) for number in range(6)]
    assert comments[0].user.login == BOT
    comments[0].edit("edited")
    comments[1].create_reaction("eyes")
    comments[5].delete()
    bodies = ["edited", "1", "2", "3", "4"]
    assert len(issue.get_comments().get_page(0)) == 2
    assert [comment.body for comment in issue.get_comments()] == bodies
    assert [comment.body for comment in issue.get_comments().reversed] == bodies[::-1]
    assert issue.get_comments().totalCount == 5


def propose_and_merge(clients):
    maintainer = clients.repository("maintainer")
    issue = maintainer.create_issue("Off by one")

    bot = clients.repository_as_bot()
    base = bot.get_branch(bot.default_branch).commit.sha
    bot.create_git_ref(f"refs/heads/{BRANCH}", base)
    assert refusal(bot.create_git_ref, f"refs/heads/{BRANCH}", base).status == 422
    old = bot.get_contents("src/lines.txt", ref=BRANCH)
    assert old.decoded_content.decode() == FILES["src/lines.txt"]
    bot.update_file(old.path, "Fix the lines", "zero\n", old.sha, branch=BRANCH)
    head = bot.create_file("docs/größe.bin", "Add data", b"\0\xff", branch=BRANCH)["commit"].sha

    proposal = {"base": "main", "head": BRANCH, "title": "Fix", "body": "Fixes #1", "draft": True}
    pull = bot.create_pull(**proposal)
    assert (pull.number, pull.draft, pull.head.sha) == (2, True, head)
    assert "already exists" in refusal(bot.create_pull, **proposal).data["errors"][0]["message"]
    assert [found.id for found in bot.get_pulls(state="all", head=f"demo:{BRANCH}")] == [pull.id]
    assert {file.filename for file in pull.get_files()} == {"docs/größe.bin", "src/lines.txt"}
    assert refusal(maintainer.get_pull(2).merge).status == 405

    ci = clients.repository("ci")
    run = ci.create_check_run("test", head, status="in_progress")
    run.edit(conclusion="success", output={"title": "Passed", "summary": "All of them"})
    ci.get_commit(head).create_status("success", context="lint")
    commit = bot.get_commit(head)
    assert [(r.name, r.status, r.conclusion) for r in commit.get_check_runs()] == [
        ("test", "completed", "success")
    ]
    assert commit.get_combined_status().state == "success"

    pull.mark_ready_for_review()
    ready = maintainer.get_pull(2)
    assert not ready.draft
    assert refusal(ready.merge, sha=base).status == 409
    merge = ready.merge(sha=head)
    assert pull.is_merged()
    assert bot.get_branch("main").commit.sha == merge.sha
    assert bot.get_contents("docs/größe.bin").decoded_content == b"\0\xff"
    assert issue.update()
    assert issue.state == "closed"
    assert not issue.update()  # A 304.
    maintainer.get_git_ref(f"heads/{BRANCH}").delete()
    assert [branch.name for branch in bot.get_branches()] == ["main"]


async def test_an_app_authenticates_and_gets_narrowed_tokens(clients):
    assert await play(authenticate, clients) == []


async def test_an_issue_is_labelled_and_its_comments_are_paged(clients):
    assert await play(discuss, clients) == [
        "issues.opened",
        *["issues.labeled"] * 2,
        "issues.unlabeled",
        *["issue_comment.created"] * 6,
        "issue_comment.edited",
        "issue_comment.deleted",
    ]


async def test_a_branch_becomes_a_merged_pull_request(clients):
    assert set(await play(propose_and_merge, clients)) >= {
        "push",
        "pull_request.opened",
        "check_run.created",
        "check_run.completed",
        "status",
        "pull_request.ready_for_review",
        "pull_request.closed",
        "issues.closed",
    }
