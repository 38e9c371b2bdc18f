"""HR-VITON's try-on condition generator (Lee et al., ECCV 2022): one network for the flow and the segmentation."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.nn.blocks import Residual, conv, zero_conv
from wearlab.nn.discriminators import PatchGAN
from wearlab.nn.pixels import rescale
from wearlab.tryon.baselines.segments import CLASSES, HAIR, LEFT_ARM, UPPER, Conditions, Segmenter
from wearlab.tryon.flow import from_pixels, warp
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.warper import SIZE

PERSON_CHANNELS = len(CLASSES) + 3


class Block(nn.Module):
    """A change of width, and of size if one is given or it is `halving`, then a residual block."""

    def __init__(self, inputs: int, outputs: int, halving: bool = False) -> None:
        super().__init__()
        self.entry = conv(inputs, outputs, *((3, 2) if halving else (1,)), slope=None)
        self.body = nn.Sequential(Residual(outputs), nn.ReLU(inplace=True))

    def forward(self, x: Tensor, size: Sequence[int] | None = None) -> Tensor:
        x = self.entry(x)  # A 1×1 convolution and enlarging commute, and this order is a quarter of the work.
        return self.body(rescale(x, tuple(size)) if size else x)


class SegmentationCritic(PatchGAN):
    """It judges a segmentation beside the generator's inputs, at half their size and at a quarter."""

    def __init__(self, width: int = 64, layers: int = 3) -> None:
        super().__init__(width, 4 + PERSON_CHANNELS + len(CLASSES), layers, scales=2)

    def forward(self, images: Tensor, condition: Tensor | None = None) -> list[Tensor]:
        return super().forward(F.avg_pool2d(images, 2))


class ConditionGenerator(Segmenter):
    """The person's channels are S_a and DensePose. `rejector` holds its discriminator's settings."""

    person_channels = PERSON_CHANNELS

    def __init__(
        self,
        size: Sequence[int] = SIZE,
        widths: Sequence[int] = (96, 192, 384, 384, 384),
        rejector: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(size)
        self.garment_encoder, self.person_encoder = (
            nn.ModuleList(Block(a, b, halving=True) for a, b in pairwise([inputs, *widths]))
            for inputs in (4, PERSON_CHANNELS)
        )
        deep, skips = widths[-1], widths[-2::-1]
        self.bottom, self.first = Block(deep, 2 * deep), Block(2 * deep, skips[0])
        self.flows = nn.ModuleList(zero_conv(2 * deep, 2) for _ in widths)
        self.laterals = nn.ModuleList(conv(width, deep, 1, slope=None) for width in skips)
        self.bridges = nn.ModuleList(conv(width, deep) for width in skips)
        self.fusions = nn.ModuleList(Block(2 * a + deep, b) for a, b in pairwise([*skips, widths[0]]))
        self.head = Block(widths[0] + PERSON_CHANNELS + 4, len(CLASSES))
        # A copy of the discriminator, which so travels with the network to scoring and into model files.
        self.rejector = SegmentationCritic(rejector["width"], rejector["layers"]) if rejector else None
        if self.rejector:
            self.rejector.requires_grad_(False)

    def body(self, batch: TryOnBatch) -> Tensor:
        return rescale(batch.dense, self.size)

    def hidden(self, logits: Tensor) -> Tensor:
        """Occlusion handling: hair, face and limbs lie in front of the garment."""
        shares = logits.softmax(1)
        return shares[:, HAIR:UPPER].sum(1, keepdim=True) + shares[:, LEFT_ARM:].sum(1, keepdim=True)

    def forward(self, garment: Tensor, person: Tensor) -> Conditions:
        garments, people = [garment], [person]
        for on_garment, on_person in zip(self.garment_encoder, self.person_encoder):
            garments.append(on_garment(garments[-1]))
            people.append(on_person(people[-1]))
        pyramid, skip = garments.pop(), people.pop()
        flows = [from_pixels(self.flows[0](torch.cat([pyramid, skip], 1)))]
        x = self.first(self.bottom(skip), people[-1].shape[-2:])
        # Each fusion block shows the flow's path the segmentation's features, and that path the warped garment's.
        for step, lateral, bridge, fusion in zip(self.flows[1:], self.laterals, self.bridges, self.fusions):
            skip = people.pop()
            pyramid = rescale(pyramid, skip.shape[-2:]) + lateral(garments.pop())
            flow = rescale(flows[-1], skip.shape[-2:])
            warped = torch.empty_like(pyramid, dtype=x.dtype).copy_(warp(flow, pyramid, padding="border"))
            flows.append(flow + from_pixels(step(torch.cat([warped, bridge(x)], 1))))
            x = fusion(torch.cat([x, skip, warped], 1), people[-1].shape[-2:])
        dressed = warp(rescale(flows[-1], self.size), garment)
        logits = self.head(torch.cat([x, person, dressed], 1)).float()
        return Conditions(flows, aligned(logits, dressed[:, 3:]))

    def acceptance(self, batch: TryOnBatch) -> Tensor:
        """B values in [0, 1]: D(x), with which the chance to pass the paper's discriminator rejection rises."""
        assert self.rejector is not None
        inputs = self.inputs(batch)
        verdicts = self.rejector(torch.cat([*inputs, self(*inputs).logits.softmax(1)], 1))
        return torch.stack([verdict.mean((1, 2, 3)) for verdict in verdicts]).mean(0).clamp(0, 1)


def aligned(logits: Tensor, warped_mask: Tensor) -> Tensor:
    """Condition aligning. The logits are never negative, so outside the warped mask the garment cannot win."""
    return torch.cat([logits[:, :UPPER], logits[:, UPPER : UPPER + 1] * warped_mask, logits[:, UPPER + 1 :]], 1)
