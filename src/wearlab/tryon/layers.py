"""What every try-on generator gives the photo pipeline, which stacks it at the photo's own size."""

from dataclasses import dataclass

from torch import Tensor

from wearlab.nn.pixels import dilate
from wearlab.tryon.inputs import TryOnBatch


@dataclass
class Layers:
    body: Tensor  # B3HW in [-1, 1]: the skin that the old garment hid,
    figure: Tensor  # and B1HW in [0, 1]: where it hid skin, not background.
    cover: Tensor  # B1HW in [0, 1]: where the new one shows.


def on_body(batch: TryOnBatch) -> Tensor:
    """B1HW: DensePose's outline. Its background is black, and no part's colour is."""
    return (batch.dense.amax(1, keepdim=True) > -0.9).float()


def old_garment(batch: TryOnBatch) -> Tensor:
    """B1HW: the worn garment and a rim around it, less the head, hands and lower body."""
    return dilate(batch.worn_mask, max(batch.hole.shape[-2] // 128, 1)) * batch.hole
