"""The attribute editors that put glasses on (the paper's Section 3.1). Their condition is B1: 1 to wear glasses."""

from functools import partial
from itertools import pairwise

from torch import Tensor, nn

from wearlab.glasses.blocks import Head, Output, Translation, encoder
from wearlab.glasses.translators import UNet
from wearlab.nn.blocks import InstanceNorm, conv, up_conv, with_planes


class AttGAN(UNet):
    """He et al. 2019: five levels, one skip, and the attribute as ±0.5 at the bottom."""

    def __init__(self, width: int, depth: int = 5, output: Output = "whole") -> None:
        super().__init__([width * 2**i for i in range(depth)], skips=1, output=output, labels=1)

    def forward(self, image: Tensor, condition: Tensor) -> Translation:
        return super().forward(image, condition - 0.5)


class StarGAN(nn.Module):
    """Choi et al. 2018. With `first_norm`, as published, the tiled label survives only along the zero-padded border."""

    def __init__(self, width: int, blocks: int = 6, output: Output = "whole", first_norm: bool = True) -> None:
        super().__init__()
        body = encoder(4, width, blocks, padding="zeros", affine=True)
        if not first_norm:
            body[0] = conv(4, width, 7)
        ups = (up_conv(inputs, inputs // 2, partial(InstanceNorm, affine=True)) for inputs in (4 * width, 2 * width))
        self.body = nn.Sequential(body, *ups)
        self.head = Head(width, output, padding="zeros")

    def forward(self, image: Tensor, condition: Tensor) -> Translation:
        return self.head(self.body(with_planes(image, 2 * condition - 1)), image)


class LabelCritic(nn.Module):
    """StarGAN's Wasserstein critic, with a second head that says whether a face wears glasses."""

    def __init__(self, size: int, width: int, layers: int) -> None:
        super().__init__()
        widths = [3, *(width * 2**i for i in range(layers))]
        self.body = nn.Sequential(*(conv(a, b, 4, 2, slope=0.01) for a, b in pairwise(widths)))
        self.realness = nn.Conv2d(widths[-1], 1, 3, padding=1, bias=False)
        self.label = nn.Conv2d(widths[-1], 1, size // 2**layers, bias=False)

    def forward(self, image: Tensor, wears: Tensor) -> tuple[Tensor, Tensor]:
        """B scores and B logits. It is not told the labels."""
        x = self.body(image)
        return self.realness(x).float().mean((1, 2, 3)), self.label(x).float().flatten()
