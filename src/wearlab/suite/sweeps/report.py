"""A sweep's table, as rows of text, Markdown and CSV, and its plot."""

import textwrap
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from wearlab.io.datasets import BUILT_IN
from wearlab.io.outputs import Outputs
from wearlab.io.spreadsheet import to_csv
from wearlab.suite.sweeps.ranking import Ranking, Scored, directed_scores
from wearlab.suite.tables.documents import escape_markdown
from wearlab.suite.tables.spec import metric_style

FILES = ("sweep.md", "sweep.csv", "sweep.png")


def _heading(score: str) -> str:
    return f"{score} {'↓' if metric_style(score)['lower'] else '↑'}" if score in directed_scores() else score


def _cell(row: Scored, score: str) -> str:
    if score not in row.means:
        return "-"
    digits, interval = metric_style(score)["digits"], row.interval(score)
    span = f" [{interval['low']:.{digits}f}, {interval['high']:.{digits}f}]" if interval else ""
    return f"{row.means[score]:.{digits}f}{span}"


def _status(ranking: Ranking, row: Scored) -> str:
    if not row.means:
        return "failed" if row.setting.failure else "no scores"
    return "best" if ranking.order[1:] and row is ranking.order[0] else ""


def cells(ranking: Ranking) -> list[list[str]]:
    """The header, then a row for each setting."""
    rows = [[*ranking.rows[0].setting.values, "seeds", *map(_heading, ranking.shown), ""]]
    for row in ranking.rows:
        scores = [_cell(row, score) for score in ranking.shown]
        rows.append([*row.setting.values.values(), str(len(row.setting.runs)), *scores, _status(ranking, row)])
    return rows


def notes(ranking: Ranking) -> list[str]:
    said = ["Validation scores: means over seeds, with 95% bootstrap intervals over images.", ranking.verdict()]
    if any(row.setting.runs[0].config["source"]["origin"] == BUILT_IN for row in ranking.rows):
        said.append("These scores are on the built-in procedural data, not on photos.")
    return said


def markdown(ranking: Ranking) -> str:
    header, *rows = (f"| {' | '.join(map(escape_markdown, row))} |" for row in cells(ranking))
    table = "\n".join([header, "|---" * (header.count(" | ") + 1) + "|", *rows])
    return "\n\n".join([table, *map(escape_markdown, notes(ranking))]) + "\n"


def csv(ranking: Ranking) -> str:
    """Every score that was measured, and the runs behind each row."""
    records = []
    for row in ranking.rows:
        record: dict[str, Any] = {key: _number(value) for key, value in row.setting.values.items()}
        record |= {"seeds": len(row.setting.runs), "status": _status(ranking, row)}
        for score, mean in row.means.items():
            interval = row.interval(score) or {}
            record |= {f"val_{score}": mean, **{f"val_{score}_{end}": interval.get(end) for end in ("low", "high")}}
        records.append(record | {"runs": " ".join(run.id for run in row.setting.runs)})
    return to_csv(pd.DataFrame(records))


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def plot(ranking: Ranking, score: str) -> Figure:
    """A line for each setting, in the order of their values: its mean, its interval and its seeds."""

    def by_value(row: Scored) -> list[tuple[bool, float | str]]:
        return [(isinstance(value, str), value) for value in map(_number, row.setting.values.values())]

    rows = sorted((row for row in ranking.rows if score in row.means), key=by_value)
    figure = Figure(figsize=(8, min(1.9 + 0.32 * len(rows), 60)), layout="constrained")
    axes = figure.subplots()
    for place, row in enumerate(rows):
        colour = "C3" if _status(ranking, row) == "best" else "C0"
        if interval := row.interval(score):
            axes.hlines(place, interval["low"], interval["high"], colour)
        axes.plot(row.seeds[score], [place] * len(row.seeds[score]), "|", color="0.3", markersize=9)
        axes.plot(row.means[score], place, "o", color=colour)
    labels = [", ".join(value[-40:] for value in row.setting.values.values()) or row.setting.label for row in rows]
    axes.set_yticks(range(len(rows)), labels, parse_math=False)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"validation {_heading(score)}")
    axes.grid(axis="x", alpha=0.3)
    axes.set_title(textwrap.fill(", ".join(rows[0].setting.values), 70), loc="left", fontsize=10, parse_math=False)
    key = "Dot: mean over seeds, red for the best. Line: 95% interval over images. Ticks: single seeds."
    figure.supxlabel("\n".join([key, *notes(ranking)[2:]]), fontsize=8)
    return figure


def write_report(ranking: Ranking, folder: Path) -> list[Path]:
    outputs = Outputs(folder, "sweep")
    outputs.check(FILES, "Move them, and repeat the command.")
    outputs.write_text("sweep.md", markdown(ranking))
    outputs.write_text("sweep.csv", csv(ranking))
    if ranking.shown:
        with outputs.write("sweep.png") as draft:
            plot(ranking, ranking.shown[0]).savefig(draft, format="png", dpi=130)
    outputs.remove_stale()
    return [folder / name for name in FILES if name in outputs.written]
