"""A metric with one value for each image, which intervals and best and worst cases need."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from wearlab.nn.checks import check
from wearlab.nn.device import exact


class PerImage(Metric):
    """The mean over images of `measure`. NaN marks an image on which the measure is undefined."""

    full_state_update = False
    values: list[Tensor]

    def __init__(self) -> None:
        super().__init__(sync_on_compute=False)  # One process scores a run, however many trained it.
        self.add_state("values", [], dist_reduce_fx="cat")

    def measure(self, *inputs: Any) -> Tensor:
        raise NotImplementedError

    def update(self, *inputs: Any) -> None:
        with exact(next((x.device for x in inputs if isinstance(x, Tensor)), torch.device("cpu"))):
            self.values.append(self.measure(*inputs).detach().cpu().double())

    def compute(self) -> Tensor:
        return dim_zero_cat(self.values).nanmean()


class Mean(PerImage):
    """For values that a learned judge, or any other callable, has already given."""

    def measure(self, values: Tensor) -> Tensor:  # type: ignore[override]
        check("Mean", values=(values, "any B"))
        return values


def masked_mean(values: Tensor, mask: Tensor | None) -> Tensor:
    """The mean of each BCHW sample, inside a B1HW mask if there is one."""
    values = values.float()
    if mask is None:
        return values.mean((1, 2, 3))
    return (values.mean(1, keepdim=True) * mask).sum((1, 2, 3)) / mask.sum((1, 2, 3), dtype=torch.float32)


def pillow_resize(images: Tensor, size: tuple[int, int], mode: str = "bilinear") -> Tensor:
    """Float pixels, antialiased as Pillow does it."""
    return torch.nn.functional.interpolate(images.float(), size, mode=mode, antialias=True).clamp(0, 255)
