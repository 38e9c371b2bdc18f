"""Scores and plans as aligned text."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wearlab.io.datasets import BUILT_IN
from wearlab.io.errors import WearlabError, listing
from wearlab.io.runs import Run

if TYPE_CHECKING:
    from wearlab.suite.sweeps.ranking import Ranking
    from wearlab.suite.tables.rows import Table


def print_scores(metrics: dict[str, Any]) -> None:
    def shown(value: float | None) -> str:
        return "not measured" if value is None else f"{value:.4f}"

    protocol = metrics["protocol"]
    baseline = metrics["baseline"]  # A model file has none.
    print(f"  {protocol['split'] + ' score':<32}{'this':>14}{'baseline' if baseline else '':>14}")
    for name, value in metrics["scores"].items():
        print(f"  {name:<32}{shown(value):>14}{shown(baseline.get(name)) if baseline else '':>14}")
    for reason in dict.fromkeys(protocol["not_measured"].values()):
        print(f"  not measured: {reason}")
    if protocol["data"]["origin"] == BUILT_IN:
        print("  These scores are on the built-in procedural data, not on photos.")


def print_run(run: Run) -> None:
    print(f"{run.name}: {run.folder}")
    if metrics := run.metrics():
        print_scores(metrics)


def print_columns(rows: Sequence[Sequence[str]]) -> None:
    """A line break or a terminal's control code in a cell is spelled out."""
    rows = [[cell if cell.isprintable() else repr(cell)[1:-1] for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


def print_sweep(ranking: Ranking, files: Sequence[Path]) -> None:
    """Ends in an error if a setting failed."""
    from wearlab.suite.sweeps.report import cells, notes

    print_columns(cells(ranking))
    print("", *notes(ranking), sep="\n")
    for run in ranking.order[0].setting.runs if ranking.order else ():
        print(f"Its run: {run.folder}")
    for path in files:
        print(f"Wrote {path}")
    if failed := [f"{row.setting.label}: {row.setting.failure}" for row in ranking.rows if row.setting.failure]:
        raise WearlabError(f"These settings failed:{listing(failed)}")


def duration(seconds: float) -> str:
    unit, size = next(
        pair for pair in (("days", 86400), ("h", 3600), ("min", 60), ("s", 1)) if seconds >= 2 * pair[1] or pair[1] == 1
    )
    return f"{seconds / size:.0f} {unit}"


def print_schedule(table: Table) -> None:
    schedule = table.schedule()
    for run, seconds in schedule:
        state = "done" if seconds is None else f"{'score' if run.trained else 'train'}, about {duration(seconds)}"
        print(f"{run.name:<24}{state:<24}{run.folder}")
    for row in table.rows:
        if row.reason:
            print(f"{row.spec.label}: {row.status}. {row.reason}")
    left = [seconds for _, seconds in schedule if seconds is not None]
    print(f"{len(left)} of {len(schedule)} runs to do: about {duration(sum(left))}, one at a time.")
    print("Estimates follow finished runs here where there are any, and otherwise two CPU cores.")
