"""The papers' figures, redrawn from a table's runs."""

import re
import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure as Canvas

from wearlab.io.errors import unknown
from wearlab.io.files import atomic
from wearlab.nn.pixels import to_uint8
from wearlab.suite.tables.rows import Row, Table
from wearlab.suite.tables.spec import Figure, metric_style
from wearlab.suite.tables.summary import per_image

SAMPLES, EXTREMES = 5, 3


class Panels:
    """Each row's pictures as uint8 BHWC, made once for each choice of samples."""

    def __init__(self, rows: Sequence[Row]) -> None:
        by_label = {row.spec.label: row for row in rows}
        self._evaluation = cache(lambda label: by_label[label].evaluation())
        self.of = cache(self.make)

    @torch.no_grad()
    def make(self, label: str, names: tuple[str, ...], count: int = SAMPLES) -> dict[str, np.ndarray]:
        evaluation, system = self._evaluation(label)
        panels = evaluation.panels(system, names or None, count)
        return {name: to_uint8(panel).permute(0, 2, 3, 1).cpu().numpy() for name, panel in panels.items()}


def _grid(figure: Figure, rows: list[Row], panels: Panels, names: tuple[str, ...]) -> Canvas | None:
    made = {row.spec.label: panels.of(row.spec.label, names) for row in rows}
    shared = next(iter(made.values()))
    own = [
        (label if len(figure.panels) == 1 else f"{label}: {panel}", pictures[panel])
        for panel in figure.panels
        for label, pictures in made.items()
        if panel in pictures
    ]
    if not own:
        return None
    columns = [*((panel, shared[panel]) for panel in figure.context if panel in shared), *own]
    sheet = np.hstack([np.vstack(list(pictures)) for _, pictures in columns])
    width = 1.5 * len(columns)
    canvas = Canvas((width, width * sheet.shape[0] / sheet.shape[1] + 0.55), layout="constrained")
    axes = canvas.add_subplot(frame_on=False, yticks=[])
    axes.imshow(sheet)
    titles = [textwrap.fill(title, 18) for title, _ in columns]
    axes.set_xticks((np.arange(len(columns)) + 0.5) * sheet.shape[1] / len(columns), titles, fontsize=8)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    return canvas


def _extremes(figure: Figure, rows: list[Row], panels: Panels, names: tuple[str, ...]) -> Canvas | None:
    row = next((row for row in reversed(rows) if not row.outside), rows[-1])
    values = per_image(row.results[0]).get(figure.metric, pd.Series(dtype=float)).dropna()
    ranked = values.sort_values(ascending=metric_style(figure.metric or "")["lower"]).index
    chosen = tuple(dict.fromkeys([*ranked[:EXTREMES], *ranked[-EXTREMES:]]))
    return _grid(figure, [row], panels, chosen) if chosen else None


def _curves(figure: Figure, rows: list[Row], panels: Panels, names: tuple[str, ...]) -> Canvas | None:
    logs: dict[str, list[tuple[int, pd.Series]]] = {}
    for index, row in enumerate(rows):
        for run in [] if row.outside else (*row.runs[0].needs.values(), row.runs[0]):
            if run is row.runs[0] or run.name == row.spec.experiment:
                log = pd.read_csv(run.folder / "log.csv", index_col="images")
                stage = "" if run.name == row.spec.experiment else f"{run.name.partition('/')[2]} "
                for term in log.columns[~log.columns.str.startswith(("step", "val_"))]:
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
    return canvas


KINDS = {"grid": _grid, "extremes": _extremes, "curves": _curves}


def draw_figures(table: Table, samples: Sequence[str], folder: Path) -> list[tuple[str, Path]]:
    """Write numbered PNG and PDF files, and return each figure's title and PNG."""
    measured = [row for row in table.rows if row.results]
    panels, drawn = Panels(measured), list[tuple[str, Path]]()
    for stale in folder.glob("figure-[0-9]*-*.p[nd][gf]"):
        stale.unlink()
    with matplotlib.rc_context({"text.parse_math": False}):  # A label is text, whatever it holds.
        for figure in table.spec.figures:
            if figure.kind not in KINDS:
                raise unknown("figure kind", figure.kind, KINDS)
            rows = [row for row in measured if not figure.rows or row.spec.label in figure.rows]
            if rows and (canvas := KINDS[figure.kind](figure, rows, panels, tuple(samples))):
                stem = f"figure-{len(drawn) + 1}-{'-'.join(re.findall('[a-z0-9]+', figure.title.lower())[:4])}"
                for suffix in ("pdf", "png"):
                    with atomic(folder / f"{stem}.{suffix}") as draft:
                        canvas.savefig(draft, format=suffix, dpi=130)
                drawn.append((figure.title, folder / f"{stem}.png"))
    return drawn
