"""A flat photo shows the inside of the collar, where a wearer shows skin. This finds it, in the flat photo itself.

Asked on the person, a network answers from where necks usually are. Here it has only the garment to go by.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.nn.blocks import ResUNet
from wearlab.nn.device import channels_last
from wearlab.nn.pixels import mean_colour
from wearlab.tryon.flow import identity_grid

CHANNELS = 3
OUTSIDE = -8.0  # The logit beyond the collar's window.


def relief(garment: Tensor, mask: Tensor) -> Tensor:
    """B3HW: lightness against the whole garment's and against its neighbours', and the mask. A lining lies in shade."""
    light = (garment.mean(1, keepdim=True) + 1.1).log()
    near = F.avg_pool2d(channels_last(torch.cat([light * mask, mask], 1)), 5, 1, 2)
    contrasts = (5 * (light - mean_colour(light, mask)), 20 * (light - near[:, :1] / (near[:, 1:] + 1e-3)))
    return torch.cat([*((contrast * mask).tanh() for contrast in contrasts), mask], 1)


class Liner(nn.Module):
    def __init__(self, widths: Sequence[int], blocks: int) -> None:
        super().__init__()
        self.unet = ResUNet(CHANNELS + 2, 1, widths, blocks)

    def forward(self, relief: Tensor) -> Tensor:
        """B1HW logits."""
        height, width = relief.shape[-2:]
        rows, margin = height * 9 // 32 * 2, width // 12 * 2
        collar = relief[..., :rows, margin:-margin]
        places = identity_grid(collar).expand(len(collar), -1, -1, -1)
        logits = self.unet(channels_last(torch.cat([collar, places], 1))) - 2
        return F.pad(logits, (margin, margin, 0, height - rows), value=OUTSIDE)
