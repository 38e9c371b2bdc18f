"""Training a classifier of faces: the condition network, the detector or the judge."""

import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.glasses.cgan.conditions import FairFace
from wearlab.glasses.data.module import FaceBatch
from wearlab.training.method import Method, Pictures, Terms


class Classification(Method):
    def on_fit_start(self) -> None:
        for nets in (self.live, self.ema):
            if self.data and nets and isinstance(nets["classifier"], FairFace):
                nets["classifier"].races.fill_(len(self.data.source.races))

    def forward(self, batch: FaceBatch) -> list[Tensor]:
        return self.nets.classifier.logits(batch.face)

    def terms(self, batch: FaceBatch, output: list[Tensor]) -> Terms:
        return {"labels": lambda: torch.stack([F.cross_entropy(x, y) for x, y in zip(output, batch.labels.T)]).sum()}

    def pictures(self, batch: FaceBatch, output: list[Tensor]) -> Pictures:
        return {"face": batch.face}
