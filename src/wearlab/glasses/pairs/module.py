"""Training AttGAN and StarGAN to switch the Eyeglasses attribute."""

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.glasses.data.module import FaceBatch
from wearlab.nn.adversarial import gradient_penalty, halves, hinge_critic
from wearlab.training.method import Method, Pictures, Terms


class GlassesAdding(Method):
    """Networks: `editor`. Critics: `critic`, which also says whether a face wears glasses."""

    critic_users = ("adversarial", "label")

    def edit(self, face: Tensor, wears: Tensor) -> Tensor:
        return self.nets.editor(face, wears.float()).image

    def forward(self, batch: FaceBatch) -> Tensor:
        return self.edit(batch.face, 1 - batch.labels)

    def terms(self, batch: FaceBatch, output: Tensor) -> Terms:
        terms: Terms = {}
        if self.critics:
            realness, wears = self.critics.critic(output, 1 - batch.labels)
            terms["adversarial"] = lambda: -realness.mean()
            terms["label"] = lambda: F.binary_cross_entropy_with_logits(wears, 1.0 - batch.labels[:, 0])
        return terms | {
            "reconstruction": lambda: F.l1_loss(self.edit(batch.face, batch.labels), batch.face),  # AttGAN
            "cycle": lambda: F.l1_loss(self.edit(output, batch.labels), batch.face),  # StarGAN
        }

    def critic_terms(self, batch: FaceBatch, output: Tensor) -> Terms:
        critic, count = self.critics.critic, len(output)
        realness, wears = critic(torch.cat([batch.face, output.detach()]), torch.cat([batch.labels, 1 - batch.labels]))
        mix = torch.rand(count, device=self.device)
        return {
            "wasserstein": lambda: realness[count:].mean() - realness[:count].mean(),
            "gradient_penalty": lambda: gradient_penalty(lambda x: critic(x, batch.labels)[0], batch.face, output, mix),
            "adversarial": lambda: hinge_critic(*halves([realness])),
            "label": lambda: F.binary_cross_entropy_with_logits(wears[:count], batch.labels[:, 0].float()),
        }

    def pictures(self, batch: FaceBatch, output: Tensor) -> Pictures:
        return {"face": batch.face, "switched": output}
