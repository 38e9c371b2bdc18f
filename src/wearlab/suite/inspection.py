"""Looking inside a finished run, on any photo."""

import io
import os
import sys
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure

from wearlab.inference.model_file import read_model
from wearlab.io.images import Source
from wearlab.io.runs import Run
from wearlab.io.tasks import Task, task_of
from wearlab.nn.device import pick_device
from wearlab.nn.pixels import to_uint8
from wearlab.suite.config import quoted
from wearlab.suite.launch import finish
from wearlab.suite.plan import Planner
from wearlab.training.checkpoints import trained_network

type File = str | os.PathLike[str]


@dataclass(repr=False)
class Inspection:
    """A notebook shows its figure."""

    title: str
    tensors: Any  # The task's own record, such as `WarpTensors`, with `panels()` for the figure.

    @cached_property
    def figure(self) -> Figure:
        rows = self.tensors.panels()
        height, width = next(iter(rows[0].values())).shape[-2:]
        columns, lines = max(map(len, rows)), max(title.count("\n") + 1 for row in rows for title in row)
        size = 1.8 * columns, (1.8 * height / width + 0.2) * len(rows) + 0.15 * lines + 0.3
        figure = Figure(figsize=size, layout="constrained")
        figure.suptitle(self.title, fontsize=10, parse_math=False)
        grid = figure.add_gridspec(len(rows), columns)
        for i, row in enumerate(rows):
            for j, (title, picture) in enumerate(row.items()):
                axes = figure.add_subplot(grid[i, j], xticks=[], yticks=[], anchor="S")
                pixels = to_uint8(picture)[0].permute(1, 2, 0).cpu().numpy()
                axes.imshow(pixels, extent=(0, width, height, 0), interpolation="nearest")
                axes.set_title(title, fontsize=9)
        return figure

    def _repr_png_(self) -> bytes:
        self.figure.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def inspect(
    run: Run | File, *photos: Source, model: File | None = None, device: str | None = None, **labels: Any
) -> Inspection:
    """What a run's networks do with a person and a garment, or with a face: `.tensors` and `.figure`.

    Without photos, it takes a validation sample of the run's data. Plain photos need the annotator or the detector,
    from the file `model`, or else trained on the run's data. Labels serve instead: the files `parse`, `densepose`,
    `pose` and `garment_mask` for try-on, and the two points `eyes` for a remover.
    """
    opened = run if isinstance(run, Run) else Run.open(Path(run).expanduser())
    opened.require_trained()
    task, place = task_of(opened.config["model"]["kind"], opened.config["data"]["layout"]), pick_device(device)
    helper = partial(_helper, task, opened, model, place)
    return Inspection(f"{opened.name} ({opened.id})", task.code("inspection")(opened, place, helper, *photos, **labels))


def _helper(task: Task, run: Run, model: File | None, device: torch.device) -> Any:
    part, experiment = next(iter(task.helpers.items()))
    if model:
        return read_model(model, device, task.name)[1][part]
    config = run.config
    places = {"runs": config["runs"], "data.root": config["data"]["root"]}
    given = [f"{key}={quoted(path)}" for key, path in places.items() if path]
    helper = Planner().plan(experiment, [f"scale={config['scale']['name']}", *given])
    if not helper.trained:
        print(f"Photos need {experiment}. No model= was given, so it is trained now on the same data.", file=sys.stderr)
        finish([helper])
    return trained_network(helper, helper.config["exports"][part], device)
