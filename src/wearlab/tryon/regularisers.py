"""Penalties on a flow, of which NIPR is made and with which it is compared. All are means, in the flow's pixels."""

import torch
from torch import Tensor

from wearlab.io.errors import WearlabError
from wearlab.tryon.flow import in_pixels, positions


def check_flow(flow: Tensor, *masks: Tensor) -> None:
    """By type and shape alone, which makes no device wait."""
    if not (flow.is_floating_point() and flow.dim() == 4 and flow.shape[1] == 2):
        raise WearlabError(f"A flow is float B×2×H×W, not {flow.dtype} {[*flow.shape]}. Put (x, y) on axis 1.")
    for mask in masks:
        if mask.dtype == torch.uint8 or mask.dim() != 4 or mask.shape[:2] != (len(flow), 1):
            raise WearlabError(f"A mask here is float {len(flow)}×1×H×W in [0, 1], not {mask.dtype} {[*mask.shape]}.")


def _second_differences(flow: Tensor, diagonals: bool) -> list[Tensor]:
    check_flow(flow)
    f = in_pixels(flow)
    differences = [f[..., :-2, :] + f[..., 2:, :] - 2 * f[..., 1:-1, :], f[..., :-2] + f[..., 2:] - 2 * f[..., 1:-1]]
    if diagonals:
        centre = 2 * f[..., 1:-1, 1:-1]
        differences += [f[..., :-2, :-2] + f[..., 2:, 2:] - centre, f[..., :-2, 2:] + f[..., 2:, :-2] - centre]
    return differences


def _sum_of_means(values: list[Tensor]) -> Tensor:
    """A flow of two pixels has no second difference, and the mean of nothing is NaN."""
    return torch.stack([value.sum() / max(value.numel(), 1) for value in values]).sum()


def second_order(flow: Tensor) -> Tensor:
    """Eq. 7: |f(p − π) + f(p + π) − 2 f(p)|, vertically and horizontally."""
    return _sum_of_means([difference.abs() for difference in _second_differences(flow, diagonals=False)])


def charbonnier(flow: Tensor, epsilon: float = 1e-3, power: float = 0.45) -> Tensor:
    """FS-VTON's second-order loss: a generalised Charbonnier penalty in four directions."""
    return _sum_of_means([(d.square() + epsilon**2) ** power for d in _second_differences(flow, diagonals=True)])


def total_variation(flow: Tensor) -> Tensor:
    check_flow(flow)
    return _sum_of_means([in_pixels(flow).diff(dim=dim).abs() for dim in (-2, -1)])


def preserve(flow: Tensor, r: Tensor, region: Tensor) -> Tensor:
    """Eq. 9: |D(p, u) − r| between neighbours inside `region`. As printed it jumps at D = r, with this gradient."""
    check_flow(flow, region)
    total = flow.new_zeros(())
    for dim, ratio in ((-1, r[:, 0]), (-2, r[:, 1])):
        D = (positions(flow).diff(dim=dim).square().sum(1, keepdim=True) + 1e-12).sqrt()
        count = D.shape[dim]
        inside = region.narrow(dim, 0, count) * region.narrow(dim, 1, count)
        total = total + ((D - ratio.detach().view(-1, 1, 1, 1)).abs() * inside).sum() / inside.sum().clamp(min=1)
    return total
