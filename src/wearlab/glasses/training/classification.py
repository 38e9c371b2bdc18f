"""Training the two classifiers: the condition network and the judge."""

from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from wearlab.glasses import damage
from wearlab.glasses.conditions import FairFace
from wearlab.glasses.judge import DAMAGED
from wearlab.glasses.training.face_data import FaceBatch, FaceData
from wearlab.io.images import read_rgb, resize
from wearlab.io.runs import Run
from wearlab.nn.build import build
from wearlab.nn.device import freeze
from wearlab.training.cache import Arrays
from wearlab.training.checkpoints import trained_network
from wearlab.training.data import Data
from wearlab.training.method import Method, Terms
from wearlab.training.randomness import generator


class Classification(Method):
    def on_fit_start(self) -> None:
        source = self.trainer.datamodule.source  # type: ignore[attr-defined]
        for nets in (self.nets, self.ema):
            if nets and isinstance(nets["classifier"], FairFace):
                nets["classifier"].races.fill_(len(source.races))

    def forward(self, batch: FaceBatch) -> list[Tensor]:
        return self.nets.classifier.logits(batch.face)

    def terms(self, batch: FaceBatch, output: list[Tensor]) -> Terms:
        return {"labels": lambda: torch.stack([F.cross_entropy(x, y) for x, y in zip(output, batch.labels.T)]).sum()}

    def pictures(self, batch: FaceBatch, output: list[Tensor]) -> list[Tensor]:
        return [batch.face]


def jitter(face: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size = len(face)
    matrix = cv2.getRotationMatrix2D((size / 2, size * 0.4), rng.normal(0, 3), rng.uniform(0.93, 1.1))
    matrix[:, 2] = matrix[:, 2] + rng.normal(0, 0.015 * size, 2)
    return cv2.warpAffine(face, matrix, (size, size), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


class ConditionData(FaceData):
    def decode(self, name: str) -> Arrays:
        face, size = self.source.faces[name], self.settings["size"]
        return {"face": resize(read_rgb(face.path), (size, size)), "labels": np.array(face.labels)}

    def draw(self, positions: range) -> Arrays:
        raw = Data.draw(self, positions)
        raw["face"] = np.stack(
            [jitter(face, generator(self.seed, at, "jitter")) for face, at in zip(raw["face"], positions)]
        )
        return raw


class JudgeData(FaceData):
    """Real bare faces, real wearers, and a third of either damaged. Any may be resampled, which is no damage."""

    def draw(self, positions: range) -> Arrays:
        raw = super().draw(positions)
        for i, at in enumerate(positions):
            rng, face = generator(self.seed, at, "damage"), raw["face"][i]
            if rng.random() < 1 / 3:
                face, raw["labels"][i] = damage.damage(face, str(rng.choice(damage.TRAINED)), rng), DAMAGED
            if rng.random() < 0.5:
                face = damage.resample(face, round(len(face) * rng.uniform(0.5, 1)))
            raw["face"][i] = jitter(face, rng) if rng.random() < 0.7 else face
        return raw


def check_published(run: Run) -> dict[str, Any]:
    """The whole work of glasses/fairface_published: see that the file loads."""
    return {
        "parameters": {"classifier": sum(p.numel() for p in condition_network(run, torch.device("cpu")).parameters())}
    }


def condition_network(run: Run, device: torch.device) -> FairFace:
    if published := run.config["model"].get("published"):
        return freeze(build(published, pretrained=True), device)
    return trained_network(run, "classifier", device)
