"""Each part of a model file as plain tensors in and out."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from wearlab.glasses.data.labelled import CONDITIONS


def interface(
    part: str, network: Any, size: Any
) -> tuple[dict[str, tuple[int, ...]], Callable[[Any], dict[str, Tensor]]]:
    if part == "generator":
        return {"face": (3, size, size), "condition": (CONDITIONS,)}, lambda out: {"bare": out.image}
    return {"crop": (3, *network.size)}, lambda out: {"logits": out}
