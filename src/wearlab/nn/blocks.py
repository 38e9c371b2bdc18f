"""The convolution, residual block and U-Net from which every network here is made."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Norm = Callable[[int], nn.Module] | None


def instance_norm(x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None) -> Tensor:
    """On a CPU, batch norm of one sample at a time: the only kernel that is fast in channels-last (2 to 14 times)."""
    if x.device.type != "cpu" or torch.compiler.is_compiling():
        return F.group_norm(x, x.shape[1], weight, bias)
    if len(x) == 1:
        return F.batch_norm(x, None, None, weight, bias, training=True)
    return torch.cat([instance_norm(sample, weight, bias) for sample in x.split(1)])


class InstanceNorm(nn.Module):
    def __init__(self, channels: int, affine: bool = False) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels)) if affine else None
        self.bias = nn.Parameter(torch.zeros(channels)) if affine else None

    def forward(self, x: Tensor) -> Tensor:
        return instance_norm(x, self.weight, self.bias)


class ReflectedConv(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):  # Autocast would pad in float32.
            x = F.pad(x, [(self.kernel_size[0] - 1) // 2] * 4, "reflect")
        return F.conv2d(x, self.weight, self.bias, self.stride)


def conv(
    inputs: int,
    outputs: int,
    kernel: int = 3,
    stride: int = 1,
    *,
    norm: Norm = None,
    slope: float | None = 0.0,
    padding: Literal["zeros", "reflect"] = "zeros",
    spectral: bool = False,
) -> nn.Sequential:
    """Convolution, norm, then ReLU (`slope` 0), LeakyReLU, or nothing (`slope` None)."""
    kind = ReflectedConv if padding == "reflect" else nn.Conv2d
    layer = kind(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=norm is None)
    layers: list[nn.Module] = [nn.utils.parametrizations.spectral_norm(layer) if spectral else layer]
    if norm:
        layers.append(norm(outputs))
    if slope is not None:
        layers.append(nn.LeakyReLU(slope, inplace=True) if slope else nn.ReLU(inplace=True))
    return nn.Sequential(*layers)


def zero_conv(inputs: int, outputs: int) -> nn.Conv2d:
    """An output layer that starts by saying nothing."""
    layer = nn.Conv2d(inputs, outputs, 3, padding=1)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def up_conv(inputs: int, outputs: int, norm: Norm, kernel: int = 4) -> nn.Sequential:
    """A transposed convolution that doubles the size, norm, ReLU."""
    layer = nn.ConvTranspose2d(inputs, outputs, kernel, 2, 1, output_padding=kernel % 2, bias=norm is None)
    return nn.Sequential(layer, *([norm(outputs)] if norm else []), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, width: int, norm: Norm = nn.BatchNorm2d, padding: Literal["zeros", "reflect"] = "zeros") -> None:
        super().__init__()
        layer = partial(conv, width, width, norm=norm, padding=padding)
        self.body = nn.Sequential(layer(), layer(slope=None))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


def stage(inputs: int, outputs: int, blocks: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        conv(inputs, outputs, 3, stride, norm=nn.BatchNorm2d), *(Residual(outputs) for _ in range(blocks))
    )


class Encoder(nn.ModuleList):
    """Halves the size at each width, and returns every level, fine to coarse."""

    def __init__(self, inputs: int, widths: Sequence[int], blocks: int) -> None:
        super().__init__(stage(a, b, blocks, stride=2) for a, b in pairwise([inputs, *widths]))

    def forward(self, x: Tensor) -> list[Tensor]:
        levels = []
        for level in self:
            x = level(x)
            levels.append(x)
        return levels


class Decoder(nn.ModuleList):
    """Climbs an encoder's levels, joining each as a skip, and returns features at the finest."""

    def __init__(self, skips: Sequence[int], widths: Sequence[int], blocks: int) -> None:
        """`skips` are the levels' widths and `widths` the outputs' at all but the coarsest, both fine to coarse."""
        below = [*widths[1:], skips[-1]]
        super().__init__(stage(skip + under, width, blocks) for skip, under, width in zip(skips, below, widths))

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        x = levels[-1]
        for skip, level in reversed(list(zip(levels, self))):
            x = level(torch.cat([F.interpolate(x, skip.shape[-2:]), skip], 1))
        return x


class ResUNet(nn.Module):
    """A residual U-Net. The last doubling is a pixel shuffle, as thin full-size layers are slow for what they add."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int], blocks: int) -> None:
        super().__init__()
        self.encoder = Encoder(inputs, widths, blocks)
        self.decoder = Decoder(widths, widths[:-1], blocks)
        self.head = nn.Sequential(zero_conv(widths[0], 4 * outputs), nn.PixelShuffle(2))

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.decoder(self.encoder(x))).float()


def with_planes(images: Tensor, values: Tensor) -> Tensor:
    """Append each of the BK `values` as a constant plane."""
    planes = values[:, None, None].expand(-1, *images.shape[-2:], -1).to(images.dtype)
    return torch.cat([images.permute(0, 2, 3, 1), planes], 3).permute(0, 3, 1, 2)
