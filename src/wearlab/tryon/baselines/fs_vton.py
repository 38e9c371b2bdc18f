"""FS-VTON (He et al., CVPR 2022), the baseline that GC-VTON builds on: a style-based coarse flow, then a local one."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.nn.blocks import zero_conv
from wearlab.tryon.flow import refine, start_from, warp
from wearlab.tryon.warper import BLOCKS, FEATURES, HEADS, SIZE, WIDTHS, FlowBlock, Flows, Warper


class ModulatedConv(nn.Module):
    """StyleGAN2's convolution. Scaling its input and output equals modulating and demodulating its weights."""

    def __init__(self, inputs: int, outputs: int, style: int) -> None:
        super().__init__()
        self.scale = nn.Linear(style, inputs)
        self.conv = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        self.bias = nn.Parameter(torch.zeros(outputs, 1, 1))

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        scale = 1 + self.scale(style)
        norm = (scale.square() @ self.conv.weight.square().sum((2, 3)).T + 1e-8).rsqrt()
        return self.conv(x * scale[..., None, None]) * norm[..., None, None] + self.bias


class StyleWarper(Warper):
    def __init__(
        self,
        size: Sequence[int] = SIZE,
        widths: Sequence[int] = WIDTHS,
        features: int = FEATURES,
        blocks: int = BLOCKS,
        heads: Sequence[int] = HEADS,
    ) -> None:
        super().__init__(size, widths, features, blocks)
        cells = -(-size[0] // 2 ** len(widths)) * -(-size[1] // 2 ** len(widths))
        self.styles = nn.ModuleList(nn.Linear(features * cells, features // 2) for _ in ("garment", "person"))
        self.modulated = nn.ModuleList(ModulatedConv(features, heads[1], 2 * (features // 2)) for _ in widths)
        self.coarse = nn.ModuleList(zero_conv(heads[1], 2) for _ in widths)
        self.fine = nn.ModuleList(FlowBlock(features, heads) for _ in widths)

    def forward(self, garment: Tensor, person: Tensor) -> Flows:
        garments, out = self.garment_encoder(garment), Flows([], [], self.person_encoder(person))
        codes = [linear(x.flatten(1)) for linear, x in zip(self.styles, (garments[0], out.person[0]))]
        style, flow = F.leaky_relu(torch.cat(codes, 1), 0.1), None
        for modulated, coarse, fine, g, p in zip(self.modulated, self.coarse, self.fine, garments, out.person):
            flow = start_from(flow, p)
            flow = refine(flow, coarse(F.leaky_relu(modulated(warp(flow, g, padding="border"), style), 0.1)))
            flow = fine(flow, g, p)[0]
            out.flows.append(flow)
        return out
