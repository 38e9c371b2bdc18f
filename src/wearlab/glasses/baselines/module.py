"""The unpaired baselines' losses. `generator` takes glasses off, `reverse` puts them on, and each has a critic."""

from dataclasses import dataclass
from typing import Any, Unpack

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wearlab.glasses.blocks import Translation, clamp_rho
from wearlab.glasses.cgan.losses import cam_loss
from wearlab.glasses.data.paired import PairBatch
from wearlab.glasses.geometry import eye_box
from wearlab.nn.adversarial import halves, lsgan, lsgan_critic
from wearlab.training.method import Method, Pictures, Settings, Terms


@dataclass
class Direction:
    forth: Any
    back: Any
    critic: str
    start: Tensor  # Real images of the domain that it leaves,
    goal: Tensor  # and other people's, of the domain that it enters.
    fake: Translation
    codes: tuple[Tensor, ...] = ()  # ERGAN: the content and eye codes of `start`.


def both(values: list[Tensor]) -> Tensor:
    return torch.stack(values).sum()


class ImagePool(nn.Module):
    """CycleGAN's past fakes. They are a buffer, so that checkpoints hold them."""

    images: Tensor

    def __init__(self, count: int, size: int) -> None:
        super().__init__()
        self.register_buffer("images", torch.zeros(count, 3, size, size))

    def forward(self, fakes: Tensor, seen: int) -> Tensor:
        shown = fakes.clone()
        for i, fake in enumerate(fakes):
            if seen + i < len(self.images):
                self.images[seen + i] = fake
            elif torch.rand(()) < 0.5:
                slot = int(torch.randint(len(self.images), ()))
                shown[i] = self.images[slot]
                self.images[slot] = fake
        return shown


class CycleRemoval(Method):
    """CycleGAN, and with a CAM term U-GAT-IT."""

    def __init__(self, pool: int = 0, size: int = 256, **method: Unpack[Settings]) -> None:
        """Each critic keeps a `pool` of past fakes, which are `size` pixels wide."""
        super().__init__(**method)
        self.pools = nn.ModuleDict({name: ImagePool(pool, size) for name in self.critics if pool})

    def routes(self, batch: PairBatch) -> list[tuple[Any, Any, str, Tensor, Tensor]]:
        off, on = self.nets.generator, self.nets.reverse
        return [
            (off, on, "critic", batch.source, batch.target),
            (on, off, "reverse_critic", batch.target, batch.source),
        ]

    def forward(self, batch: PairBatch) -> list[Direction]:
        return [Direction(*route, route[0](route[3], batch.condition)) for route in self.routes(batch)]

    def adversarial(self, batch: PairBatch, output: list[Direction]) -> Tensor:
        return both([lsgan(self.critics[d.critic](d.fake.image, batch.condition), 1) for d in output])

    def terms(self, batch: PairBatch, output: list[Direction]) -> Terms:
        wanted = self.weights.get("identity") or self.weights.get("cam")
        same = [d.forth(d.goal, batch.condition) for d in output] if wanted else []
        return {
            "adversarial": lambda: self.adversarial(batch, output),
            "cycle": lambda: both([F.l1_loss(d.back(d.fake.image, batch.condition).image, d.start) for d in output]),
            "identity": lambda: both([F.l1_loss(s.image, d.goal) for d, s in zip(output, same)]),
            "cam": lambda: both([cam_loss(d.fake, s) for d, s in zip(output, same)]),
        }

    def critic_terms(self, batch: PairBatch, output: list[Direction]) -> Terms:
        def loss(d: Direction) -> Tensor:
            fake = d.fake.image.detach()
            fake = self.pools[d.critic](fake, self.batches_done * len(fake)) if self.pools else fake
            return lsgan_critic(
                *halves(self.critics[d.critic](torch.cat([d.goal, fake]), batch.condition.repeat(2, 1)))
            )

        return {"adversarial": lambda: both([loss(d) for d in output])}

    def constrain(self) -> None:
        clamp_rho(self.nets)

    def predict(self, batch: PairBatch) -> Tensor:
        return self.nets.generator(batch.source, batch.condition).image

    def pictures(self, batch: PairBatch, output: list[Direction]) -> Pictures:
        off, on = output
        return {"source": off.start, "taken off": off.fake.image, "bare": on.start, "put on": on.fake.image}


class EyeSwapRemoval(CycleRemoval):
    """ERGAN: two faces exchange their eye-region codes."""

    def forward(self, batch: PairBatch) -> list[Direction]:
        routes = self.routes(batch)
        # `back` draws the domain of `start`, so it also encodes that domain's eyes.
        codes = [(forth.content(start), back.eyes(start)) for forth, back, _, start, _ in routes]
        output = []
        for route, own, (_, donor) in zip(routes, codes, reversed(codes)):
            forth = route[0]
            output.append(Direction(*route, forth.decode(own[0], donor, route[3]), own))
            if self.training:
                forth.get_buffer("donor").lerp_(donor.detach().float().mean(0), 0.05)
        return output

    def terms(self, batch: PairBatch, output: list[Direction]) -> Terms:
        box = (..., *eye_box(batch.source.shape[-1]))
        redrawn = [d.back.decode(*d.codes, d.start).image for d in output]
        recoded = [d.back.content(d.fake.image) for d in output]
        return {
            "adversarial": lambda: self.adversarial(batch, output),
            "face": lambda: both([F.l1_loss(image, d.start) for d, image in zip(output, redrawn)]),
            "eyes": lambda: both([F.l1_loss(image[box], d.start[box]) for d, image in zip(output, redrawn)]),
            "content": lambda: both([F.l1_loss(code, d.codes[0].detach()) for d, code in zip(output, recoded)]),
            "cycle": lambda: both(
                [
                    F.l1_loss(d.back.decode(code, d.codes[1], d.fake.image).image, d.start)
                    for d, code in zip(output, recoded)
                ]
            ),
        }
