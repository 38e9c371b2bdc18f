"""From a model file to the photo pipeline of its task."""

import os
import sys
from pathlib import Path
from typing import Any

from wearlab.inference.model_file import read_model
from wearlab.io import tasks
from wearlab.nn.device import describe, pick_device
from wearlab.nn.packing import pack


def load_model(
    path: str | os.PathLike[str], device: str | None = None, task: str | None = None, quiet: bool = False
) -> Any:
    """Commands say where the model runs; `wearlab.load` is `quiet`."""
    place = pick_device(device)
    card, parts = read_model(Path(path).expanduser(), place, task)
    parts = {name: pack(network, place) for name, network in parts.items()}
    if not quiet:
        print(f"Running on {describe(place)}", file=sys.stderr)
    if card.toy:
        print(
            f"{path} is a toy model: it saw only the built-in drawings, and will not work on photos.", file=sys.stderr
        )
    return tasks.task(card.task).code("pipeline")(parts, card.size, place)
