"""An agent that does what a story says at each stage, and people's longer errands."""

import json
import re
import shlex
from dataclasses import replace

from bot.ledger import snapshots
from tests.support.world import FIXES

NO_CI = "checks: {required: []}\n"
VERIFIED = f"verify: grep -q 42 answer.txt\n{NO_CI}"
TESTED = f'verify: for each in tests/*.sh; do sh -e "$each"; done\n{NO_CI}'
OLD_TEST = {"tests/test_old.sh": "test -f answer.txt\n"}
NEW_TEST = "tests/test_answer.sh"
REPRODUCES = f"echo 'grep -q 42 answer.txt' > {NEW_TEST}"

_OPENINGS = {
    "triage": "Triage the issue",
    "comment": "Read the issue",
    "reproduce": "Reproduce the issue",
    "fix": "Resolve the issue",
    "review": "Review the change",
}


def answers(**answer):
    return f'printf %s {shlex.quote(json.dumps({"answer": answer}))} > "$JOBCARD_REPORT_FILE"'


def triages(**changes):
    return answers(**{"category": "bug", "summary": "The answer is off by one.", **changes})


def reviews(**changes):
    return answers(**{"risk": "low", "summary": "It is a small change.", **changes})


def if_told(words, then, otherwise):
    test = f'grep -qF -- {shlex.quote(words)} "$JOBCARD_TASK_FILE"'
    return f"if {test}; then\n{then}\nelse\n{otherwise}\nfi"


def agent(**scripts):
    """By default it does each stage well."""
    usual = {"triage": triages(), "reproduce": REPRODUCES, "fix": FIXES, "review": reviews()}
    cases = "".join(
        f"'{_OPENINGS[stage]}'*)\n{script}\n;;\n" for stage, script in {**usual, **scripts}.items()
    )
    return f'case "$(head -1 "$JOBCARD_TASK_FILE")" in\n{cases}esac'


def stages_of(tasks):
    return [next(s for s, words in _OPENINGS.items() if task.startswith(words)) for task in tasks]


async def cards_on(person, number):
    """By their subjects, such as "Triage". The fix's card has none."""
    bodies = [each["body"] for each in await person.comments(number)]
    found = [(re.match(r"<!-- jobcard \w+ round=.*\n### \S+ (?:(.*): )?", b), b) for b in bodies]
    cards = {match[1] or "": body for match, body in found if match}
    assert len(cards) == sum(bool(match) for match, _ in found), "some work has two cards"
    return cards


async def propose(person, *files, branch="topic", body="Please take this."):
    """Opens a pull request with a commit for each (path, content), from a fork if need be."""
    is_outsider = person.token == "outsider"
    own = await person.fork() if is_outsider else person
    await own.create_branch(branch)
    for path, content in files:
        await own.commit_file(path, content, branch=branch)
    head = f"{person.token}:{branch}" if is_outsider else branch
    return (await person.open_pull_request(head, "Mend the answer", body))["number"], own


async def backports(person):
    """Jobcard's pull requests for other branches than the default, by target."""
    found = [each for each in await person.pull_requests() if each["base"]["ref"] != "main"]
    by_target = {each["base"]["ref"]: each for each in found}
    assert len(by_target) == len(found), "a target has two pull requests"
    return by_target


async def files_of(person, pull_request):
    listed = await person.every(f"pulls/{pull_request['number']}/files")
    return sorted(each["filename"] for each in listed)


async def snapshot_of(world, kind):
    async with world.ledger.transaction() as tx:
        return await snapshots.load(tx, replace(world.key, kind=kind))


def was_sent(world, words):
    return any(words in repr(vars(each)) for each in world.github.exchanges)
