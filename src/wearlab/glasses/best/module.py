"""Training glasses/best: rendered pairs say what lies under glasses, and real wearers what glasses look like."""

from dataclasses import dataclass
from typing import Unpack

import torch
from torch import Tensor

from wearlab.glasses.best.data import WearerBatch
from wearlab.glasses.best.losses import changed_area
from wearlab.glasses.blocks import Translation
from wearlab.glasses.cgan.losses import blend_loss, pixel_loss
from wearlab.nn.adversarial import hinge_critic, hinge_generator
from wearlab.training.method import Method, Pictures, Settings, Terms


@dataclass
class Inpainted:
    pairs: Translation
    wearers: Tensor
    fake: list[Tensor]  # The critic's features of both, in that order,
    real: list[Tensor]  # and of the pairs' targets.


class Inpainting(Method):
    """Networks: `generator`. Critics: `critic`, whose frozen features also serve the `features` term."""

    critic_users = ("adversarial", "features")

    def __init__(self, focus: float = 8, ghosts: bool = True, opaque: float = 0.4, **method: Unpack[Settings]) -> None:
        """`focus` is the pixel loss's extra weight in the glasses. A change over `opaque` is redrawn, not corrected."""
        super().__init__(**method)
        self.focus, self.ghosts, self.opaque = focus, ghosts, opaque
        if not self.weights.get("adversarial"):
            self.critic_weights = {}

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
            return torch.stack(gaps).mean()

        return {
            "pixel": lambda: pixel_loss(output.pairs.image, batch.target, batch.mask, self.focus),
            "blend": lambda: blend_loss(output.pairs, batch.source, batch.target, self.opaque),
            "features": features,
            "adversarial": lambda: hinge_generator(self.critics.critic(output.fake)),
            "keep": lambda: changed_area(output.wearers, batch.wearer),
        }

    def critic_terms(self, batch: WearerBatch, output: Inpainted) -> Terms:
        def adversarial() -> Tensor:
            count, groups = len(batch.target), [output.real, output.fake]
            if self.ghosts and len(batch.wearer):
                # Results with some of their glasses put back: the critic learns that a faint frame is a fault too.
                share = torch.rand_like(batch.wearer[:, :1, :1, :1]) * 0.6 + 0.2
                ghosts = torch.lerp(output.wearers.detach(), batch.wearer, share)
                groups.append(self.critics.critic.features(ghosts, torch.rand(2)))
            logits = self.critics.critic([torch.cat(level).detach() for level in zip(*groups)])
            return hinge_critic([x[:count] for x in logits], [x[count:] for x in logits])

        return {"adversarial": adversarial}

    def predict(self, batch: WearerBatch) -> Tensor:
        return self.nets.generator(batch.source, batch.condition).image

    def pictures(self, batch: WearerBatch, output: Inpainted) -> Pictures:
        return {"source": batch.source, "result": output.pairs.image, "target": batch.target}
