"""Training GC-VTON: the warping module (Eq. 11), then the generator on it (Eq. 12)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.io.errors import WearlabError
from wearlab.io.runs import Run
from wearlab.nn.adversarial import halves, hinge_critic, hinge_generator
from wearlab.nn.device import channels_last
from wearlab.nn.pixels import rescale, show_mask
from wearlab.training.checkpoints import trained_network
from wearlab.training.method import Method, Terms
from wearlab.tryon import regularisers
from wearlab.tryon.gc_vton.generator import dress
from wearlab.tryon.gc_vton.losses import Scale, WarpOutput, visibility_loss
from wearlab.tryon.inputs import TryOnBatch, warper_inputs
from wearlab.tryon.warper import Warped, run_warper, warp_garment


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


@dataclass
class Dressed:
    warped: Warped
    image: Tensor  # I′
    fake: Tensor  # The window of I′ that VGG and the discriminator see,
    real: Tensor  # and the same window of I^P.


class Generation(Method):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.frozen["warper"] = trained_network(run.needs["warper"], "warper", self.device)

    def forward(self, batch: TryOnBatch) -> Dressed:
        with torch.no_grad():
            warped = run_warper(self.frozen["warper"], batch)
        image = dress(self.nets.generator, batch, warped)
        window: list[slice] = []
        for whole, part in zip(image.shape[-2:], self.settings["window"]):
            spare = max(whole - part, 0)
            # Two draws favour the middle, where the garment is.
            start = int(torch.randint(spare + 1, (2,)).sum()) // 2 if self.training else spare // 2
            window.append(slice(start, start + part))
        fake, real = (channels_last(x[..., window[0], window[1]]) for x in (image, batch.person))
        return Dressed(warped, image, fake, real)

    def terms(self, batch: TryOnBatch, output: Dressed) -> Terms:
        return {
            "l1": lambda: F.l1_loss(output.image, batch.person),
            "adversarial": lambda: hinge_generator(self.critics.critic(output.fake)),
        }

    def compare(self, loss: Callable[[Tensor, Tensor], Tensor], batch: TryOnBatch, output: Dressed) -> Tensor:
        return loss(output.fake, output.real)

    def critic_terms(self, batch: TryOnBatch, output: Dressed) -> Terms:
        both = torch.cat([output.real, output.fake.detach()])
        return {"adversarial": lambda: hinge_critic(*halves(self.critics.critic(both)))}

    def pictures(self, batch: TryOnBatch, output: Dressed) -> list[Tensor]:
        return [batch.garment, batch.agnostic, output.warped.garment, output.image, batch.person]
