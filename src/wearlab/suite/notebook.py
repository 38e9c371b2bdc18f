"""The calls that keep notebooks free of logic."""

from pathlib import Path

from PIL import Image

from wearlab.io.runs import Run
from wearlab.suite.inspection import inspect
from wearlab.suite.launch import finish
from wearlab.suite.plan import Planner
from wearlab.suite.run_scoring import open_scoring
from wearlab.suite.tables.rows import Table
from wearlab.suite.tables.write import reserve, write_table
from wearlab.training.grids import grid

__all__ = ["inspect", "show", "table", "train"]


def train(experiment: str, *overrides: str) -> Run:
    """`wearlab train`, returning the finished run."""
    run = Planner().command([f"experiment={experiment}", *overrides])
    finish([run])
    return run


def show(run: Run, *panels: str, count: int = 6) -> Image.Image:
    """One row for each named panel of the run's first test images."""
    scoring, system = open_scoring(run)
    made = scoring.panels(system, None, count)
    return Image.fromarray(grid({name: made[name] for name in panels}))


def table(name: str, *overrides: str, seeds: int = 1) -> Path:
    """`wearlab table`, returning its folder."""
    planned = Table(name, overrides, seeds)
    reserve(planned, None)
    planned.complete()
    return write_table(planned, None)
