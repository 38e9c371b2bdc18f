"""What Eq. 11 compares at each scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.io.errors import WearlabError
from wearlab.tryon.flow import warp
from wearlab.tryon.warper import Flows


@dataclass
class Scale:
    """Everything that the losses compare at one of the five scales."""

    flow: Tensor  # f^L
    global_flow: Tensor | None  # f^G
    occlusion: Tensor | None  # Logits of M′
    garment: Tensor  # I^G
    garment_mask: Tensor  # M^G
    worn: Tensor  # I^PG
    worn_mask: Tensor
    skin: Tensor  # The true M′
    hair_and_bottoms: Tensor  # M^{h+b}

    @cached_property
    def visible(self) -> Tensor | float:
        """1 − M^vis of Eq. 6, from the true labels: inside a loss, a predicted mask would let errors hide."""
        return 1.0 if self.occlusion is None else 1 - (self.skin + self.hair_and_bottoms)

    @cached_property
    def _sampled(self) -> Sequence[Tensor]:
        return warp(self.flow, torch.cat([self.garment, self.garment_mask], 1)).split([3, 1], 1)

    @property
    def warped(self) -> Tensor:
        """I^G′"""
        return self._sampled[0] * self.visible

    @property
    def whole_local_mask(self) -> Tensor:
        return self._sampled[1]

    @property
    def local_mask(self) -> Tensor:
        """M^{G′/L}"""
        return self.whole_local_mask * self.visible

    @cached_property
    def whole_global_mask(self) -> Tensor:
        if self.global_flow is None:
            raise WearlabError("This setting needs GlobalNet. Start from tryon/loc_glob or a later experiment.")
        return warp(self.global_flow, self.garment_mask)

    @property
    def global_mask(self) -> Tensor:
        """M^{G′/G}"""
        return self.whole_global_mask * self.visible


@dataclass
class WarpOutput:
    local: Flows
    scales: list[Scale]

    def total(self, term: Callable[[Scale], Tensor]) -> Tensor:
        """The mean over scales, with weights 1 to 5 from coarse to fine."""
        weights = range(1, len(self.scales) + 1)
        return torch.stack([weight * term(scale) for weight, scale in zip(weights, self.scales)]).sum() / sum(weights)


def visibility_loss(s: Scale) -> Tensor:
    if s.occlusion is None:
        raise WearlabError("model.weights.visibility needs model.networks.warper.occlusion=true.")
    return F.binary_cross_entropy_with_logits(s.occlusion, s.skin)
