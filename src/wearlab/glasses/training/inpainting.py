"""Training glasses/best: rendered pairs say what lies under glasses, and real wearers what glasses look like."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from wearlab.glasses.blocks import Translation
from wearlab.glasses.training.data import PairBatch, PairData
from wearlab.glasses.training.removal import blend_loss, pixel_loss
from wearlab.nn.adversarial import hinge_critic, hinge_generator
from wearlab.nn.pixels import to_float
from wearlab.training.augment import mirror, relight
from wearlab.training.cache import Arrays, Samples
from wearlab.training.data import Raw
from wearlab.training.method import Method, Terms
from wearlab.training.randomness import shuffled


@dataclass
class WearerBatch(PairBatch):
    wearer: Tensor  # Real wearers, who have no target. There are none outside training, or if the data has none.


class WearerData(PairData):
    @cached_property
    def wearers(self) -> Samples:
        names, size = self.source.names("train", wears=True) if self.settings["wearers"] else [], self.settings["size"]
        return self.cached(names, self.decode_wearer, "wearers", size)

    def decode_wearer(self, name: str) -> Arrays:
        return {"face": self.source.crop(name, self.settings["size"])}

    def setup(self, stage: str) -> None:
        super().setup(stage)
        len(self.wearers)  # Decoded now, so that a bad photo is named before the first step.

    def draw(self, positions: range) -> Arrays:
        raw = super().draw(positions)
        if len(self.wearers):
            raw["wearer"] = self.wearers.take(shuffled(self.seed, positions, len(self.wearers), "wearers"))["face"]
        return raw

    def batch(self, raw: Raw) -> WearerBatch:
        pairs = super().batch(raw)
        wearer = pairs.source[:0]
        if "wearer" in raw:
            draws = raw["draws"][:, 8:]
            wearer = relight(to_float(mirror(raw["wearer"], draws[:, 0] < 0.5)), draws[:, 1:5], 0.1)
        return WearerBatch(**vars(pairs), wearer=wearer)


@dataclass
class Inpainted:
    pairs: Translation
    wearers: Tensor
    fake: list[Tensor]  # The critic's features of both, in that order,
    real: list[Tensor]  # and of the pairs' targets.


def changed_area(after: Tensor, before: Tensor) -> Tensor:
    """Roughly the share of pixels that changed. L1 would make black frames the dearest thing to remove."""
    change = (after - before).abs().mean(1)
    return (change / (change + 0.08)).sum() / max(change.numel(), 1)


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
