"""The editors' critics: the published one, and for short runs small heads on frozen ImageNet features.

A critic that starts from nothing needs hours to learn what glasses are, and is fooled by faint noise until then.
Frozen features shorten that to minutes, as in Projected GANs (Sauer et al. 2021).
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.glasses.backbone import FrozenResNet, patch_head
from wearlab.glasses.geometry import TEMPLE_TO_TEMPLE
from wearlab.nn.blocks import conv
from wearlab.nn.device import channels_last

VIEW = (48, 80)


class FeatureCritic(FrozenResNet):
    def __init__(self, width: int = 64) -> None:
        super().__init__(width)
        self.heads = nn.ModuleList(patch_head(width * 2**i, width, 2, 2 if i == 0 else 1) for i in range(3))
        self.pixels = nn.Sequential(
            conv(3, width // 4, 4, 2, slope=0.2),
            conv(width // 4, width, 4, 2, slope=0.2),
            patch_head(width, width, 2, 2),
        )
        self.label = nn.Linear(4 * width, 1)

    def forward(self, image: Tensor, wears: Tensor) -> tuple[Tensor, Tensor]:
        """B×4 scores of how real the faces look for their B1 labels, and B logits that they wear glasses."""
        side = image.shape[-1]
        moves = (int(torch.randint(side // 12 + 1, ())) if self.training else side // 24 for _ in range(2))
        eyes = image[..., *TEMPLE_TO_TEMPLE.slices(side, *moves)]
        eyes = channels_last(F.interpolate(eyes, VIEW, mode="bilinear", antialias=side > 100))
        if self.training:
            eyes = eyes + 0.03 * torch.randn_like(eyes)
        maps, levels = [self.pixels(eyes)], self.stages(eyes)
        maps += [head(level) for head, level in zip(self.heads, levels)]
        scores = torch.stack([logits.float().mean((2, 3)) for logits in maps], 2)
        return torch.where(wears > 0, scores[:, 1], scores[:, 0]), self.label(levels[-1].mean((2, 3))).float().flatten()


class LabelCritic(nn.Module):
    """StarGAN's Wasserstein critic, with a second head that says whether a face wears glasses."""

    def __init__(self, size: int = 256, width: int = 64, layers: int = 6) -> None:
        super().__init__()
        widths = [3, *(width * 2**i for i in range(layers))]
        self.body = nn.Sequential(*(conv(a, b, 4, 2, slope=0.01) for a, b in pairwise(widths)))
        self.realness = nn.Conv2d(widths[-1], 1, 3, padding=1, bias=False)
        self.label = nn.Conv2d(widths[-1], 1, size // 2**layers, bias=False)

    def forward(self, image: Tensor, wears: Tensor) -> tuple[Tensor, Tensor]:
        """B scores and B logits. It is not told the labels."""
        x = self.body(image)
        return self.realness(x).float().mean((1, 2, 3)), self.label(x).float().flatten()
