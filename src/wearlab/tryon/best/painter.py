"""tryon/best's generator. It never draws the garment: it trims the warped one, and paints the body under it.

Small U-Nets are kept apart so that none sees what it could misuse. The trimmer never sees the old garment's outline,
and the body's never sees the new one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.nn.blocks import ResUNet
from wearlab.nn.device import channels_last
from wearlab.nn.pixels import dilate, mean_colour, rescale
from wearlab.tryon.best import lining
from wearlab.tryon.flow import warp
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.layers import Layers, old_garment, on_body
from wearlab.tryon.warper import Warped

TRIM, BODY = 11, 10  # Input channels.
WARP_TRUST, OUTLINE_TRUST = 3, 2  # The logits with which the trim starts as the warp says, and the figure as DensePose.


@dataclass
class Logits:
    """B1HW each."""

    figure: Tensor
    trim: Tensor
    lining: Tensor  # In the flat garment.


def skin_tone(batch: TryOnBatch, hole: Tensor) -> Tensor:
    """B311: of the face and whatever skin shows outside the hole."""
    return mean_colour(batch.person, (batch.skin + batch.face) * (1 - hole))


class Painter(nn.Module):
    inputs = TRIM + BODY + lining.CHANNELS

    def __init__(
        self, size: Sequence[int] = (512, 384), widths: Sequence[int] = (32, 48, 96, 128, 192), blocks: int = 1
    ) -> None:
        super().__init__()
        self.size = (size[0], size[1])
        self.trimmer = ResUNet(TRIM, 1, widths[:-1], blocks)
        self.liner = lining.Liner(widths[:-1], blocks)
        self.body = ResUNet(BODY, 4, widths, blocks)

    def forward(self, inputs: Tensor) -> Tensor:
        """B6HW, before `paint` scales them: the skin's colour, the figure, the cover and the lining."""
        return torch.cat(self.run(*inputs.split([TRIM, BODY, lining.CHANNELS], 1)), 1)

    def run(self, trim: Tensor, body: Tensor, relief: Tensor) -> list[Tensor]:
        body, cover = (net(channels_last(x)).contiguous() for net, x in ((self.body, body), (self.trimmer, trim)))
        _, outline, hidden, _ = trim.split([3, 1, 1, TRIM - 5], 1)
        return [body, cover + 2 * WARP_TRUST * (outline * (1 - hidden)) - WARP_TRUST, self.liner(relief)]

    def paint(self, batch: TryOnBatch, warped: Warped, hole: Tensor) -> tuple[Layers, Logits]:
        """The layers at the photos' size, and the logits behind them."""
        tone, inside, size = skin_tone(batch, hole), on_body(batch), batch.person.shape[-2:]
        groups = (
            [warped.garment, warped.outline, warped.hidden, batch.dense, batch.preserve],
            [(batch.person - tone) * (1 - hole), hole, batch.dense, batch.preserve],
        )
        relief = lining.relief(rescale(batch.garment, self.size), rescale(batch.garment_mask, self.size))
        outputs = self.run(*[*(rescale(torch.cat(group, 1), self.size) for group in groups), relief])
        body, trim, inner = (rescale(output, size) for output in outputs)
        shade, figure = body.split([3, 1], 1)
        logits = Logits(figure + 2 * OUTLINE_TRUST * inside - OUTLINE_TRUST, trim, inner)
        with torch.no_grad():
            # Further from the garment's edge there are no pixels to show.
            near = dilate((warped.outline > 0.5).float(), max(size[0] // 85, 1))
            cover = trim.sigmoid() * near * warp(warped.flow, -2 * inner, "border").sigmoid()
        return Layers((tone + shade / 2).clamp(-1, 1), logits.figure.sigmoid(), cover), logits

    def layers(self, batch: TryOnBatch, warped: Warped) -> Layers:
        return self.paint(batch, warped, old_garment(batch))[0]


def filled(warped: Warped) -> Tensor:
    """The warped garment with its colours carried a little past its edge, where the trimmer may show them."""
    size = warped.garment.shape[-2:]
    coarse = rescale(torch.cat([warped.garment, warped.outline], 1), (size[0] // 8, size[1] // 8))
    colours, weight = F.avg_pool2d(coarse, 3, 1, 1).split([3, 1], 1)
    return warped.garment + (1 - warped.outline) * rescale(colours / (weight + 1e-4), size)


def stack(batch: TryOnBatch, warped: Warped, layers: Layers) -> Tensor:
    """The finished picture. Skin that was bare, and stays so, is the photo's own."""
    unlabelled = 1 - batch.regions.sum(1, keepdim=True)
    backdrop = mean_colour(batch.person, unlabelled * (1 - batch.hole)).expand_as(layers.body)
    under = torch.lerp(batch.person, torch.lerp(backdrop, layers.body, layers.figure), old_garment(batch))
    free = torch.maximum(batch.hole, unlabelled)
    return torch.lerp(under, filled(warped).clamp(-1, 1), layers.cover * free)
