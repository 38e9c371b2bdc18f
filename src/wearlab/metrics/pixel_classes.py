"""The eyeglass paper's four pixel metrics (its Table 1), which it borrows from segmentation without naming classes.

Our definition: five levels a channel make 125 colour classes. A pixel whose largest channel error is at most 20% of
the range takes the target's class; any other takes the class of its own colour.
"""

import torch
from torch import Tensor

from wearlab.metrics.base import PerImage
from wearlab.nn.checks import check

LEVELS, TOLERANCE = 5, 51
NAMES = ("pixel_accuracy", "mean_accuracy", "mean_iu", "weighted_iu")


def _classes(images: Tensor) -> Tensor:
    r, g, b = (images.long() * LEVELS // 256).unbind(1)
    return (r * LEVELS + g) * LEVELS + b


def pixel_scores(output: Tensor, target: Tensor, mask: Tensor | None = None) -> dict[str, Tensor]:
    """B values of each metric, between uint8 BCHW images, inside a B1HW mask if one is given."""
    check("pixel_scores", output=(output, "uint8 B3HW"), target=(target, "uint8 B3HW"), mask=(mask, "any B1HW?"))
    truth = _classes(target).flatten(1)
    matched = ((output.int() - target.int()).abs().amax(1) <= TOLERANCE).flatten(1)
    guess = torch.where(matched, truth, _classes(output).flatten(1))
    counted = torch.ones_like(truth).float() if mask is None else mask.flatten(1).float()

    def histogram(classes: Tensor, weight: Tensor) -> Tensor:
        return weight.new_zeros(len(classes), LEVELS**3).scatter_add_(1, classes, weight)

    true, guessed, right = (
        histogram(truth, counted),
        histogram(guess, counted),
        histogram(truth, counted * (guess == truth)),
    )
    iu = right / (true + guessed - right)
    values = (right.sum(1) / true.sum(1), (right / true).nanmean(1), iu.nanmean(1), (true * iu).nansum(1) / true.sum(1))
    return dict(zip(NAMES, values))


class PixelClassScore(PerImage):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def measure(self, output: Tensor, target: Tensor, mask: Tensor | None = None) -> Tensor:  # type: ignore[override]
        return pixel_scores(output, target, mask)[self.name]
