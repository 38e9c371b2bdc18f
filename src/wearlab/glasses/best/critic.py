"""glasses/best's critic: it asks of each patch around the eyes whether it could belong to a bare face."""

import torch
from torch import Tensor, nn

from wearlab.glasses.backbone import FrozenResNet, patch_head
from wearlab.glasses.geometry import EAR_TO_EAR
from wearlab.nn.device import channels_last


class BareCritic(FrozenResNet):
    """Its `features` are frozen, so one pass serves the generator's losses and the critic's."""

    def __init__(self, width: int = 64) -> None:
        super().__init__(width)
        self.heads = nn.ModuleList(patch_head(width * 2**i, width, 1, 2 if i == 0 else 1) for i in range(3))

    def features(self, faces: Tensor, shift: Tensor) -> list[Tensor]:
        """Of the eyes from ear to ear, moved by `shift`: two draws in [0, 1)."""
        side = faces.shape[-1]
        window = faces[..., *EAR_TO_EAR.slices(side, *(int(draw * side / 16) for draw in shift))]
        return self.stages(channels_last(window + 0.01 * torch.randn_like(window)))

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        # Spectral norm alone leaves the logits too small to reach the hinge.
        return [2 * head(level).float() for head, level in zip(self.heads, features)]
