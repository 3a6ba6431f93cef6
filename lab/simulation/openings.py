"""How a subject comes to be: someone files an issue, or opens a pull request."""

from bot.domain import kinds
from bot.domain.config import DEFAULT_LABEL
from lab.people import Person
from lab.simulation.facts import Facts
from lab.simulation.stage import RELEASES, Stage
from lab.simulation.subjects import Subject, file_of


async def open_subject(stage: Stage, facts: Facts) -> Subject:
    by = stage.pick({"maintainer": 3, "outsider": 2})
    title, body = (facts.foreign_word() if by == "outsider" else "It is wrong." for _ in range(2))
    if stage.theme == "proposal":
        return Subject(await _propose(stage, by, title, body), kinds.REVIEW)
    if stage.theme == "backport" and stage.random.random() < 0.7:
        return Subject(await _propose(stage, by, title, body), f"backport:{RELEASES[0]}")
    labels = [DEFAULT_LABEL] if stage.strikes(0.25) else []
    name = stage.repository.full_name
    number = stage.github.acts.file_from_template(name, title, body, labels, by)
    stage.journal.note(f"person #{number}", f"{by} files it" + " from a template" * len(labels))
    if stage.triages_new_issues:
        facts.add("filed_for_triage", Subject(number, kinds.TRIAGE), by)
    is_for_triage = stage.theme == "triage" and stage.random.random() < 0.7
    return Subject(number, kinds.TRIAGE if is_for_triage else kinds.FIX)


async def _propose(stage: Stage, by: str, title: str, body: str) -> int:
    """An outsider's comes from a fork."""
    repository = stage.repository
    number, upstream = len(repository.issues) + 1, Person.at(stage.github, by, repository.full_name)
    author, branch = await upstream.fork() if by == "outsider" else upstream, f"proposal-{number}"
    await author.create_branch(branch)
    paths = [file_of(repository, number), f"{branch}-a.txt", f"{branch}-b.txt"]
    for path in paths[: stage.random.randint(1, 3)]:
        await author.commit_file(path, "proposed", branch=branch)
    await upstream.open_pull_request(f"{by}:{branch}" if by == "outsider" else branch, title, body)
    stage.journal.note(f"person #{number}", f"{by} opens a pull request")
    return number
