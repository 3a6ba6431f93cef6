"""Jobcard's answers to commands, and its other short sentences."""

from collections.abc import Sequence

from bot.domain.foreign_text import head, prose, span

NEEDS_WRITE_ACCESS = "Nothing was done: that command needs write access to this repository."
NOTHING_RUNNING = "Nothing was done: Jobcard is not working on this issue."
NOTHING_TO_APPROVE = "Nothing was done: no change is waiting for approval."
NOTHING_TO_RESOLVE = "Nothing was done: Jobcard is in no doubt about this issue."
ALREADY_WORKING = "Nothing was done: Jobcard is already working on this issue."
ALREADY_IN_REVIEW = (
    "Nothing was done: the pull request is in review. "
    "To ask for a change, comment `/jobcard fix` and say what."
)
FIX_NEEDS_TEXT = "Nothing was done: say what to change, on the same line as `/jobcard fix`."
RESOLVE_FIRST = "Nothing was done: the card names a doubt. Settle it with `/jobcard resolve`."
ISSUE_IS_CLOSED = "Nothing was done: the issue is closed. Reopen it first."
HOW_TO_BACKPORT = "Nothing was done: comment `/jobcard backport BRANCH` on a pull request."
NOT_MERGED = "Nothing was done: this pull request was closed without being merged."
ALREADY_BACKPORTED = "Nothing was done: that branch has this change already."
ONLY_THE_REPORTER = "Nothing was confirmed: only the person who opened the issue can."
PIPELINE_IS_GONE = "The configuration no longer has this label's pipeline."
EMPTY_REPOSITORY = "The default branch has no commits."
TEXT_IS_GONE = "GitHub no longer has the issue's text as it stood when the label was added."


def help_text(label: str) -> str:
    return (
        f"Add the {span(label)} label and Jobcard has a coding agent work on the issue, verifies "
        "the result and opens one pull request. Removing the label cancels. "
        "`jobcard:triage` has an issue triaged, and `jobcard:review` a pull request reviewed.\n\n"
        "| Command | What it does | Who |\n|---|---|---|\n"
        "| `/jobcard status` | Says where the work stands | anyone |\n"
        "| `/jobcard help` | Shows this | anyone |\n"
        "| `/jobcard stop` | Cancels the work | write access |\n"
        "| `/jobcard retry` | Tries again, with the guidance added since | write access |\n"
        "| `/jobcard fix TEXT` | Has the agent change the pull request | write access |\n"
        "| `/jobcard approve SHA` | Lets the change on the card be pushed | write access |\n"
        "| `/jobcard backport BRANCH` | Carries a merged pull request there | write access |\n"
        "| `/jobcard confirm SHA` | Says that the fix works, where that is asked | the reporter |\n"
        "| `/jobcard resolve` | Settles a doubt that the card names | write access |\n\n"
        "Beside other work, name the one that you mean: `/jobcard stop triage`, `review` or BRANCH."
    )


def unknown_command(name: str, label: str) -> str:
    return f"Nothing was done: {span(name, 40)} is not a command.\n\n{help_text(label)}"


def no_work(label: str) -> str:
    return (
        "Jobcard is not working on this issue. "
        f"It starts when someone with write access adds the {span(label)} label."
    )


def no_such_work(word: str, names: Sequence[str]) -> str:
    return (
        f"Nothing was done: {span(word, 100)} names no work here. Give one of these names, "
        f"or none: {', '.join(map(span, names))}. Anything else can go on the next line."
    )


def too_much_work(asked: str, limit: int) -> str:
    return (
        f"Nothing was done about {span(asked)}: one issue or pull request takes at most "
        f"{limit} backports, reviews and other pieces of work, and this one has as many."
    )


def wrong_commit(waiting: str) -> str:
    return (
        "Nothing was approved: name the commit that you read, by 7 characters or more. "
        f"For the one on the card, comment `/jobcard approve {waiting}`."
    )


def to_request(commit: str | None, words: str) -> str:
    done = f"The agent's changes are in {commit}." if commit else "The agent changed nothing."
    quoted = "\n".join(f"> {line}" for line in prose(head(words, 2_000)).splitlines())
    return f"{done} It says:\n\n{quoted}" if quoted else done


def nothing_confirmed(head: str | None) -> str:
    advice = f"the pull request is at `{head}`" if head else "there is no pull request"
    return f"Nothing was confirmed: name the commit that you tried. Now, {advice}."


def no_such_branch(name: str) -> str:
    return f"There is no branch {span(name)}."


def context_refused(name: str) -> str:
    return (
        f"context: {name} cannot be used. It must be in this installation, allowed by the "
        "operator, and public if this repository is."
    )
