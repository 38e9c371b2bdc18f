"""Winograd's F(4×4, 3×3) convolution (Lavin and Gray 2016), for frozen networks in float32 on a CPU.

There a wide convolution already runs at the processor's limit, so only fewer multiplications help: 36 a tile, not 144.
"""

from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.nn.blocks import ReflectedConv
from wearlab.nn.device import has_bfloat16

# Below these, the transforms and the fourfold weights cost more than the multiplications saved.
MIN_CHANNELS, MIN_TILES = 128, 20
MIN_CHANNELS_AVX512 = 512  # Processors new enough for bfloat16 multiply faster, and memory is no faster.
STRIP = 256  # Tiles at a time, which keeps the transforms in the processor's cache.

B_T = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
G_TIMES_24 = ((6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 24))
A_T = ((1, 1, 1, 1, 1, 0), (0, 1, -1, 2, -2, 0), (0, 1, 1, 4, 4, 0), (0, 1, -1, 8, -8, 1))


def _on_both_axes(rows: tuple[tuple[int, ...], ...]) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float32, device="cpu")
    return torch.kron(matrix, matrix)


INPUT, KERNEL, OUTPUT = _on_both_axes(B_T), _on_both_axes(G_TIMES_24) / 24**2, _on_both_axes(A_T)


def _transformed(weight: Tensor) -> Tensor:
    return (KERNEL @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, weight.shape[1], weight.shape[0])


def _convolve(x: Tensor, kernels: Tensor, border: int) -> Tensor:
    """Of `x` inside a border of zeros."""
    count, inputs = x.shape[:2]
    height, width, outputs = x.shape[2] + 2 * border - 2, x.shape[3] + 2 * border - 2, kernels.shape[2]
    padded = F.pad(x.permute(0, 2, 3, 1), (0, 0, border, border + -width % 4, border, border + -height % 4))
    tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3)
    rows, columns = tiles.shape[3:5]
    out = x.new_empty(count, rows * 4, columns * 4, outputs)
    out_tiles = out.view(count, rows, 4, columns, 4, outputs).permute(2, 4, 0, 1, 3, 5)
    step = max(STRIP // (count * columns), 1)
    for strip, target in zip(tiles.split(step, 3), out_tiles.split(step, 3)):
        products = torch.bmm((INPUT @ strip.reshape(36, -1)).view(36, -1, inputs), kernels)
        target.copy_((OUTPUT @ products.view(36, -1)).view(target.shape))
    return out[:, :height, :width].permute(0, 3, 1, 2)


class _Frozen(torch.autograd.Function):
    """A perceptual loss needs the gradient of the input alone, which is one more such convolution."""

    @staticmethod
    def forward(context: Any, x: Tensor, layer: WinogradConv, border: int) -> Tensor:
        context.layer, context.border = layer, border
        bias = layer.conv.bias
        return _convolve(x, layer.kernels, border) + (0 if bias is None else bias.view(-1, 1, 1))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        return _convolve(gradient, context.layer.reversed_kernels, 2 - context.border), None, None


class WinogradConv(nn.Module):
    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv

    @cached_property
    def kernels(self) -> Tensor:
        return _transformed(self.conv.weight)

    @cached_property
    def reversed_kernels(self) -> Tensor:
        return _transformed(self.conv.weight.flip(2, 3).transpose(0, 1))

    def forward(self, x: Tensor) -> Tensor:
        if len(x) * -(-x.shape[2] // 4) * -(-x.shape[3] // 4) < MIN_TILES or torch.is_autocast_enabled("cpu"):
            return self.conv(x)
        if isinstance(self.conv, ReflectedConv):
            return _Frozen.apply(F.pad(x, [1] * 4, "reflect"), self, 0)
        return _Frozen.apply(x, self, 1)


def suits(layer: nn.Conv2d) -> bool:
    form = (layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups, layer.padding_mode)
    least = MIN_CHANNELS_AVX512 if has_bfloat16("cpu") else MIN_CHANNELS
    return form == ((3, 3), (1, 1), (1, 1), (1, 1), 1, "zeros") and min(layer.weight.shape[:2]) >= least
