"""A table's grids, as cells of plain text. Each format escapes and marks them in its own way."""

from dataclasses import dataclass
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Any, NamedTuple

from wearlab.suite.tables.spec import HEADLINES
from wearlab.suite.tables.statistics import NOT_MEASURED

if TYPE_CHECKING:
    from wearlab.suite.tables.summary import Summary


class Cell(NamedTuple):
    text: str
    mark: str = ""  # best, baseline, failed, absent or tie.


@dataclass
class Grid:
    title: str
    header: list[str]
    rows: list[list[Cell]]


ABSENT, FAILED = Cell(NOT_MEASURED, "absent"), Cell("failed", "failed")


def heading(style: dict[str, Any]) -> str:
    return f"{style['title']} {'↓' if style['lower'] else '↑'}"


def number(values: list[float], digits: int) -> str:
    return f"{fmean(values):.{digits}f}" + (f" ± {stdev(values):.{digits}f}" if len(values) > 1 else "")


def measured(summary: Summary) -> list[str]:
    """The scores that some row has a value for. Others get a line that says why, and no column."""
    return [metric for metric in summary["metrics"] if any(row["seeds"][metric] for row in summary["rows"])]


def headline(summary: Summary) -> list[str]:
    return summary.get("headline") or measured(summary)[:HEADLINES]


def _shown_rows(summary: Summary) -> list[dict[str, Any]]:
    return [row for row in summary["rows"] if row["status"] != NOT_MEASURED]


def _labels(summary: Summary) -> list[Cell]:
    label = summary["baseline"]["label"]
    baseline = Cell(label if "baseline" in label.lower() else f"{label} (trivial baseline)", "baseline")
    return [baseline] * bool(summary["baseline"]["scores"]) + [Cell(row["label"]) for row in _shown_rows(summary)]


def _scores(summary: Summary, metric: str) -> list[Cell]:
    """One cell for each of `_labels`. The best is chosen among the rows, to the digits shown."""
    style, rows, cells = summary["metrics"][metric], _shown_rows(summary), []
    means = {row["label"]: round(fmean(v), style["digits"]) for row in rows if (v := row["seeds"][metric])}
    best = (min if style["lower"] else max)(means.values()) if len(means) > 1 else None
    if baseline := summary["baseline"]["scores"]:
        value = baseline.get(metric)
        cells.append(ABSENT if value is None else Cell(number([value], style["digits"]), "baseline"))
    for row in rows:
        if values := row["seeds"][metric]:
            cells.append(Cell(number(values, style["digits"]), "best" if means[row["label"]] == best else ""))
        else:
            cells.append(FAILED if row["status"] == "failed" else ABSENT)
    return cells


def _shares(shares: list[list[float] | None]) -> list[Cell]:
    best = max(share[0] for share in shares if share)
    return [
        Cell("{:.1%} [{:.1%}, {:.1%}]".format(*share), "best" if share[0] == best else "")
        if share
        else Cell("not in the study", "absent")
        for share in shares
    ]


def main_grid(summary: Summary) -> Grid:
    columns = [("Method", _labels(summary))]
    columns += [(heading(summary["metrics"][metric]), _scores(summary, metric)) for metric in headline(summary)]
    if any(shares := [row["preference"] for row in _shown_rows(summary)]):
        columns.append(("Preferred ↑", [Cell("", "baseline")] * bool(summary["baseline"]["scores"]) + _shares(shares)))
    rows = [list(row) for row in zip(*(cells for _, cells in columns))]
    return Grid(summary["title"], [title for title, _ in columns], rows)


def other_scores_grid(summary: Summary) -> Grid:
    """A line for each score, since there are more scores than methods."""
    rest = [metric for metric in measured(summary) if metric not in headline(summary)]
    rows = [[Cell(heading(summary["metrics"][metric])), *_scores(summary, metric)] for metric in rest]
    return Grid("Other scores", ["Score", *(cell.text for cell in _labels(summary))], rows)


def difference_grid(summary: Summary) -> Grid:
    def cell(interval: dict[str, float] | None, digits: int) -> Cell:
        if not interval:
            return ABSENT
        text = "{mean:+.{0}f} [{low:+.{0}f}, {high:+.{0}f}]".format(digits, **interval)
        return Cell(f"{text}, a tie", "tie") if interval["low"] <= 0 <= interval["high"] else Cell(text)

    rows = [row for row in summary["rows"] if any(entry["interval"] for entry in row["against"].values())]
    styles = {metric: summary["metrics"][metric] for metric in (*headline(summary), *measured(summary))}
    cells = [
        [Cell(heading(style)), *(cell(row["against"][metric]["interval"], style["digits"]) for row in rows)]
        for metric, style in styles.items()
        if any(row["against"][metric]["interval"] for row in rows)
    ]
    title = "Differences, with 95% paired bootstrap intervals over test images"
    return Grid(title, ["Score", *(f"{row['label']} against {row['ablates']}" for row in rows)], cells)


def study_grids(summary: Summary) -> list[Grid]:
    """The studies beyond the one in the main grid."""
    return [
        Grid(
            f"Preferred among {', '.join(study['shares'])}",
            ["Method", "Preferred ↑"],
            [[Cell(label), cell] for label, cell in zip(study["shares"], _shares([*study["shares"].values()]))],
        )
        for study in (summary["study"] or {}).get("others", [])
    ]


def published_grid(summary: Summary) -> Grid:
    rows = [row for row in summary["rows"] if row["published"]]
    metrics = dict.fromkeys(metric for row in rows for metric in row["published"])
    header = [f"Published {summary['metrics'].get(metric, {'title': metric})['title']}" for metric in metrics]
    cells = [[Cell(row["label"]), *(Cell(str(row["published"].get(m, ""))) for m in metrics)] for row in rows]
    return Grid("Published values, which cannot be ranked against the measured ones", ["Method", *header], cells)


def group_grids(summary: Summary) -> list[Grid]:
    grids = []
    for metric, style in summary["metrics"].items():
        rows = {row["label"]: row["groups"][metric] for row in summary["rows"] if metric in row["groups"]}
        counts = {name: entry["count"] for groups in rows.values() for name, entry in groups.items()}
        cells = [
            [Cell(name), Cell(str(count))]
            + [Cell(number([g[name]["mean"]], style["digits"])) if name in g else ABSENT for g in rows.values()]
            for name, count in counts.items()
        ]
        grids.append(Grid(f"{style['title']}, by the condition classifier's guess", ["Group", "Faces", *rows], cells))
    return grids


def further_grids(summary: Summary) -> list[Grid]:
    found = [other_scores_grid(summary), difference_grid(summary), *study_grids(summary), *group_grids(summary)]
    return [grid for grid in (*found, published_grid(summary)) if grid.rows]
