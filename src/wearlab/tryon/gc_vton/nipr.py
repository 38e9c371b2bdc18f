"""NIPR, the neighbourhood integrity preserving regulariser (Eq. 7–10)."""

from torch import Tensor

from wearlab.tryon.flow import bounding_box


def size_ratio(flat_mask: Tensor, worn_mask: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 10's r as B2 (w/w′, h/h′), and whether each sample has both masks.

    The paper's h′/h suits a forward map. Eq. 3 samples backward, where neighbours lie h/h′ apart in the source.
    """
    flat, worn = bounding_box(flat_mask)[1], bounding_box(worn_mask)[1]
    return (flat / worn.clamp(min=1e-3)).clamp(0.25, 4), (flat * worn).amin(1) > 0
