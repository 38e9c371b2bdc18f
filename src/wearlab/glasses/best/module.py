"""Training glasses/best: rendered pairs say what lies under glasses, and real wearers what glasses look like."""

from dataclasses import dataclass

import torch
from torch import Tensor

from wearlab.glasses.best.data import WearerBatch
from wearlab.glasses.best.losses import changed_area
from wearlab.glasses.blocks import Translation
from wearlab.glasses.cgan.losses import blend_loss, pixel_loss
from wearlab.nn.adversarial import hinge_critic, hinge_generator
from wearlab.training.method import Method, Terms


@dataclass
class Inpainted:
    pairs: Translation
    wearers: Tensor
    fake: list[Tensor]  # The critic's features of both, in that order,
    real: list[Tensor]  # and of the pairs' targets.


class Inpainting(Method):
    def forward(self, batch: WearerBatch) -> Inpainted:
        count, shift = len(batch.source), torch.rand(2)
        out = self.nets.generator(torch.cat([batch.source, batch.wearer]), batch.condition)
        features: list[list[Tensor]] = [
            self.critics.critic.features(x, shift) if self.critics else [] for x in (out.image, batch.target)
        ]
        return Inpainted(Translation(out.image[:count], out.mask[:count]), out.image[count:], *features)

    def terms(self, batch: WearerBatch, output: Inpainted) -> Terms:
        def features() -> Tensor:
            gaps = [(a[: len(b)] - b).abs().mean() / b.abs().mean() for a, b in zip(output.fake, output.real)]
            return torch.stack(gaps).mean() if gaps else batch.source.new_zeros(())

        return {
            "pixel": lambda: pixel_loss(output.pairs.image, batch.target, batch.mask, self.settings["focus"]),
            "blend": lambda: blend_loss(output.pairs, batch.source, batch.target, self.settings["opaque"]),
            "features": features,
            "adversarial": lambda: hinge_generator(self.critics.critic(output.fake)),
            "keep": lambda: changed_area(output.wearers, batch.wearer),
        }

    def critic_terms(self, batch: WearerBatch, output: Inpainted) -> Terms:
        def adversarial() -> Tensor:
            count, groups = len(batch.target), [output.real, output.fake]
            if self.settings["ghosts"] and len(batch.wearer):
                # Results with some of their glasses put back: the critic learns that a faint frame is a fault too.
                share = torch.rand_like(batch.wearer[:, :1, :1, :1]) * 0.6 + 0.2
                ghosts = torch.lerp(output.wearers.detach(), batch.wearer, share)
                groups.append(self.critics.critic.features(ghosts, torch.rand(2)))
            logits = self.critics.critic([torch.cat(level).detach() for level in zip(*groups)])
            return hinge_critic([x[:count] for x in logits], [x[count:] for x in logits])

        return {"adversarial": adversarial}

    def pictures(self, batch: WearerBatch, output: Inpainted) -> list[Tensor]:
        return [batch.source, output.pairs.image, batch.target]
