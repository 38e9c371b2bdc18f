"""The parts that the face generators share: all are an encoder, residual blocks, a decoder and one head."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal, get_args

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.io.errors import unknown
from wearlab.nn.blocks import InstanceNorm, Residual, conv, instance_norm, up_conv, with_planes
from wearlab.nn.device import channels_last

Padding = Literal["zeros", "reflect"]
Output = Literal["whole", "blend", "residual"]


@dataclass
class Translation:
    image: Tensor  # B3HW in [-1, 1]
    mask: Tensor | None = None  # Logits of where the input was replaced, by a "blend" head.
    cam: Tensor | None = None  # Logits that the input wears glasses.
    heatmap: Tensor | None = None  # B1hw: the attention behind them.


def encoder(inputs: int, width: int, blocks: int, padding: Padding = "reflect", affine: bool = False) -> nn.Sequential:
    """7×7 to `width`, two halvings to four times that, then residual blocks."""
    norm = partial(InstanceNorm, affine=affine)
    layer = partial(conv, norm=norm, padding=padding)
    steps = [layer(inputs, width, 7), layer(width, 2 * width, 3, 2), layer(2 * width, 4 * width, 3, 2)]
    return nn.Sequential(*steps, *(Residual(4 * width, norm, padding) for _ in range(blocks)))


class LIN(nn.Module):
    """Layer-instance norm: ρ·IN + (1 − ρ)·LN, with ρ learned for each channel and kept in [0, 1]."""

    def __init__(self, channels: int, rho: float = 0.0, affine: bool = True) -> None:
        super().__init__()
        self.rho = nn.Parameter(torch.full((channels,), rho))
        self.gamma = nn.Parameter(torch.ones(channels)) if affine else None
        self.beta = nn.Parameter(torch.zeros(channels)) if affine else None

    def forward(self, x: Tensor) -> Tensor:
        gamma = 1 if self.gamma is None else self.gamma
        # The mix rides on the norms' own weights, which saves three passes over the features.
        zero = torch.zeros_like(self.rho)
        instance = instance_norm(x, self.rho * gamma, zero if self.beta is None else self.beta)
        return instance.add_(F.group_norm(x, 1, (1 - self.rho) * gamma, zero))


def clamp_rho(networks: nn.Module) -> None:
    for module in networks.modules():
        if isinstance(module, LIN):
            module.rho.clamp_(0, 1)


class DoublingConv(nn.Conv2d):
    """Nearest doubling, reflection and a 3×3 convolution, exactly, as a transposed 4×4 one with 4/9 of the work."""

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            kernel = 4 * F.avg_pool2d(F.pad(self.weight.flip(2, 3), [1] * 4), 2, 1)
            x = F.pad(x, [1] * 4, "replicate")
        return F.conv_transpose2d(x, channels_last(kernel.transpose(0, 1)), self.bias, stride=2, padding=3)


class AdaptiveBlock(nn.Module):
    """A residual block whose norms take γ and β from outside: AdaLIN, or AdaIN without `layer_norm`."""

    def __init__(self, width: int, layer_norm: bool = True) -> None:
        super().__init__()
        norm = partial(LIN, rho=0.9, affine=False) if layer_norm else InstanceNorm
        self.first, self.second = (conv(width, width, norm=norm, slope=None, padding="reflect") for _ in range(2))

    def forward(self, x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
        return x + torch.addcmul(beta, self.second(torch.addcmul(beta, self.first(x), gamma).relu_()), gamma)


class AdaptiveDecoder(nn.Module):
    """An MLP from a code to γ and β, adaptive blocks, and two doublings back to `width`."""

    def __init__(self, code: int, width: int, blocks: int, layer_norm: bool = True) -> None:
        super().__init__()
        deep = 4 * width
        hidden = [nn.Linear(code, deep, bias=False), nn.ReLU(), nn.Linear(deep, deep, bias=False), nn.ReLU()]
        self.mlp = nn.Sequential(*hidden, nn.Linear(deep, 2 * deep, bias=False))
        self.blocks = nn.ModuleList(AdaptiveBlock(deep, layer_norm) for _ in range(blocks))
        self.up = nn.Sequential()
        for inputs in (deep, deep // 2):
            layers = [DoublingConv(inputs, inputs // 2, 3, bias=False), LIN(inputs // 2), nn.ReLU(inplace=True)]
            self.up.extend([nn.Identity(), nn.Sequential(*layers)])  # Stored weights are named by these places.

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        gamma, beta = self.mlp(code)[..., None, None].chunk(2, 1)
        for block in self.blocks:
            x = block(x, gamma, beta)
        return self.up(x)


class Head(nn.Module):
    """The last convolution. Its `output` is a whole new picture, as in the papers, or one of two aids to short runs.

    "blend" adds a channel that chooses between the new picture and the input's own pixel. "residual" adds to the input.
    """

    def __init__(self, width: int, output: Output, kernel: int = 7, padding: Padding = "reflect") -> None:
        super().__init__()
        if output not in get_args(Output):
            raise unknown("output", output, get_args(Output))
        self.output = output
        # Instance norm drops the photo's colours, and two halvings the exact place of a thin frame.
        self.skip = conv(3, width, 5, slope=None) if output == "blend" else None
        self.conv = conv(width, 3 + (output == "blend"), kernel, slope=None, padding=padding)

    def forward(self, features: Tensor, image: Tensor) -> Translation:
        out = self.conv((features + self.skip(image)).relu_() if self.skip else features).float()
        if self.output == "blend":
            return Translation(torch.lerp(image, out[:, :3].tanh(), out[:, 3:].sigmoid()), mask=out[:, 3:])
        if self.output == "residual":  # Nearly tanh(atanh(image) + out), but able to darken pure white.
            step = out.tanh()
            return Translation(((image + step) / (1 + 0.9 * image * step)).clamp(-1, 1))
        return Translation(out.tanh())


class UNet(nn.Module):
    """4×4 halvings and doublings. `skips` levels, from the bottom, are joined, and `labels` enter at the bottom."""

    def __init__(self, widths: list[int], skips: int, output: Output, labels: int = 0, dropout: int = 0) -> None:
        super().__init__()
        self.skips, self.labels = skips, labels
        # No norm on the photo's own colours, nor on a bottom that may be one pixel.
        self.downs = nn.ModuleList(
            conv(a, b, 4, 2, norm=nn.BatchNorm2d if 0 < i < len(widths) - 1 else None, slope=0.2)
            for i, (a, b) in enumerate(pairwise([3, *widths]))
        )
        self.ups = nn.ModuleList()
        for i, (a, b) in enumerate(pairwise([*reversed(widths), widths[0] // 2])):
            inputs = a * (2 if 0 < i <= skips else 1) + labels * (i <= skips)
            self.ups.append(nn.Sequential(up_conv(inputs, b, nn.BatchNorm2d), nn.Dropout(0.5 * (0 < i <= dropout))))
        self.head = Head(widths[0] // 2, output, kernel=3)

    def forward(self, image: Tensor, condition: Tensor) -> Translation:
        levels = [image]
        for down in self.downs:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for i, up in enumerate(self.ups):
            if 0 < i <= self.skips:
                x = torch.cat([x, levels.pop()], 1)
            x = up(with_planes(x, condition) if self.labels and i <= self.skips else x)
        return self.head(x, image)
