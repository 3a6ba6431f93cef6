"""What an agent is asked to do at each kind of stage, and the shape of its answer."""

from collections.abc import Sequence

from bot.domain.stages import Does, Stage

TASKS: dict[Does, str] = {
    "change": "Resolve the issue below by editing the files in the current directory.",
    "reproduce": (
        "Reproduce the issue below: in the current directory, add a test that fails because of "
        "it. Change only tests, and do not fix the issue. If you cannot make one fail, change "
        "nothing and say what you tried."
    ),
    "triage": "Triage the issue below. The project is in the current directory.",
    "review": (
        "Review the change below for faults, risks and what it leaves undone. "
        "The current directory holds the project with the change made. "
        "A diff that ends in … was cut short: say so in your summary."
    ),
    "comment": "Read the issue below. The project is in the current directory.",
}
_SHAPES: dict[Does, str] = {
    "triage": (
        '{"category": "bug, feature, question, documentation or other", "summary": "...", '
        '"labels": [], "duplicates": [], "questions": []}. '
        "Duplicates are up to 5 numbers from the other issues. "
        "Ask up to 5 questions, and only for what the work cannot do without."
    ),
    "review": (
        '{"risk": "low, medium or high", "summary": "...", '
        '"findings": [{"path": "...", "line": 1, "text": "..."}], "send_back": false}. '
        "Give up to 15 findings. Send it back only for a fault that must be mended."
    ),
    "comment": '{"summary": "..."}.',
}


def how_to_answer(stage: Stage, labels: Sequence[str]) -> str:
    text = (
        "Edit no file of the project: edits are thrown away. Write JSON to the file that "
        f'$JOBCARD_REPORT_FILE names: {{"answer": ANSWER}}, where ANSWER is {_SHAPES[stage.does]}'
    )
    if stage.does == "triage" and labels:
        text += f" Choose labels from: {', '.join(labels)}."
    return text
