"""From a model file to the photo pipeline of its task."""

import os
import sys
from typing import Any

from wearlab.inference.model_file import read_model, require_whole
from wearlab.io import tasks
from wearlab.nn.device import describe, pick_device
from wearlab.nn.packing import pack


def load_model(
    path: str | os.PathLike[str], device: str | None = None, task: str | None = None, command: bool = False
) -> Any:
    """A file that holds one network alone gives that network, frozen, in float32.

    A `command`, which naming a `task` implies, needs a whole pipeline, and says where it runs.
    """
    place, command = pick_device(device), command or task is not None
    card, parts = read_model(path, place, task)
    alone = len(parts) == 1 and card.missing() and not command
    if not alone:
        require_whole(card, path)
    if command:
        print(f"Running on {describe(place)}", file=sys.stderr)
    if card.toy:
        print(
            f"{path} is a toy model: it saw only the built-in drawings, and will not work on photos.", file=sys.stderr
        )
    if alone:
        return next(iter(parts.values()))
    parts = {name: pack(network, place) for name, network in parts.items()}
    return tasks.task(card.task).code("pipeline")(parts, card.size, place)
