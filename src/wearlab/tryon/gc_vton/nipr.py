"""NIPR, the neighbourhood integrity preserving regulariser (Eq. 7–10)."""

import torch
from torch import Tensor, nn

from wearlab.nn.pixels import rescale
from wearlab.tryon.flow import bounding_box, warp
from wearlab.tryon.regularisers import check_flow, preserve, second_order


def size_ratio(flat_mask: Tensor, worn_mask: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 10's r as B2 (w/w′, h/h′), and whether each sample has both masks.

    The paper's h′/h suits a forward map. Eq. 3 samples backward, where neighbours lie h/h′ apart in the source.
    """
    flat, worn = bounding_box(flat_mask)[1], bounding_box(worn_mask)[1]
    return (flat / worn.clamp(min=1e-3)).clamp(0.25, 4), (flat * worn).amin(1) > 0


def integrity(flow: Tensor, ratio: tuple[Tensor, Tensor], worn_mask: Tensor, warped_mask: Tensor) -> Tensor:
    """Eq. 9, over the garment and the part of it that is hidden. `ratio` is from `size_ratio`."""
    r, usable = ratio
    return preserve(flow, r, torch.maximum(worn_mask, warped_mask.detach()) * usable.view(-1, 1, 1, 1))


class NIPR(nn.Module):
    """Eq. 8 at one scale: second-order smoothness (Eq. 7) plus integrity preservation (Eq. 9), each with its weight."""

    def __init__(self, second_order: float = 0.05, preserve: float = 0.05) -> None:
        super().__init__()
        self.second_order, self.preserve = second_order, preserve

    def forward(self, flow: Tensor, garment_mask: Tensor, worn_mask: Tensor) -> Tensor:
        """`flow` is B2hw, as `wearlab.tryon.flow` defines it. The flat and worn masks are B1HW in [0, 1]."""
        check_flow(flow, garment_mask, worn_mask)
        flat, worn = (rescale(mask.float(), flow.shape[-2:]) for mask in (garment_mask, worn_mask))
        kept = integrity(flow, size_ratio(garment_mask, worn_mask), worn, warp(flow, flat))
        return self.second_order * second_order(flow) + self.preserve * kept
