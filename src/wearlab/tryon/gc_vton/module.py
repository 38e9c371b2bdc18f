"""Training GC-VTON: the warping module (Eq. 11), then the generator on it (Eq. 12)."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.io.errors import unknown
from wearlab.nn.adversarial import halves, hinge_critic, hinge_generator
from wearlab.nn.device import channels_last
from wearlab.nn.pixels import rescale, show_mask
from wearlab.training.checkpoints import trained_network
from wearlab.training.data import Folder
from wearlab.training.method import Method, Pictures, Settings, Terms
from wearlab.tryon import regularisers
from wearlab.tryon.gc_vton.generator import dress
from wearlab.tryon.gc_vton.losses import Scale, WarpOutput, visibility_loss
from wearlab.tryon.gc_vton.nipr import integrity, size_ratio
from wearlab.tryon.inputs import TryOnBatch, warper_inputs
from wearlab.tryon.warper import Warped, run_warper, warp_garment


class Warping(Method):
    """Networks: `warper` and, for the consistency loss, `global_net`. It trains FS-VTON's warper too."""

    def __init__(self, ratio_from: str = "worn", enlarge: int = 1, **method: Unpack[Settings]) -> None:
        """NIPR takes h′ and w′ from the "worn" or the "global" mask. Flows are supervised `enlarge` times as large."""
        super().__init__(**method)
        if ratio_from not in ("worn", "global"):
            raise unknown("model.ratio_from", ratio_from, ("worn", "global"))
        self.ratio_from, self.enlarge = ratio_from, enlarge

    def forward(self, batch: TryOnBatch) -> WarpOutput:
        size = self.nets.warper.size
        local = self.nets.warper(*warper_inputs(batch, size))
        global_flows = absent = [None] * len(local.flows)
        if "global_net" in self.nets:
            global_flows = self.nets.global_net(rescale(batch.garment_mask, size), local.person)
        sizes = [[self.enlarge * side for side in flow.shape[-2:]] for flow in local.flows]
        maps = [batch.garment, batch.garment_mask, batch.person * batch.worn_mask, batch.worn_mask]
        maps += [batch.skin, batch.hair_and_bottoms]
        finest, channels = torch.cat([rescale(x, sizes[-1]) for x in maps], 1), [x.shape[1] for x in maps]
        scales = []
        for at, *predicted in zip(sizes, local.flows, global_flows, local.occlusion or absent):
            enlarged: list[Any] = [None if x is None else rescale(x, at) for x in predicted]
            scales.append(Scale(*enlarged, *rescale(finest, at).split(channels, 1)))
        return WarpOutput(local, scales)

    def terms(self, batch: TryOnBatch, output: WarpOutput) -> Terms:
        total = output.total
        return {
            "l1": lambda: self.compare(F.l1_loss, batch, output),
            "mask": lambda: total(lambda s: F.l1_loss(s.local_mask, s.worn_mask)),
            "global_mask": lambda: total(lambda s: F.l1_loss(s.global_mask, s.worn_mask)),
            "visibility": lambda: total(visibility_loss),
            "consistency": lambda: total(lambda s: F.l1_loss(s.local_mask, s.global_mask.detach())),  # Eq. 4
            "second_order": lambda: total(lambda s: regularisers.second_order(s.flow)),  # Eq. 7
            "preserve": lambda: self.preserve_loss(batch, output),  # Eq. 9; with Eq. 7 it makes NIPR, Eq. 8
            "charbonnier": lambda: total(lambda s: regularisers.charbonnier(s.flow)),
            "total_variation": lambda: total(lambda s: regularisers.total_variation(s.flow)),
        }

    def compare(self, loss: Callable[[Tensor, Tensor], Tensor], batch: TryOnBatch, output: WarpOutput) -> Tensor:
        return output.total(lambda s: loss(s.warped, s.worn))

    def preserve_loss(self, batch: TryOnBatch, output: WarpOutput) -> Tensor:
        # A tucked-in top has a short visible box, which rewards squeezing; GlobalNet's mask goes on under the waist.
        worn = batch.worn_mask if self.ratio_from == "worn" else output.scales[-1].whole_global_mask.detach()
        ratio = size_ratio(batch.garment_mask, worn)
        return output.total(lambda s: integrity(s.flow, ratio, s.worn_mask, s.whole_local_mask))

    def predict(self, batch: TryOnBatch) -> Any:
        return run_warper(self.nets.warper, batch)

    def pictures(self, batch: TryOnBatch, output: WarpOutput) -> Pictures:
        warped = warp_garment(batch, output.local)
        return {
            "garment": batch.garment,
            "warped": warped.garment,
            "hidden": show_mask(warped.hidden),
            "on the person": torch.lerp(batch.agnostic, warped.garment, warped.mask),
            "target": batch.person,
        }


@dataclass
class Dressed:
    warped: Warped
    image: Tensor  # I′
    fake: Tensor  # The window of I′ that VGG and the discriminator see,
    real: Tensor  # and the same window of I^P.
    window: list[slice]


class Generation(Method):
    """Networks: `generator`. Critics: `critic`."""

    def __init__(self, warper: Folder, window: Sequence[int] = (512, 384), **method: Unpack[Settings]) -> None:
        """`warper` is a run's folder or a checkpoint. VGG and the discriminator see a `window` of each image."""
        super().__init__(**method)
        self.window, self.needs["warper"] = window, os.path.abspath(warper)  # noqa: PTH100
        self.frozen["warper"] = trained_network(warper, "warper", self.device)

    def forward(self, batch: TryOnBatch) -> Dressed:
        with torch.no_grad():
            warped = run_warper(self.frozen["warper"], batch)
        image = dress(self.nets.generator, batch, warped)
        window: list[slice] = []
        for whole, part in zip(image.shape[-2:], self.window):
            spare = max(whole - part, 0)
            # Two draws favour the middle, where the garment is.
            start = int(torch.randint(spare + 1, (2,)).sum()) // 2 if self.training else spare // 2
            window.append(slice(start, start + part))
        fake, real = (channels_last(x[..., window[0], window[1]]) for x in (image, batch.person))
        return Dressed(warped, image, fake, real, window)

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

    def predict(self, batch: TryOnBatch) -> Tensor:
        return self(batch).image

    def pictures(self, batch: TryOnBatch, output: Dressed) -> Pictures:
        inputs = {"garment": batch.garment, "agnostic": batch.agnostic, "warped": output.warped.garment}
        return {**inputs, "result": output.image, "target": batch.person}
