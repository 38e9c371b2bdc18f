"""Direct measures of a warp. `positions` is B2HW: where each pixel samples the garment, (x, y) in pixels."""

import torch
from torch import Tensor

from wearlab.metrics.base import PerImage, masked_mean
from wearlab.nn.checks import check


def _jacobian(positions: Tensor) -> tuple[Tensor, Tensor]:
    positions = positions.float()
    return positions.diff(dim=3)[:, :, :-1], positions.diff(dim=2)[..., :-1]


class MaskIoU(PerImage):
    def measure(self, mask: Tensor, target: Tensor) -> Tensor:  # type: ignore[override]
        check("MaskIoU", mask=(mask, "any B1HW"), target=(target, "any B1HW"))
        a, b = mask > 0.5, target > 0.5
        return (a & b).sum((1, 2, 3)) / (a | b).sum((1, 2, 3))


class FoldOver(PerImage):
    """The share of the garment where the warp turns it inside out."""

    def measure(self, positions: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        check("FoldOver", positions=(positions, "float B2HW"), mask=(mask, "any B1HW"))
        dx, dy = _jacobian(positions)
        determinant = dx[:, :1] * dy[:, 1:] - dx[:, 1:] * dy[:, :1]
        return masked_mean((determinant <= 0).float(), mask[..., :-1, :-1] > 0.5)


class Stretch(PerImage):
    """How unevenly the garment is scaled: the mean |log| of each step's length over the garment's typical step."""

    def measure(self, positions: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        check("Stretch", positions=(positions, "float B2HW"), mask=(mask, "any B1HW"))
        inside = mask[..., :-1, :-1] > 0.5
        steps = [step.square().sum(1, keepdim=True).clamp(min=1e-6).log() / 2 for step in _jacobian(positions)]
        spreads = [masked_mean((x - masked_mean(x, inside).view(-1, 1, 1, 1)).abs(), inside) for x in steps]
        return torch.stack(spreads).mean(0)


class FlowError(PerImage):
    """The mean distance from the true sampling positions, as a percentage of the picture's height."""

    def measure(self, positions: Tensor, truth: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        check("FlowError", positions=(positions, "float B2HW"), truth=(truth, "float B2HW"), mask=(mask, "any B1HW"))
        distance = (positions.float() - truth).square().sum(1, keepdim=True).sqrt()
        return 100 * masked_mean(distance, mask > 0.5) / positions.shape[2]
