"""`make demo`: both papers on the built-in data, ending in two toy model files and one picture."""

from pathlib import Path

import numpy as np

from wearlab.inference.model_file import read_model
from wearlab.io.errors import WearlabError
from wearlab.io.images import read_rgb, resize
from wearlab.io.outputs import Outputs
from wearlab.io.runs import Run
from wearlab.io.tasks import tasks
from wearlab.suite.parts import CPU
from wearlab.suite.recipes import follow_recipe
from wearlab.suite.run_scoring import open_scoring
from wearlab.training.grids import grid

PICTURE = "before-and-after.png"


def run_demo(out: Path) -> tuple[list[Run], Path]:
    runs, sheets, shown = [], [], [task for task in tasks().values() if task.demo_rows]
    photos = {f"{name}.png": path for task in shown for name, path in task.code("demo_photos")().items()}
    outputs = Outputs(out, "demo")
    models = [f"{task.name}.safetensors" for task in shown]
    if not outputs.manifest.exists() and (out / PICTURE).exists() and all(_is_toy(out / name) for name in models):
        outputs.adopt([PICTURE, *photos, *models])  # A demo from before there were manifests.
    outputs.check([PICTURE, *photos, *models])
    for task in shown:
        with outputs.write(f"{task.name}.safetensors") as draft:
            runs.append(follow_recipe(f"demo-{task.name}", ["scale=tiny"], draft)[0])
        scoring, system = open_scoring(runs[-1])
        panels = scoring.panels(system, None, 8)
        sheets.append(grid([panels[name] for name in task.demo_rows]))
    width = max(sheet.shape[1] for sheet in sheets)
    outputs.write_png(PICTURE, np.vstack([resize(s, (len(s) * width // s.shape[1], width)) for s in sheets]))
    for name, path in photos.items():
        outputs.write_png(name, read_rgb(path))
    return runs, out / PICTURE


def _is_toy(path: Path) -> bool:
    try:
        return read_model(path, CPU)[0].toy
    except WearlabError:
        return False
