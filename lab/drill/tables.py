"""The drill's results, for a person."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lab.drill.results import Results
from lab.drill.trials import Point, Side, Trial

_LEGEND = """
ok    exactly one, and no second copy was ever made
ok*   the trial made a second copy land late; Jobcard removed it
-     not run on the control"""


def show(console: Console, results: Results) -> None:
    at_points = [trial for trial in results.trials if isinstance(trial.name, Point)]
    special = [trial for trial in results.trials if trial not in at_points]
    console.print(_by_point(results, Side.GUARDED, "Jobcard, killed at each point", at_points))
    tried = {trial.target for trial in at_points if results.outcome_of(Side.NAIVE, trial)}
    controls = [trial for trial in at_points if trial.target in tried]
    console.print(_by_point(results, Side.NAIVE, "The control, which resends blindly", controls))
    console.print(_special(results, special))
    console.print(_LEGEND, style="dim")
    for why in dict.fromkeys(results.not_run.values()):
        console.print(f"\nNot run: {why}.")
    console.print(_totals(results))


def _table(title: str, *columns: str) -> Table:
    return Table(
        *columns,
        title=f"\n{title}",
        title_justify="left",
        title_style="bold",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        padding=(0, 1, 0, 0),
        show_edge=False,
    )


def _by_point(results: Results, side: Side, title: str, trials: list[Trial]) -> Table:
    points = dict.fromkeys(trial.name for trial in trials)
    table = _table(title, "write", *(point.replace("_", "\n") for point in points))
    for target in dict.fromkeys(trial.target for trial in trials):
        table.add_row(target, *(_cell(results, side, t) for t in trials if t.target == target))
    return table


def _special(results: Results, trials: list[Trial]) -> Table:
    table = _table("Special trials", "target", "trial", "Jobcard", "control")
    for trial in trials:
        table.add_row(trial.target, trial.name, *(_cell(results, side, trial) for side in Side))
    return table


def _totals(results: Results) -> Table:
    title = f"{results.database}, {results.seconds:.0f} s"
    table = _table(title, "", "trials", "duplicates", "lost", "late copies converged")
    for side, name in ((Side.GUARDED, "Jobcard"), (Side.NAIVE, "control")):
        total = results.total(side)
        figures = (results.count(side), total.duplicates, total.lost, total.converged)
        table.add_row(name, *map(str, figures))
    return table


def _cell(results: Results, side: Side, trial: Trial) -> Text:
    outcome = results.outcome_of(side, trial)
    if outcome is None:
        if trial.known_limit:
            return Text("limit", "yellow")
        return Text("not run" if trial in results.not_run else "-", "dim")
    tally = outcome.verdict[trial.subject]
    if trial in outcome.unreached:
        return Text("unreached", "bold red")
    if tally.lost:
        return Text("lost", "bold red")
    if tally.duplicates:
        return Text(f"{tally.duplicates + 1} copies", "bold red")
    if outcome.errors:
        return Text("error", "bold red")
    return Text("ok*" if tally.converged else "ok", "green")
