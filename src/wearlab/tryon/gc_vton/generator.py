"""The try-on generator ξ^gen."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from wearlab.nn.blocks import ResUNet
from wearlab.nn.device import channels_last
from wearlab.nn.pixels import rescale
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.layers import Layers, compose, on_body
from wearlab.tryon.warper import Warped


class Generator(nn.Module):
    """A ResUNet that paints the person and says where the warped garment shows, working at `size`."""

    inputs = 10

    def __init__(
        self, size: Sequence[int] = (512, 384), widths: Sequence[int] = (64, 128, 256, 512, 512), blocks: int = 2
    ) -> None:
        super().__init__()
        self.size = (size[0], size[1])
        self.unet = ResUNet(self.inputs, 4, widths, blocks)

    def forward(self, inputs: Tensor) -> Tensor:
        """B4HW: painted colours in [-1, 1], and a blend mask in [0, 1]."""
        colours, blend = self.unet(inputs).split([3, 1], 1)
        return torch.cat([colours.tanh(), (blend + 2).sigmoid()], 1)  # It starts by trusting the warp.

    def layers(self, batch: TryOnBatch, warped: Warped) -> Layers:
        painted = self(generator_inputs(batch, warped, self.size))
        colours, blend = rescale(painted, batch.person.shape[-2:]).split([3, 1], 1)
        return Layers(colours, on_body(batch), blend * warped.mask)


def generator_inputs(batch: TryOnBatch, warped: Warped, size: tuple[int, int]) -> Tensor:
    """I^G′ ⊙ I^dense ⊙ M^vis ⊙ I^ag"""
    parts = (warped.garment * (1 - warped.hidden), batch.dense, warped.hidden, batch.agnostic)
    return channels_last(torch.cat([rescale(part, size) for part in parts], 1))


def dress(generator: Any, batch: TryOnBatch, warped: Warped) -> Tensor:
    if hasattr(generator, "dress"):  # It has inputs of its own.
        return generator.dress(batch, warped)
    return compose(batch, warped, generator(generator_inputs(batch, warped, generator.size)))
