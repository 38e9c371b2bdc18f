"""Training the remover on pairs: Eq. 2. pix2pix is the same step with other networks and weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Unpack

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.glasses.blocks import Translation, clamp_rho
from wearlab.glasses.cgan.losses import blend_loss, cam_loss, pixel_loss
from wearlab.glasses.data.paired import PairBatch
from wearlab.nn.adversarial import halves, lsgan, lsgan_critic
from wearlab.training.method import Method, Pictures, Settings, Terms


@dataclass
class Removed:
    fake: Translation  # G₁(x_s)
    same: Translation | None  # G₁(x_t), if a loss needs it.


class Removal(Method):
    """Networks: `generator`. Critics: `critic`."""

    def __init__(self, focus: float = 0, critic_sees_source: bool = False, **method: Unpack[Settings]) -> None:
        """`focus` is the pixel loss's extra weight inside the glasses."""
        super().__init__(**method)
        self.focus, self.critic_sees_source = focus, critic_sees_source

    def forward(self, batch: PairBatch) -> Removed:
        generator = self.nets.generator
        needs_same = self.weights.get("identity") or self.weights.get("cam")
        same = generator(batch.target, batch.condition) if needs_same else None
        return Removed(generator(batch.source, batch.condition), same)

    def criticise(self, batch: PairBatch, *images: Tensor) -> list[Tensor]:
        """One pass of D₁ over these images, each with the source's conditions, or the source itself for pix2pix."""
        shown = [torch.cat([batch.source, x], 1) if self.critic_sees_source else x for x in images]
        return self.critics.critic(torch.cat(shown), batch.condition.repeat(len(images), 1))

    def terms(self, batch: PairBatch, output: Removed) -> Terms:
        fake, same = output.fake, output.same
        terms: Terms = {
            "adversarial": lambda: lsgan(self.criticise(batch, fake.image), 1),
            "pixel": lambda: pixel_loss(fake.image, batch.target, batch.mask, self.focus),
            "blend": lambda: blend_loss(fake, batch.source, batch.target),
        }
        if same is not None:
            terms |= {
                "identity": lambda: F.l1_loss(same.image, batch.target),
                "cam": lambda: cam_loss(fake, same, batch.wears),
            }
        return terms

    def critic_terms(self, batch: PairBatch, output: Removed) -> Terms:
        return {
            "adversarial": lambda: lsgan_critic(
                *halves(self.criticise(batch, batch.target, output.fake.image.detach()))
            )
        }

    def compare(self, loss: Callable[[Tensor, Tensor], Tensor], batch: PairBatch, output: Removed) -> Tensor:
        return loss(output.fake.image, batch.target)

    def constrain(self) -> None:
        clamp_rho(self.nets)

    def predict(self, batch: PairBatch) -> Tensor:
        return self.nets.generator(batch.source, batch.condition).image

    def pictures(self, batch: PairBatch, output: Removed) -> Pictures:
        return {"source": batch.source, "result": output.fake.image, "target": batch.target}
