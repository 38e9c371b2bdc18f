"""Real aligned faces, with and without glasses."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from torch import Tensor

from wearlab.io.errors import WearlabError
from wearlab.io.images import read_rgb, resize
from wearlab.nn.pixels import to_float
from wearlab.training.augment import mirror, relight
from wearlab.training.batch import Batch
from wearlab.training.cache import Arrays, Samples
from wearlab.training.data import Data, Raw
from wearlab.training.randomness import generator, shuffled


@dataclass
class FaceBatch(Batch):
    face: Tensor  # B3HW
    labels: Tensor  # BK class indices


class FaceData(Data):
    """Labels are 1 for a wearer. Training alternates bare faces and wearers, who are few in CelebA."""

    default_layout, default_size = "glasses.faces", 256

    @property
    def quick_to_read(self) -> bool:
        return self.source.aligned

    def read(self, split: str) -> Samples:
        return self.cached(split, self.source.names(split), self.decode, self.size)

    def decode(self, name: str) -> Arrays:
        return {
            "face": self.source.crop(name, self.size),
            "labels": np.array([self.source.faces[name].wears], int),
        }

    @cached_property
    def by_label(self) -> list[np.ndarray]:
        wears = np.array([self.source.faces[name].wears for name in self.samples("train").names])
        if wears.all():
            raise WearlabError(f"{self.source.root} has no bare faces to train on. Add some to bare/.")
        # Without wearers, bare faces take their turns, and a subclass draws glasses on them.
        return [np.flatnonzero(~wears), np.flatnonzero(wears if wears.any() else ~wears)]

    def draw(self, positions: range) -> Arrays:
        indices = []
        for at in positions:
            turn, label = divmod(at, 2)
            pool = self.by_label[label]
            indices.append(pool[shuffled(self.seed, range(turn, turn + 1), len(pool), f"order {label}")[0]])
        return self.samples("train").take(indices)

    def batch(self, raw: Raw) -> FaceBatch:
        if "draws" not in raw:
            return FaceBatch(to_float(raw["face"]), raw["labels"])
        return FaceBatch(
            relight(to_float(mirror(raw["face"], raw["draws"][:, 0] < 0.5)), raw["draws"][:, 1:5]), raw["labels"]
        )


def jitter(face: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size = len(face)
    matrix = cv2.getRotationMatrix2D((size / 2, size * 0.4), rng.normal(0, 3), rng.uniform(0.93, 1.1))
    matrix[:, 2] = matrix[:, 2] + rng.normal(0, 0.015 * size, 2)
    return cv2.warpAffine(face, matrix, (size, size), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


class ConditionData(FaceData):
    """Faces labelled with race, gender and age."""

    default_layout, default_size = "glasses.labelled_faces", 224
    quick_to_read = True

    def decode(self, name: str) -> Arrays:
        face, size = self.source.faces[name], self.size
        return {"face": resize(read_rgb(face.path), (size, size)), "labels": np.array(face.labels)}

    def draw(self, positions: range) -> Arrays:
        raw = Data.draw(self, positions)
        for i, at in enumerate(positions if self.augment else ()):
            raw["face"][i] = jitter(raw["face"][i], generator(self.seed, at, "jitter"))
        return raw
