"""What the flow-based warpers share: two encoders, a block that refines a flow, and the flow's use."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.nn.blocks import Encoder, conv, zero_conv
from wearlab.nn.pixels import rescale
from wearlab.tryon.flow import refine, warp
from wearlab.tryon.inputs import PERSON_CHANNELS, TryOnBatch, warper_inputs

# The paper's sizes, which are FS-VTON's.
SIZE, WIDTHS, FEATURES, BLOCKS, HEADS = (256, 192), (64, 128, 256, 256, 256), 256, 2, (128, 64, 32)


class Pyramid(nn.Module):
    """An encoder ξ with a feature pyramid. Returns `features` channels at each scale, coarse to fine."""

    def __init__(self, inputs: int, widths: Sequence[int], features: int, blocks: int) -> None:
        super().__init__()
        self.encoder = Encoder(inputs, widths, blocks)
        self.lateral = nn.ModuleList(nn.Conv2d(width, features, 1) for width in reversed(widths))
        self.smooth = nn.ModuleList(conv(features, features, slope=None) for _ in widths)

    def forward(self, x: Tensor) -> list[Tensor]:
        levels: list[Tensor] = []
        for level, lateral, smooth in zip(reversed(self.encoder(x)), self.lateral, self.smooth):
            x = lateral(level)
            levels.append(smooth(x + F.interpolate(levels[-1], x.shape[-2:]) if levels else x))
        return levels


class FlowBlock(nn.Module):
    """One W_i: compares pre-warped garment features with the person's, refines the flow, and adds `extra` maps."""

    def __init__(self, features: int, heads: Sequence[int], extra: int = 0) -> None:
        super().__init__()
        layers = [conv(a, b, slope=0.1) for a, b in pairwise([2 * features, *heads])]
        self.body = nn.Sequential(*layers, zero_conv(heads[-1], 2 + extra))

    def forward(self, flow: Tensor, garment: Tensor, person: Tensor) -> tuple[Tensor, Tensor]:
        warped = torch.empty_like(person).copy_(warp(flow, garment, padding="border"))  # Back to the tuned layout.
        out = self.body(torch.cat([warped, person], 1)).float()
        return refine(flow, out[:, :2]), out[:, 2:]


@dataclass
class Flows:
    """Each list runs from the coarsest scale to the finest."""

    flows: list[Tensor]  # f^L
    occlusion: list[Tensor]  # Logits of M′; empty without occlusion handling.
    person: list[Tensor]  # ξ^p's features, which GlobalNet shares.


class Warper(nn.Module):
    """The two encoders, which GC-VTON and FS-VTON have in common. Inputs come from `warper_inputs` at `size`."""

    def __init__(self, size: Sequence[int], widths: Sequence[int], features: int, blocks: int) -> None:
        super().__init__()
        self.size = (size[0], size[1])
        self.garment_encoder = Pyramid(3, widths, features, blocks)
        self.person_encoder = Pyramid(PERSON_CHANNELS, widths, features, blocks)


@dataclass
class Warped:
    """The last scale's result, at the size of the batch's photos."""

    flow: Tensor
    garment: Tensor  # The sampled garment, before Eq. 6.
    hidden: Tensor  # M^vis: 1 where something covers the garment. Zero without occlusion handling.
    outline: Tensor  # The sampled garment mask,
    mask: Tensor  # and the same less `hidden` (Eq. 6).


def apply_flow(batch: TryOnBatch, flow: Tensor, hidden: Tensor) -> Warped:
    garment, mask = warp(flow, torch.cat([batch.garment, batch.garment_mask], 1)).split([3, 1], 1)
    return Warped(flow, garment, hidden, mask, mask * (1 - hidden))


def warp_garment(batch: TryOnBatch, out: Flows) -> Warped:
    """Enlarge the finest flow, and warp the garment's own pixels with it."""
    size = batch.person.shape[-2:]
    hidden = torch.zeros_like(batch.hole)
    if out.occlusion:
        hidden = torch.maximum(rescale(out.occlusion[-1], size).sigmoid(), batch.hair_and_bottoms)
    return apply_flow(batch, rescale(out.flows[-1], size), hidden)


def run_warper(warper: Any, batch: TryOnBatch) -> Warped:
    if hasattr(warper, "warp"):  # It has inputs of its own.
        return warper.warp(batch)
    return warp_garment(batch, warper(*warper_inputs(batch, warper.size)))
