"""What a metric or loss was given, judged by dtype and shape alone: reading a value would make a GPU wait."""

from typing import Any

import torch
from torch import Tensor

from wearlab.io.errors import WearlabError

HINTS = {
    "uint8": " Pixels run from 0 to 255: wearlab.nn.pixels.to_uint8 converts floats in [-1, 1].",
    "float": " Images run from -1 to 1: wearlab.nn.pixels.to_float converts uint8 BHWC pixels.",
}


class WrongTensor(WearlabError, ValueError):
    pass


def check(owner: str, **given: tuple[Any, str]) -> None:
    """As in `check("PSNR", output=(output, "uint8 BCHW"), mask=(mask, "any B1HW?"))`.

    The dtype is `uint8`, `float` or `any`. In the shape, a digit is a size, a letter is one size wherever it appears,
    and C is 1 or 3. `...` is any shape, and a final `?` allows None.
    """
    sizes: dict[str, int] = {}
    for name, (value, form) in given.items():
        if value is None and form.endswith("?"):
            continue
        dtype, axes = form.removesuffix("?").split()
        if not isinstance(value, Tensor):
            raise WrongTensor(f"{owner} needs `{name}` as a torch tensor, but got a {type(value).__name__}.")
        if (dtype == "uint8" and value.dtype != torch.uint8) or (dtype == "float" and not value.is_floating_point()):
            hint = HINTS[dtype] if axes in ("BCHW", "B3HW") else ""
            raise WrongTensor(f"{owner} needs `{name}` as {dtype}, but got {value.dtype}.{hint}")
        if axes == "...":
            continue
        known = {axis: size for axis, size in sizes.items() if axis in axes}
        if value.dim() != len(axes) or not all(_fits(axis, size, sizes) for axis, size in zip(axes, value.shape)):
            rule = ", ".join(f"{axis}={size}" for axis, size in known.items()) or "C is 1 or 3" * ("C" in axes)
            wanted = "×".join(axes) + (f" ({rule})" if rule else "")
            raise WrongTensor(f"{owner} needs `{name}` of shape {wanted}, but got {tuple(value.shape)}.")


def _fits(axis: str, size: int, sizes: dict[str, int]) -> bool:
    if axis.isdigit():
        return size == int(axis)
    return (axis != "C" or size in (1, 3)) and sizes.setdefault(axis, size) == size
