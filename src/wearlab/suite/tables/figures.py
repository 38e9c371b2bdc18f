"""The papers' figures, redrawn from a table's rows."""

import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from wearlab.io.images import resize
from wearlab.suite.tables.rows import Comparison, Row
from wearlab.suite.tables.spec import Figure, TableSpec, metric_style
from wearlab.suite.tables.stored import per_image

SAMPLES = 5
BEST, WORST = ("Best", "2nd best", "3rd best"), ("Worst", "2nd worst", "3rd worst")

type Panels = dict[str, list[np.ndarray]]


@dataclass
class Drawing:
    """A figure for print and, if it is a grid, its single pictures for the report."""

    title: str
    canvas: Canvas
    columns: list[tuple[str, list[np.ndarray]]] = field(default_factory=list)  # Each under its heading.
    samples: list[list[str]] = field(default_factory=list)  # The lines of text beside each sample, if any.


def _grid(figure: Figure, spec: TableSpec, made: dict[str, Panels], samples: list[list[str]]) -> Drawing | None:
    own = [
        (label if len(figure.panels) == 1 else f"{label}: {spec.caption(panel).lower()}", panels[panel])
        for panel in figure.panels
        for label, panels in made.items()
        if panel in panels
    ]
    if not own:
        return None
    shared = next(iter(made.values()))
    columns = [*((spec.caption(panel), shared[panel]) for panel in figure.context if panel in shared), *own]
    height, width = own[0][1][0].shape[:2]
    sheet = np.hstack([np.vstack([resize(p, (height, width)) for p in pictures]) for _, pictures in columns])
    inches = 1.5 * len(columns)
    canvas = Canvas((inches + bool(samples), inches * sheet.shape[0] / sheet.shape[1] + 0.55), layout="constrained")
    axes = canvas.add_subplot(frame_on=False)
    axes.imshow(sheet)
    axes.set_xticks((np.arange(len(columns)) + 0.5) * width, [textwrap.fill(title, 18) for title, _ in columns])
    axes.set_yticks((np.arange(len(samples)) + 0.5) * height, ["\n".join(lines) for lines in samples])
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=8)
    return Drawing(figure.title, canvas, columns, samples)


def _extremes(figure: Figure, spec: TableSpec, rows: list[Row]) -> Drawing | None:
    row = next((row for row in reversed(rows) if not row.outside), rows[-1])
    style = metric_style(figure.metric or "")
    values = per_image(row.results[0]).get(figure.metric, pd.Series(dtype=float)).dropna()
    ranked = list(values.sort_values(ascending=style["lower"]).index)
    half = (len(ranked) + 1) // 2  # So that, of few samples, none is among both the best and the worst.
    chosen = [*zip(ranked[:half], BEST), *reversed([*zip(reversed(ranked[half:]), WORST)])]
    if not chosen:
        return None
    samples = [[rank, f"{values[name]:.{style['digits']}f}", name] for name, rank in chosen]
    return _grid(figure, spec, {row.spec.label: row.pictures(tuple(dict(chosen)), len(chosen))}, samples)


def _log(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path, index_col="images").select_dtypes("number")
    except OSError, ValueError:
        print(f"{path} cannot be read, so its curves are left out. Restore it from a good copy.", file=sys.stderr)
        return pd.DataFrame()


def _curves(figure: Figure, rows: list[Row]) -> Drawing | None:
    logs: dict[str, list[tuple[int, pd.Series]]] = {}
    for index, row in enumerate(rows):
        for run in [] if row.outside else (*row.runs[0].needs.values(), row.runs[0]):
            if run is row.runs[0] or run.name == row.spec.experiment:
                log = _log(run.folder / "log.csv")
                stage = "" if run.name == row.spec.experiment else f"{run.name.partition('/')[2]} "
                for term in (term for term in log if not str(term).startswith(("step", "val_"))):
                    logs.setdefault(stage + term, []).append((index, log[term].dropna()))
    if not logs:
        return None
    count = -(-len(logs) // 4)
    canvas, lines = Canvas((12, 2.3 * count + 0.5), layout="constrained"), {}
    for place, (term, curves) in enumerate(logs.items(), 1):
        axes = canvas.add_subplot(count, 4, place, title=term, xlabel="images")
        for index, curve in curves:
            smooth = curve.rolling(1 + len(curve) // 20, min_periods=1).mean()
            (lines[rows[index].spec.label],) = axes.plot(smooth, color=f"C{index}", marker="." * (len(curve) < 20))
    canvas.legend(lines.values(), [f" {label}" for label in lines], loc="outside upper center", ncols=6)
    return Drawing(figure.title, canvas)


def draw(table: Comparison, samples: Sequence[str]) -> Iterator[Drawing]:
    """The figures that have anything to show. Save each before taking the next: labels are set as it is saved."""
    measured = [row for row in table.rows if row.results]
    by_label = {row.spec.label: row for row in measured}
    panels = cache(lambda label: by_label[label].pictures(tuple(samples), SAMPLES))
    with matplotlib.rc_context({"text.parse_math": False}):  # A label is text, whatever it holds.
        for figure in table.spec.figures:
            if not (rows := [row for row in measured if not figure.rows or row.spec.label in figure.rows]):
                continue
            if figure.kind == "grid":
                drawing = _grid(figure, table.spec, {row.spec.label: panels(row.spec.label) for row in rows}, [])
            else:
                drawing = _curves(figure, rows) if figure.kind == "curves" else _extremes(figure, table.spec, rows)
            if drawing:
                yield drawing
