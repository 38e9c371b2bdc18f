"""Training tryon/best: the warper as in Eq. 11, and each layer against only the pixels that show it."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.nn.pixels import dilate, rescale, show_mask
from wearlab.training.method import Pictures, Terms
from wearlab.tryon.best.lining import OUTSIDE
from wearlab.tryon.best.losses import masked_l1, unfold
from wearlab.tryon.best.painter import Logits, skin_tone, stack
from wearlab.tryon.flow import warp
from wearlab.tryon.gc_vton.losses import WarpOutput
from wearlab.tryon.gc_vton.module import Warping
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.layers import Layers, old_garment, on_body
from wearlab.tryon.warper import Warped, warp_garment

GUESS_WEIGHT = 0.03  # Of a target that is only a guess, beside one that a photo shows.
FIGURE_WEIGHT = 3  # Of the body's outline, beside its colour.
GROWN_SHARE = 0.12  # Where a random reach falls under this, the garment grows however far away it is.


def larger_garment(batch: TryOnBatch, old: Tensor) -> Tensor:
    """The old garment as if its sleeves, hem and collar were longer, so that known skin lies in the hole."""
    size = old.shape[-2:]
    near = F.avg_pool2d(rescale(old, (16, 12)), 5, 1, 2)
    draws = torch.rand(len(old), 1, 4, 3, device=old.device)
    reach = rescale(draws, (16, 12)) * torch.rand_like(draws[..., :1, :1]) - GROWN_SHARE
    return torch.maximum(old, (rescale(near - reach, size) > 0) * batch.hole)


@dataclass
class Painted(WarpOutput):
    warped: Warped
    layers: Layers
    logits: Logits
    hole: Tensor


class Painting(Warping):
    def forward(self, batch: TryOnBatch) -> Painted:
        output = super().forward(batch)
        with torch.no_grad():
            warped, hole = warp_garment(batch, output.local), larger_garment(batch, old_garment(batch))
        layers, logits = self.nets.generator.paint(batch, warped, hole)
        return Painted(output.local, output.scales, warped, layers, logits, hole)

    def terms(self, batch: TryOnBatch, output: Painted) -> Terms:  # type: ignore[override]
        layers = output.layers

        def body() -> Tensor:
            # The rim carries the old garment's shadow and colour, so it teaches nothing.
            known = (output.hole - dilate(batch.worn_mask, 1)).clamp(min=0)
            colour = masked_l1(layers.body, batch.person, known * batch.skin)
            # No photo shows what a garment hides, so there the skin's tone and DensePose's outline stand in, weakly.
            colour = colour + GUESS_WEIGHT * masked_l1(layers.body, skin_tone(batch, output.hole), batch.worn_mask)
            figure = torch.lerp(batch.skin, on_body(batch), batch.worn_mask)
            weight = known + GUESS_WEIGHT * batch.worn_mask
            return colour + FIGURE_WEIGHT * F.binary_cross_entropy_with_logits(output.logits.figure, figure, weight)

        def neckline() -> Tensor:
            """It must not reach the flow, which would fold the garment to please it."""
            size = self.nets.warper.size
            flat = rescale(torch.cat([output.logits.lining, batch.garment_mask], 1), size)
            logits, outline = warp(rescale(output.local.flows[-1].detach(), size), flat, "border").split(1, 1)
            skin, worn = rescale(batch.skin + batch.face, size), rescale(batch.worn_mask, size)
            weight = (outline * (skin + worn) * (logits > OUTSIDE + 0.1)).detach()
            return F.binary_cross_entropy_with_logits(logits, skin / (skin + worn + 1e-6), weight)

        return super().terms(batch, output) | {
            "cover": lambda: F.binary_cross_entropy_with_logits(output.logits.trim, batch.worn_mask),
            "unfold": lambda: output.total(lambda s: unfold(s.flow, s.worn_mask)),
            "body": body,
            "neckline": neckline,
        }

    def predict(self, batch: TryOnBatch) -> Tensor:
        warped = super().predict(batch)
        return stack(batch, warped, self.nets.generator.layers(batch, warped))

    def pictures(self, batch: TryOnBatch, output: Painted) -> Pictures:  # type: ignore[override]
        layers = output.layers
        return {
            "garment": batch.garment,
            "body": torch.lerp(batch.person, layers.body * layers.figure, output.hole),
            "cover": show_mask(layers.cover),
            "result": stack(batch, output.warped, layers),
            "target": batch.person,
        }
