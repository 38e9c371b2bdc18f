"""Training VITON-HD and HR-VITON: each one's first stage, then the image generator on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Unpack

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.nn.adversarial import halves, hinge_critic, hinge_generator, lsgan, lsgan_critic
from wearlab.nn.pixels import rescale
from wearlab.training.method import Method, Pictures, Settings, Terms
from wearlab.tryon.baselines.segments import Conditions, classes, one_hot, show_classes
from wearlab.tryon.baselines.viton_hd import second_order_constraint
from wearlab.tryon.flow import warp
from wearlab.tryon.gc_vton.module import Dressed, Generation
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.regularisers import total_variation


@dataclass
class Fit:
    """One flow's garment and mask, beside the worn ones."""

    garment: Tensor
    mask: Tensor
    worn: Tensor
    worn_mask: Tensor


@dataclass
class Conditioned:
    inputs: tuple[Tensor, Tensor]
    out: Conditions
    truth: Tensor  # S, as classes.
    fits: list[Fit]  # Coarse to fine.

    def total(self, term: Callable[[Fit], Tensor]) -> Tensor:
        """Each flow counts half as much as the next."""
        return torch.stack([term(fit) / 2**back for back, fit in enumerate(reversed(self.fits))]).sum()


class Conditioning(Method):
    """Networks: `warper`, which gives a flow and a segmentation. Critics: `critic`, of segmentations."""

    def __init__(self, occlusion: bool = True, whole_size: bool = True, **method: Unpack[Settings]) -> None:
        """With `occlusion`, losses leave out what the warper hides. Without `whole_size`, flows keep their own size."""
        super().__init__(**method)
        self.occlusion, self.whole_size = occlusion, whole_size

    def forward(self, batch: TryOnBatch) -> Conditioned:
        warper = self.nets.warper
        inputs = warper.inputs(batch)
        out = warper(*inputs)
        worn = rescale(torch.cat([batch.person * batch.worn_mask, batch.worn_mask], 1), warper.size)
        visible = 1 - warper.hidden(out.logits) if self.occlusion else torch.ones_like(worn[:, :1])
        fits = []
        for flow in out.flows:
            size = warper.size if self.whole_size else flow.shape[-2:]
            warped = warp(rescale(flow, size), rescale(inputs[0], size)) * rescale(visible, size)
            fits.append(Fit(*warped.split([3, 1], 1), *rescale(worn, size).split([3, 1], 1)))
        return Conditioned(inputs, out, classes(batch.parse, warper.size), fits)

    def criticise(self, output: Conditioned, *segmentations: Tensor) -> list[Tensor]:
        return self.critics.critic(torch.cat([torch.cat([*output.inputs, x], 1) for x in segmentations]))

    def terms(self, batch: TryOnBatch, output: Conditioned) -> Terms:
        out = output.out
        terms: Terms = {
            "cross_entropy": lambda: F.cross_entropy(out.logits, output.truth),
            "adversarial": lambda: lsgan(self.criticise(output, out.logits.softmax(1)), 1),
            "l1": lambda: self.compare(F.l1_loss, batch, output),
            "mask": lambda: output.total(lambda fit: F.l1_loss(fit.mask, fit.worn_mask)),
            "total_variation": lambda: total_variation(out.flows[-1]),
        }
        if (points := out.points) is not None:
            terms["constraint"] = lambda: second_order_constraint(points)
        return terms

    def compare(self, loss: Callable[[Tensor, Tensor], Tensor], batch: TryOnBatch, output: Conditioned) -> Tensor:
        return output.total(lambda fit: loss(fit.garment, fit.worn))

    def critic_terms(self, batch: TryOnBatch, output: Conditioned) -> Terms:
        real, fake = one_hot(output.truth), output.out.logits.detach().softmax(1)
        return {"adversarial": lambda: lsgan_critic(*halves(self.criticise(output, real, fake)))}

    def constrain(self) -> None:
        if rejector := getattr(self.live.warper, "rejector", None):
            torch._foreach_copy_([*rejector.parameters()], [*self.critics.critic.parameters()])

    def predict(self, batch: TryOnBatch) -> Any:
        return self.nets.warper.warp(batch)

    def pictures(self, batch: TryOnBatch, output: Conditioned) -> Pictures:
        warped = self.nets.warper.finish(batch, output.out)
        return {
            "garment": batch.garment,
            "segmentation": show_classes(output.out.logits.argmax(1), batch.person.shape[-2:]),
            "warped": warped.garment,
            "on the person": torch.lerp(batch.agnostic, warped.garment, warped.mask),
            "target": batch.person,
        }


class Synthesis(Generation):
    """As GC-VTON's generator is trained, but the critic sees the segmentation, and its features are matched."""

    critic_users = unsteady = ("adversarial", "features")

    def criticise(self, output: Dressed, fake: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """One pass over the real images, then the fake ones."""
        groups = output.warped.groups[..., *output.window]  # type: ignore[attr-defined]
        return self.critics.critic(torch.cat([torch.cat([x, groups], 1) for x in (output.real, fake)]))

    def terms(self, batch: TryOnBatch, output: Dressed) -> Terms:
        seen = cache(lambda: self.criticise(output, output.fake))

        def features() -> Tensor:
            gaps = [F.l1_loss(fake, real.detach()) for real, fake in zip(*halves(seen()[1]))]
            return torch.stack(gaps).sum() / len(seen()[0])

        return super().terms(batch, output) | {
            "adversarial": lambda: hinge_generator(halves(seen()[0])[1]),
            "features": features,
        }

    def critic_terms(self, batch: TryOnBatch, output: Dressed) -> Terms:
        return {"adversarial": lambda: hinge_critic(*halves(self.criticise(output, output.fake.detach())[0]))}
