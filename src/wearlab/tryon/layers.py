"""What every try-on generator gives the photo pipeline, which stacks it at the photo's own size."""

from dataclasses import dataclass

import torch
from torch import Tensor

from wearlab.nn.pixels import dilate, rescale
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.warper import Warped


@dataclass
class Layers:
    body: Tensor  # B3HW in [-1, 1]: the skin that the old garment hid,
    figure: Tensor  # and B1HW in [0, 1]: where it hid skin, not background.
    cover: Tensor  # B1HW in [0, 1]: where the new one shows.


def on_body(batch: TryOnBatch) -> Tensor:
    """B1HW: DensePose's outline. Its background is black, and no part's colour is."""
    return (batch.dense.amax(1, keepdim=True) > -0.9).float()


def old_garment(batch: TryOnBatch, rim: int = 128) -> Tensor:
    """B1HW: the worn garment and a `rim`th of the height around it, less the head, hands and lower body."""
    return dilate(batch.worn_mask, max(batch.hole.shape[-2] // rim, 1)) * batch.hole


def compose(batch: TryOnBatch, warped: Warped, painted: Tensor) -> Tensor:
    """I′: the warped garment over the painting, over the person's own pixels, at the photos' size."""
    colours, blend = rescale(painted, batch.person.shape[-2:]).split([3, 1], 1)
    body = torch.lerp(batch.agnostic, colours, batch.hole)
    return torch.lerp(body, warped.garment, blend * warped.mask)
