"""What people do in GitHub's web pages, with the webhooks and replies that follow."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from lab.github.auth import Caller
from lab.github.model import Installation, Issue, PullRequest, Repository, Role
from lab.github.rules import checks, installations, issues, repositories
from lab.github.rules.announce import announce_issue
from lab.github.scene import Scene, Urls
from lab.github.views.issues import issue_json
from lab.github.views.repositories import repository_json
from lab.github.world import World


class Acts:
    """`maintainer` acts, unless `by` says otherwise. Permissions are not checked."""

    def __init__(self, world: World, urls: Callable[[], Urls]) -> None:
        self._world = world
        self._urls = urls

    def repository(self, name: str) -> Repository:
        if found := self._world.find_repository(name):
            return found
        raise LookupError(f"There is no repository {name}.")

    def installation(self, owner: str) -> Installation:
        if found := self._world.installation_on(self._world.accounts[owner.lower()]):
            return found
        raise LookupError(f"The App is not installed on {owner}.")

    def file_from_template(
        self, name: str, title: str, body: str, labels: Iterable[str], by: str = "outsider"
    ) -> int:
        """The template's labels are applied in the name of whoever files. Returns the number."""
        scene = self.scene(name, by)
        issue = issues.draft_issue(scene, title, body)
        announced = self._world.behaviours.template_sends_labeled
        issues.open_issue(scene, issue, labels, announce_labels=announced)
        return issue.number

    def delete_revision(self, name: str, number: int, index: int, by: str = "outsider") -> None:
        """Index 0 is the original text. Its editor and time stay on record."""
        scene, issue = self._issue(name, number, by)
        revision = issue.revisions[index]
        revision.body, revision.deleted_at, revision.deleted_by = (
            None,
            scene.world.now(),
            scene.actor,
        )

    def delete_issue(self, name: str, number: int) -> None:
        scene, issue = self._issue(name, number)
        issue.fate = "deleted"
        announce_issue(scene, issue, "deleted")

    def convert_to_discussion(self, name: str, number: int) -> None:
        scene, issue = self._issue(name, number)
        issues.lock(scene, issue, None)
        issues.close(scene, issue)
        issues.record(scene, issue, "converted_to_discussion")
        issue.fate = "converted"

    def transfer_issue(self, name: str, number: int, to: str) -> int:
        """The issue gets a new id and number, and keeps labels that the target has too."""
        scene, issue = self._issue(name, number)
        there = scene.at(self.repository(to))
        known = there.repository.labels
        copy = replace(
            issue,
            id=self._world.new_id(),
            repository=there.repository,
            number=len(there.repository.issues) + 1,
            labels=[known[key] for each in issue.labels if (key := each.name.lower()) in known],
            events=list(issue.events),
            blocked_by=[],
            blocking=[],
        )
        copy.comments = [
            replace(each, id=self._world.new_id(), issue=copy) for each in issue.comments
        ]
        there.repository.issues[copy.number] = copy
        there.repository.comments.update({each.id: each for each in copy.comments})
        issues.record(there, copy, "transferred")
        issue.fate, issue.successor = "transferred", copy
        new = {"new_issue": issue_json(there, copy), "new_repository": repository_json(there)}
        announce_issue(scene, issue, "transferred", changes=new)
        old = {"old_issue": issue_json(scene, issue), "old_repository": repository_json(scene)}
        announce_issue(there, copy, "opened", changes=old)
        return copy.number

    def rename_repository(self, name: str, new_name: str) -> None:
        """`new_name` has no owner part."""
        repositories.rename(self.scene(name), new_name)

    def archive_repository(self, name: str, archived: bool = True) -> None:
        repositories.set_archived(self.scene(name), archived)

    def transfer_repository(self, name: str, new_owner: str, *, installed: bool = False) -> None:
        """The App loses the repository, unless the new owner has `installed` it."""
        owner = self._world.ensure_account(new_owner, "Organization")
        repositories.transfer(self.scene(name), owner, installed=installed)

    def set_role(self, name: str, login: str, role: Role) -> None:
        """A new login becomes a person, whose token it is too."""
        self.scene(name).repository.roles[self._world.ensure_account(login, "User").login] = role

    def revoke_sign_in(self, login: str) -> None:
        """The person takes back the App's authorization, which ends the tokens that it got."""
        self._world.user_tokens.revoke(self._world.accounts[login])

    def add_to_installation(self, name: str) -> None:
        """Installs the App anew, under a new id, if the owner has removed it."""
        installations.add_repository(self.scene(name))

    def remove_from_installation(self, name: str) -> None:
        installations.remove_repository(self.scene(name))

    def suspend_installation(self, name: str) -> None:
        """Like the next two, this acts on the installation of the named repository's owner."""
        installations.set_suspended(self.scene(name), suspended=True)

    def unsuspend_installation(self, name: str) -> None:
        installations.set_suspended(self.scene(name), suspended=False)

    def remove_installation(self, name: str) -> None:
        installations.uninstall(self.scene(name))

    def start_check_suite(self, name: str, sha: str) -> None:
        """Later runs of `ci` on this commit go into a new suite, as a new workflow run's do."""
        checks.start_suite(self.scene(name), self._world.ci, sha)

    def scene(self, name: str, by: str = "maintainer") -> Scene:
        """Begins an act."""
        # Waiters run only once the act, which never yields, is over.
        self._world.changes.announce()
        return Scene(
            self._world, self._urls(), self.repository(name), Caller(self._world.accounts[by])
        )

    def _issue(self, name: str, number: int, by: str = "maintainer") -> tuple[Scene, Issue]:
        scene = self.scene(name, by)
        issue = scene.repository.issues.get(number)
        if issue is None or issue.fate or isinstance(issue, PullRequest):
            raise LookupError(f"{name} has no issue {number}.")
        return scene, issue
