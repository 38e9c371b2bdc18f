"""The patch discriminator that most methods share."""

from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.nn.blocks import InstanceNorm, conv


class PatchGAN(nn.Module):
    """pix2pix's discriminator, at one or more scales. With `spectral`, spectral norm replaces instance norm."""

    def __init__(self, width: int, inputs: int = 3, layers: int = 3, scales: int = 1, spectral: bool = False) -> None:
        super().__init__()
        widths = [width * min(2**i, 8) for i in range(layers + 1)]
        norm = None if spectral else InstanceNorm

        def one_scale() -> nn.Sequential:
            middle = [
                conv(a, b, 4, 2 if i < layers else 1, norm=norm, slope=0.2, spectral=spectral)
                for i, (a, b) in enumerate(pairwise(widths), 1)
            ]
            first = conv(inputs, width, 4, 2, slope=0.2, spectral=spectral)
            return nn.Sequential(first, *middle, conv(widths[-1], 1, 4, slope=None, spectral=spectral))

        self.scales = nn.ModuleList(one_scale() for _ in range(scales))

    def forward(self, images: Tensor, condition: Tensor | None = None) -> list[Tensor]:
        """One B1hw map of logits for each scale. It takes no notice of `condition`."""
        return [net(F.avg_pool2d(images, 2**i) if i else images).float() for i, net in enumerate(self.scales)]
