"""`make demo`: both papers on the built-in data, ending in two toy model files and one picture."""

from pathlib import Path

import numpy as np

from wearlab.io.images import read_rgb, resize, write_image
from wearlab.io.runs import Run
from wearlab.io.tasks import tasks
from wearlab.suite.recipes import follow_recipe
from wearlab.suite.scoring import open_scoring
from wearlab.training.grids import grid


def run_demo(out: Path) -> tuple[list[Run], Path]:
    runs, sheets, shown = [], [], [task for task in tasks().values() if task.demo_rows]
    for task in shown:
        runs.append(follow_recipe(f"demo-{task.name}", ["scale=tiny"], out / f"{task.name}.safetensors")[0])
        scoring, system = open_scoring(runs[-1])
        panels = scoring.panels(system, None, 8)
        sheets.append([panels[name] for name in task.demo_rows])
    pictures = [grid(rows) for rows in sheets]
    width = max(picture.shape[1] for picture in pictures)
    sheet = np.vstack([resize(picture, (len(picture) * width // picture.shape[1], width)) for picture in pictures])
    write_image(out / "before-and-after.png", sheet)
    for task in shown:
        for name, path in task.code("demo_photos")().items():
            write_image(out / f"{name}.png", read_rgb(path))
    return runs, out / "before-and-after.png"
