"""Training the generator on a frozen warper: Eq. 12."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.io.runs import Run
from wearlab.nn.adversarial import halves, hinge_critic, hinge_generator
from wearlab.nn.device import channels_last
from wearlab.training.checkpoints import trained_network
from wearlab.training.method import Method, Terms
from wearlab.tryon.generator import dress, run_warper
from wearlab.tryon.inputs import TryOnBatch
from wearlab.tryon.warper import Warped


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
