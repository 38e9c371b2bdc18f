"""The detector's data: real faces of both kinds, and crops that are no face."""

import cv2
import numpy as np

from wearlab.glasses.best.detector import NO_FACE, WEARER
from wearlab.glasses.data.module import FaceData, jitter
from wearlab.glasses.geometry import resample
from wearlab.glasses.pairs.frames import random_frame
from wearlab.glasses.pairs.overlays import rendered
from wearlab.training.cache import Arrays
from wearlab.training.randomness import generator


def not_a_face(face: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Noise or clouds, a patch of a photo, or a face far from aligned."""
    size, form = len(face), rng.random()
    if form < 0.25:
        cells = round(size ** rng.random())
        pattern = rng.uniform(0, 255, 3) + rng.normal(0, rng.uniform(0, 90), (cells, cells, rng.choice([1, 3])))
        return cv2.resize(pattern.clip(0, 255).astype(np.uint8), (size, size))
    angle, zoom = (
        (rng.uniform(0, 360), rng.uniform(2.2, 6)) if form < 0.6 else (rng.uniform(60, 300), rng.uniform(0.5, 2))
    )
    if form > 0.85:
        angle, zoom = rng.normal(0, 10), rng.uniform(0.2, 0.45)
    matrix = cv2.getRotationMatrix2D(tuple(rng.uniform(0.1, 0.9, 2) * size), angle, zoom)
    return cv2.warpAffine(face, matrix, (size, size), borderMode=cv2.BORDER_REFLECT)


class DetectorData(FaceData):
    def draw(self, positions: range) -> Arrays:
        raw = super().draw(positions)
        for i, at in enumerate(positions):
            rng, face = generator(self.seed, at, "detector"), raw["face"][i]
            if at % 2 and raw["labels"][i] != WEARER:
                face, raw["labels"][i] = rendered(face, random_frame("train", rng), rng).image, WEARER
            if rng.random() < 0.2:
                face, raw["labels"][i] = not_a_face(face, rng), NO_FACE
            if rng.random() < 0.1:
                face = np.dstack([cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)] * 3)
            raw["face"][i] = jitter(
                resample(face, round(len(face) * rng.uniform(0.5, 1))) if rng.random() < 0.3 else face, rng
            )
        return raw
