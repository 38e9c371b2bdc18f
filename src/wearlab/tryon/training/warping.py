"""Training the warping module: Eq. 11."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.io.errors import WearlabError
from wearlab.nn.pixels import rescale, show_mask
from wearlab.training.method import Method, Terms
from wearlab.tryon import regularisers
from wearlab.tryon.flow import warp
from wearlab.tryon.inputs import TryOnBatch, warper_inputs
from wearlab.tryon.warper import Flows, warp_garment


@dataclass
class Scale:
    """Everything that the losses compare at one of the five scales."""

    flow: Tensor  # f^L
    global_flow: Tensor | None  # f^G
    occlusion: Tensor | None  # Logits of M′
    flat: Tensor  # I^G and M^G
    worn: Tensor  # I^PG and its mask
    covers: Tensor  # True M′ and M^{h+b}

    @cached_property
    def visible(self) -> Tensor | float:
        """1 − M^vis of Eq. 6, from the true labels: inside a loss, a predicted mask would let errors hide."""
        return 1.0 if self.occlusion is None else 1 - self.covers.sum(1, keepdim=True)

    @cached_property
    def warped(self) -> Tensor:
        return warp(self.flow, self.flat)

    @property
    def garment(self) -> Tensor:
        """I^G′"""
        return self.warped[:, :3] * self.visible

    @property
    def local_mask(self) -> Tensor:
        """M^{G′/L}"""
        return self.warped[:, 3:] * self.visible

    @cached_property
    def whole_global_mask(self) -> Tensor:
        if self.global_flow is None:
            raise WearlabError("This setting needs GlobalNet. Start from tryon/loc_glob or a later experiment.")
        return warp(self.global_flow, self.flat[:, 3:])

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


class Warping(Method):
    def forward(self, batch: TryOnBatch) -> WarpOutput:
        size = self.nets.warper.size
        local = self.nets.warper(*warper_inputs(batch, size))
        absent = [None] * len(local.flows)
        global_flows = absent
        if "global_net" in self.nets:
            global_flows = self.nets.global_net(rescale(batch.garment_mask, size), local.person)
        maps = [batch.garment, batch.garment_mask, batch.person * batch.worn_mask, batch.worn_mask]
        finest = local.flows[-1].shape[-2:]
        stack = torch.cat([rescale(x, finest) for x in (*maps, batch.skin, batch.hair_and_bottoms)], 1)
        scales = [
            Scale(flow, global_flow, occlusion, *rescale(stack, flow.shape[-2:]).split([4, 4, 2], 1))
            for flow, global_flow, occlusion in zip(local.flows, global_flows, local.occlusion or absent)
        ]
        return WarpOutput(local, scales)

    def terms(self, batch: TryOnBatch, output: WarpOutput) -> Terms:
        total = output.total
        return {
            "l1": lambda: self.compare(F.l1_loss, batch, output),
            "mask": lambda: total(lambda s: F.l1_loss(s.local_mask, s.worn[:, 3:])),
            "global_mask": lambda: total(lambda s: F.l1_loss(s.global_mask, s.worn[:, 3:])),
            "visibility": lambda: total(visibility_loss),
            "consistency": lambda: total(lambda s: F.l1_loss(s.local_mask, s.global_mask.detach())),  # Eq. 4
            "second_order": lambda: total(lambda s: regularisers.second_order(s.flow)),  # Eq. 7
            "preserve": lambda: self.preserve_loss(batch, output),  # Eq. 9; with Eq. 7 it makes NIPR, Eq. 8
            "charbonnier": lambda: total(lambda s: regularisers.charbonnier(s.flow)),
            "total_variation": lambda: total(lambda s: regularisers.total_variation(s.flow)),
        }

    def compare(self, loss: Callable[[Tensor, Tensor], Tensor], batch: TryOnBatch, output: WarpOutput) -> Tensor:
        return output.total(lambda s: loss(s.garment, s.worn[:, :3]))

    def preserve_loss(self, batch: TryOnBatch, output: WarpOutput) -> Tensor:
        source = self.settings["ratio_from"]
        if source not in ("worn", "global"):
            raise WearlabError(f"model.ratio_from must be 'worn' or 'global', not '{source}'.")
        # A tucked-in top has a short visible box, which rewards squeezing; GlobalNet's mask goes on under the waist.
        worn = batch.worn_mask if source == "worn" else output.scales[-1].whole_global_mask.detach()
        r, usable = regularisers.size_ratio(batch.garment_mask, worn)

        def at(s: Scale) -> Tensor:
            garment_and_hidden_part = torch.maximum(s.worn[:, 3:], s.warped[:, 3:].detach())
            return regularisers.preserve(s.flow, r, garment_and_hidden_part * usable.view(-1, 1, 1, 1))

        return output.total(at)

    def pictures(self, batch: TryOnBatch, output: WarpOutput) -> list[Tensor]:
        warped = warp_garment(batch, output.local)
        on_person = torch.lerp(batch.agnostic, warped.garment, warped.mask)
        return [batch.garment, warped.garment, show_mask(warped.hidden), on_person, batch.person]


def visibility_loss(s: Scale) -> Tensor:
    if s.occlusion is None:
        raise WearlabError("model.weights.visibility needs model.networks.warper.occlusion=true.")
    return F.binary_cross_entropy_with_logits(s.occlusion, s.covers[:, :1])
