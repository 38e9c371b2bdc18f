"""glasses/best's critic: it asks of each patch around the eyes whether it could belong to a bare face."""

import torch
from torch import Tensor, nn

from wearlab.glasses.backbone import FrozenResNet, patch_head
from wearlab.nn.device import channels_last


class BareCritic(FrozenResNet):
    """Its `features` are frozen, so one pass serves the generator's losses and the critic's."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.heads = nn.ModuleList(patch_head(width * 2**i, width, 1, 2 if i == 0 else 1) for i in range(3))

    def features(self, faces: Tensor, shift: Tensor) -> list[Tensor]:
        """Of a window from ear to ear. `shift`, two draws in [0, 1), moves it, so that no fixed pattern can fool it."""
        side = faces.shape[-1]
        top, left = (int(draw * side / 16) for draw in shift)
        window = faces[..., side * 5 // 32 + top :, side // 32 + left :][..., : side // 2, : side * 7 // 8]
        return self.stages(channels_last(window + 0.01 * torch.randn_like(window)))

    def forward(self, features: list[Tensor]) -> list[Tensor]:
        # Spectral norm alone leaves the logits too small to reach the hinge.
        return [2 * head(level).float() for head, level in zip(self.heads, features)]
