"""`make demo`: both papers on the built-in data, ending in two toy model files and one picture."""

from pathlib import Path

import numpy as np

from wearlab.glasses.folders import FaceFolder
from wearlab.io.images import read_rgb, resize, write_image
from wearlab.io.kinds import resolve
from wearlab.io.runs import Run
from wearlab.suite.recipes import follow_recipe
from wearlab.training.grids import grid
from wearlab.tryon.viton import VitonFolder

ROWS = {"tryon": ("person", "other_garment", "unpaired"), "glasses": ("real", "real_output")}
BOLD_FRAMES = 6  # Among the built-in test wearers; some wear wire frames that are hard to see.


def run_demo(out: Path) -> tuple[list[Run], Path]:
    runs, sheets = [], []
    for task, names in ROWS.items():
        runs.append(follow_recipe(f"demo-{task}", ["scale=tiny"], out / f"{task}.safetensors")[0])
        evaluation = resolve(runs[-1].config["scoring"]["kind"])(runs[-1])
        panels = evaluation.panels(evaluation.system(), None, 8)
        sheets.append([panels[name] for name in names])
    pictures = [grid(rows) for rows in sheets]
    width = max(picture.shape[1] for picture in pictures)
    sheet = np.vstack([resize(picture, (len(picture) * width // picture.shape[1], width)) for picture in pictures])
    write_image(out / "before-and-after.png", sheet)
    people, faces = VitonFolder.open(None), FaceFolder.open(None)
    first, second = people.names("test")[:2]
    examples = {"person": people.path("person", first), "garment": people.path("garment", second)}
    for name, path in {**examples, "face": faces.faces[faces.names("test", wears=True)[BOLD_FRAMES]].path}.items():
        write_image(out / f"{name}.png", read_rgb(path))
    return runs, out / "before-and-after.png"
