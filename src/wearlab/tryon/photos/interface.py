"""Each part of a model file as plain tensors in and out."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from wearlab.tryon.baselines.segments import Segmenter
from wearlab.tryon.inputs import PERSON_CHANNELS


def interface(
    part: str, network: Any, size: Any
) -> tuple[dict[str, tuple[int, ...]], Callable[[Any], dict[str, Tensor]]]:
    shapes: dict[str, tuple[int, ...]]
    if isinstance(network, Segmenter):
        shapes = {"garment": (4, *network.size), "person": (network.person_channels, *network.size)}
        return shapes, lambda out: {"flow": out.flows[-1], "segmentation": out.logits}
    if part == "warper":
        shapes = {"garment": (3, *network.size), "person": (PERSON_CHANNELS, *network.size)}
        return shapes, lambda out: {"flow": out.flows[-1]} | ({"occlusion": out.occlusion[-1]} if out.occlusion else {})
    if part == "annotator":
        untaught = () if network.classes else ("kind", "turn")
        return {"photo": (3, *network.size)}, lambda out: {k: v for k, v in vars(out).items() if k not in untaught}
    return {"inputs": (network.inputs, *network.size)}, lambda out: {"painted": out}
