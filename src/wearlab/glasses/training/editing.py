"""Training AttGAN and StarGAN to switch the Eyeglasses attribute, under WGAN-GP."""

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.glasses.training.face_data import FaceBatch
from wearlab.nn.adversarial import gradient_penalty
from wearlab.training.method import Method, Terms


class Editing(Method):
    def edit(self, face: Tensor, wears: Tensor) -> Tensor:
        return self.nets.editor(face, wears.float()).image

    def forward(self, batch: FaceBatch) -> Tensor:
        return self.edit(batch.face, 1 - batch.labels)

    def terms(self, batch: FaceBatch, output: Tensor) -> Terms:
        realness, wears = self.critics.critic(output)
        return {
            "adversarial": lambda: -realness.mean(),
            "label": lambda: F.binary_cross_entropy_with_logits(wears, 1.0 - batch.labels[:, 0]),
            "reconstruction": lambda: F.l1_loss(self.edit(batch.face, batch.labels), batch.face),  # AttGAN
            "cycle": lambda: F.l1_loss(self.edit(output, batch.labels), batch.face),  # StarGAN
        }

    def critic_terms(self, batch: FaceBatch, output: Tensor) -> Terms:
        critic, count = self.critics.critic, len(output)
        realness, wears = critic(torch.cat([batch.face, output.detach()]))
        mix = torch.rand(count, device=self.device)
        return {
            "adversarial": lambda: realness[count:].mean() - realness[:count].mean(),
            "gradient_penalty": lambda: gradient_penalty(lambda x: critic(x)[0], batch.face, output, mix),
            "label": lambda: F.binary_cross_entropy_with_logits(wears[:count], batch.labels[:, 0].float()),
        }

    def pictures(self, batch: FaceBatch, output: Tensor) -> list[Tensor]:
        return [batch.face, output]
