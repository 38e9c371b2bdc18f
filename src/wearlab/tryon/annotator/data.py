"""The annotator's data: persons and garments, moved, shrunk and set on other backgrounds, as users' photos are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import cv2
import numpy as np
import torch
from torch import Tensor

from wearlab.io.lists import read_rows
from wearlab.nn.pixels import to_float
from wearlab.training.augment import relight
from wearlab.training.batch import Batch
from wearlab.training.cache import Arrays, Samples
from wearlab.training.data import DataSettings, Folder, Raw
from wearlab.training.randomness import generator
from wearlab.tryon.data.module import TryOnData, mirrored, moved_pose

GARMENT_SHARE = 0.25


@dataclass
class LabelBatch(Batch):
    photo: Tensor  # B3HW
    parse: Tensor  # BHW indices
    parts: Tensor
    garment_mask: Tensor  # B1HW
    pose: Tensor
    garment: Tensor | None  # Outside training: the flat garments, which `garment_mask` then describes.


def background(size: tuple[int, ...], texture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One colour, or clouds with boxes and lines as in a room, or a close-up of cloth."""
    height, width = size[:2]
    form = rng.random()
    if form > 0.85:
        return cv2.resize(texture[height * 2 // 5 : height * 3 // 5, width * 2 // 5 : width * 3 // 5], (width, height))
    cells = int(rng.integers(2, 24))

    def colour() -> np.ndarray:
        return (rng.uniform(20, 255) + rng.normal(0, rng.choice([8, 60]), 3)).clip(0, 255)

    clouds = colour() + rng.normal(0, 3 if form < 0.4 else 30, (cells, cells, rng.choice([1, 3])))
    picture = cv2.resize(clouds.clip(0, 255).astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(0 if form < 0.4 else rng.integers(10)):
        corners = (rng.uniform(-0.3, 1.3, (2, 2)) * (width, height)).astype(int).tolist()
        cv2.rectangle(picture, corners[0], corners[1], colour().tolist(), int(rng.choice([cv2.FILLED, 2, 5])))
    return picture


class AnnotationData(TryOnData):
    def __init__(self, held_out: Folder | None = None, **data: Unpack[DataSettings]) -> None:
        """`held_out` lists training photos to leave out and score apart, such as those with official labels."""
        super().__init__(**data)
        self.listed = held_out

    def held_out(self) -> list[str]:
        stems = {Path(cell).stem for _, cells in read_rows(Path(self.listed)) for cell in cells} if self.listed else ()
        names = (*self.source.names("train"), *self.source.names("val"))
        return [name for name in names if Path(name).name in stems]

    def test_key(self) -> list[object]:
        return [self.size, self.held_out()]

    def read(self, split: str) -> Samples:
        held_out = self.held_out()
        names = held_out if split == "held_out" else [name for name in self.source.names(split) if name not in held_out]
        return self.cached(split, names, self.decode, self.size)

    def decode(self, name: str) -> Arrays:
        return self.source.read(name, tuple(self.size))

    def draw(self, positions: range) -> Arrays:
        raw = super().draw(positions)
        samples = [
            self.scene({field: array[i] for field, array in raw.items()}, generator(self.seed, at, "scene"))
            for i, at in enumerate(positions)
        ]
        return {field: np.stack([sample[field] for sample in samples]) for field in samples[0]}

    def scene(self, sample: Arrays, rng: np.random.Generator) -> Arrays:
        height, width = sample["parse"].shape
        flat = rng.random() < GARMENT_SHARE
        photo = sample["garment" if flat else "person"]
        maps = {
            field: sample[field] * ((field == "garment_mask") == flat) for field in ("parse", "parts", "garment_mask")
        }
        subject = np.maximum(maps["garment_mask"], 255 * ((maps["parse"] > 0) | (maps["parts"] > 0))).astype(np.uint8)
        far = rng.random() < 0.2  # As the search for a person sees them.
        zoom = rng.uniform(0.4, 0.9) if far else rng.uniform(0.88, 1.15)
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 3), zoom)
        matrix[:, 2] = matrix[:, 2] + rng.normal(0, 0.2 if far else 0.03, 2) * (width, height * 0.7)

        def moved(array: np.ndarray, method: int, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
            return cv2.warpAffine(array, matrix, (width, height), flags=method, borderMode=border)

        photo, alpha = (
            moved(photo, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE),
            moved(subject, cv2.INTER_LINEAR) / np.float32(255),
        )
        if far or rng.random() < 0.45:
            other = (
                background(photo.shape, sample["garment"], rng)
                if not flat or rng.random() < 0.8
                else np.full_like(photo, 255)
            )
            photo = cv2.blendLinear(photo, other, alpha, 1 - alpha)
        return {
            "person": photo,
            "pose": moved_pose(sample["pose"] * (not flat), matrix, (height, width)),
            **{field: moved(array, cv2.INTER_NEAREST) for field, array in maps.items()},
        }

    def batch(self, raw: Raw) -> LabelBatch:  # type: ignore[override]
        draws = raw.get("draws")
        raw = raw if draws is None else mirrored(raw, draws[:, 0] < 0.5)
        photo = to_float(raw["person"]) if draws is None else relight(to_float(raw["person"]), draws[:, 1:5])
        mask, garment = raw["garment_mask"][:, None] / 255, to_float(raw["garment"]) if "garment" in raw else None
        return LabelBatch(photo, raw["parse"].to(torch.long), raw["parts"].to(torch.long), mask, raw["pose"], garment)
