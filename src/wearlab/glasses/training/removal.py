"""Training the remover on pairs: Eq. 2. pix2pix is the same step with other networks and weights."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.glasses.blocks import Translation, clamp_rho
from wearlab.glasses.training.data import PairBatch
from wearlab.io.errors import WearlabError
from wearlab.nn.adversarial import halves, lsgan, lsgan_critic
from wearlab.nn.pixels import dilate
from wearlab.training.method import Method, Terms


@dataclass
class Removed:
    fake: Translation  # G₁(x_s)
    same: Translation | None  # G₁(x_t), if a loss needs it.


def cam_loss(fake: Translation, same: Translation, wears: Tensor | float = 1.0) -> Tensor:
    """The auxiliary classifier should fire on the source domain, and not on the target's."""
    if fake.cam is None or same.cam is None:
        raise WearlabError("model.weights.cam needs a generator with a CAM, such as glasses.ugatit. Set it to 0.")
    label = (torch.ones_like(fake.cam).T * wears).T
    return F.binary_cross_entropy_with_logits(fake.cam, label) + F.softplus(same.cam).mean()


def pixel_loss(image: Tensor, target: Tensor, mask: Tensor, focus: float) -> Tensor:
    """L1, with the glasses counted 1 + `focus` times: they are so small a part that plain L1 teaches copying."""
    return ((image - target).abs() * (1 + focus * mask)).mean()


def blend_loss(fake: Translation, source: Tensor, target: Tensor, step: float = 0.15) -> Tensor:
    """Teach a "blend" head where the pair differs by `step`. Left to L1, it closes early and never opens again."""
    if fake.mask is None:
        raise WearlabError("model.weights.blend needs model.networks.generator.output=blend. Set it to 0.")
    changed = ((source - target).abs().amax(1, keepdim=True) / step - 0.2).clamp(0, 1)
    return F.binary_cross_entropy_with_logits(fake.mask, dilate(changed, source.shape[-1] // 64))


class Removal(Method):
    def forward(self, batch: PairBatch) -> Removed:
        generator = self.nets.generator
        needs_same = self.weights.get("identity") or self.weights.get("cam")
        same = generator(batch.target, batch.condition) if needs_same else None
        return Removed(generator(batch.source, batch.condition), same)

    def criticise(self, batch: PairBatch, *images: Tensor) -> list[Tensor]:
        """One pass of D₁ over these images, each with the source's conditions, or the source itself for pix2pix."""
        shown = [torch.cat([batch.source, x], 1) if self.settings["critic_sees_source"] else x for x in images]
        return self.critics.critic(torch.cat(shown), batch.condition.repeat(len(images), 1))

    def terms(self, batch: PairBatch, output: Removed) -> Terms:
        fake, same = output.fake, output.same
        terms: Terms = {
            "adversarial": lambda: lsgan(self.criticise(batch, fake.image), 1),
            "pixel": lambda: pixel_loss(fake.image, batch.target, batch.mask, self.settings["focus"]),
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

    def pictures(self, batch: PairBatch, output: Removed) -> list[Tensor]:
        return [batch.source, output.fake.image, batch.target]
