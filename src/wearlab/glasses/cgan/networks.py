"""The paper's networks (its Fig. 4): U-GAT-IT's light generator and its discriminator, with conditions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from wearlab.glasses.blocks import AdaptiveDecoder, Head, Output, Translation, encoder
from wearlab.glasses.data.labelled import CONDITIONS
from wearlab.nn.blocks import conv, with_planes


class CAM(nn.Module):
    """The auxiliary classifier. Its weights on average- and max-pooled features also rescale those features."""

    def __init__(self, width: int, slope: float = 0.0, spectral: bool = False) -> None:
        super().__init__()
        self.average, self.max = nn.Linear(width, 1, bias=False), nn.Linear(width, 1, bias=False)
        if spectral:
            spectral_norm(self.average)
            spectral_norm(self.max)
        self.join = conv(2 * width, width, 1, slope=slope)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The attended features, and B×2 logits."""
        weights = torch.cat([self.average.weight, self.max.weight])
        pooled = torch.stack([x.mean((2, 3)), x.amax((2, 3))], 1)
        attended = torch.cat([x * weight.to(x.dtype).view(-1, 1, 1) for weight in weights], 1)
        return self.join(attended), (pooled.float() * weights).sum(2)


class Generator(nn.Module):
    """G₁. The conditions enter through the AdaLIN MLP.

    The paper joins them to the image as planes, where they do nothing: a constant passes through reflection padding
    and a convolution as a constant, which instance norm removes.
    """

    def __init__(self, width: int = 64, blocks: int = 4, conditions: int = 0, output: Output = "whole") -> None:
        super().__init__()
        self.conditions = conditions
        self.encoder = encoder(3, width, blocks)
        self.cam = CAM(4 * width)
        self.decoder = AdaptiveDecoder(4 * width + conditions, width, blocks)
        self.head = Head(width, output)

    def forward(self, image: Tensor, condition: Tensor) -> Translation:
        x, logits = self.cam(self.encoder(image))
        code = torch.cat([x.mean((2, 3)), condition[:, : self.conditions].to(x.dtype)], 1)
        return replace(self.head(self.decoder(x, code), image), cam=logits, heatmap=x.sum(1, keepdim=True))


class Discriminator(nn.Module):
    """D₁. `layers` [5] is the local discriminator, and [5, 7] adds U-GAT-IT's global one."""

    def __init__(self, width: int = 64, layers: Sequence[int] = (5,), conditions: int = 0) -> None:
        super().__init__()
        self.conditions = conditions
        self.encoders, self.cams, self.outputs = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for count in layers:
            widths = [3 + conditions, *(width * 2**i for i in range(count - 1))]
            steps = [
                conv(a, b, 4, 2 if b != widths[-1] else 1, slope=0.2, padding="reflect", spectral=True)
                for a, b in pairwise(widths)
            ]
            self.encoders.append(nn.Sequential(*steps))
            self.cams.append(CAM(widths[-1], slope=0.2, spectral=True))
            self.outputs.append(conv(widths[-1], 1, 4, slope=None, padding="reflect", spectral=True))

    def forward(self, image: Tensor, condition: Tensor) -> list[Tensor]:
        """Patch logits and CAM logits, for each discriminator."""
        x = with_planes(image, condition) if self.conditions else image
        logits = []
        for steps, cam, output in zip(self.encoders, self.cams, self.outputs):
            features, cam_logits = cam(steps(x))
            logits += [output(features).float(), cam_logits]
        return logits


# The paper's own, at its size. Without conditions they are U-GAT-IT's.
G1, D1 = partial(Generator, conditions=CONDITIONS), partial(Discriminator, conditions=CONDITIONS)
