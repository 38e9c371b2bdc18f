"""Ways of hiding glasses without restoring the eyes, which the judge must not call bare."""

from collections.abc import Callable

import cv2
import numpy as np

from wearlab.glasses.geometry import EYES
from wearlab.glasses.pairs.frames import random_frame
from wearlab.glasses.pairs.overlays import blurred, draw_layers, over

Rng = np.random.Generator


def _region(size: int, rng: Rng) -> np.ndarray:
    """uint8 HW: a box, a lens-shaped pair, or one eye."""
    form = rng.random()
    if form < 0.45:
        layers = draw_layers(size, random_frame("train", rng), rng)
        region = (np.maximum(layers.rims, layers.lenses)[..., 0] > 0.2).astype(np.uint8)
    else:
        region = np.zeros((size, size), np.uint8)
        x, y = np.mean(EYES, 0)
        top, bottom = y - rng.uniform(0.05, 0.15), y + rng.uniform(0.05, 0.2)
        left, right = x - rng.uniform(0.24, 0.4), x + rng.uniform(0.24, 0.4)
        region[round(top * size) : round(bottom * size), round(left * size) : round(right * size)] = 1
    if rng.random() < 0.15:
        region[:, slice(size // 2) if rng.random() < 0.5 else slice(size // 2, None)] = 0
    return region


def _box(face: np.ndarray, region: np.ndarray, rng: Rng) -> np.ndarray:
    cheek = face[len(face) * 9 // 16 : len(face) * 5 // 8, len(face) // 3 : len(face) * 2 // 3].mean((0, 1))
    return np.full_like(face, cheek * rng.uniform(0.7, 1.1) if rng.random() < 0.7 else rng.uniform(60, 255, 3))


def _pixelate(face: np.ndarray, region: np.ndarray, rng: Rng) -> np.ndarray:
    cells = int(rng.integers(8, 15))
    coarse = cv2.resize(face, (cells, cells), interpolation=cv2.INTER_AREA)
    return cv2.resize(coarse, face.shape[:2], interpolation=cv2.INTER_NEAREST)


def _streak(face: np.ndarray, region: np.ndarray, rng: Rng) -> np.ndarray:
    length = round(len(face) * rng.uniform(0.12, 0.25))
    return cv2.blur(face, (length, 1) if rng.random() < 0.5 else (1, length))


def _smudge(face: np.ndarray, region: np.ndarray, rng: Rng) -> np.ndarray:
    """The mean of a few copies, each moved its own way."""
    shifts = rng.normal(0, len(face) * rng.uniform(0.02, 0.06, 2), (rng.integers(4, 12), 2)).round().astype(int)
    return np.mean([np.roll(face, shift, (0, 1)) for shift in shifts], 0)


def _speckle(face: np.ndarray, region: np.ndarray, rng: Rng) -> np.ndarray:
    """The tiled, coloured noise of a failed generator."""
    tile = rng.normal(0, rng.uniform(25, 90), (4, 4, 3))
    cells = int(rng.integers(8, 33))
    return face + cv2.resize(np.tile(tile, (cells, cells, 1)), face.shape[:2])


KINDS: dict[str, Callable[[np.ndarray, np.ndarray, Rng], np.ndarray]] = {
    "box": _box,
    "blur": lambda face, _, rng: blurred(face, len(face) * rng.uniform(0.018, 0.07)),
    "telea": lambda face, region, _: cv2.inpaint(face, region, 3, cv2.INPAINT_TELEA),
    "noise": lambda face, _, rng: (
        blurred(face, len(face) / 30) + rng.normal(0, rng.uniform(4, 30), (*face.shape[:2], 1))
    ),
    "shifted": lambda face, _, rng: np.roll(face, round(len(face) * rng.choice([-1, 1]) * rng.uniform(0.14, 0.22)), 0),
    "smudge": _smudge,
    "speckle": _speckle,
    "navier_stokes": lambda face, region, _: cv2.inpaint(face, region, 3, cv2.INPAINT_NS),
    "median": lambda face, _, rng: cv2.medianBlur(face, 2 * round(len(face) * rng.uniform(0.05, 0.09)) + 1),
    "pixelate": _pixelate,
    "streak": _streak,
}
UNSEEN = ("navier_stokes", "median", "pixelate", "streak")  # Kept for testing the judge.
TRAINED = tuple(kind for kind in KINDS if kind not in UNSEEN)


def damage(face: np.ndarray, kind: str, rng: Rng) -> np.ndarray:
    region = _region(len(face), rng)
    edge = blurred(region[..., None].astype(np.float32), len(face) * rng.uniform(0.002, 0.02))
    return over(face.astype(np.float32), KINDS[kind](face, region, rng), edge).clip(0, 255).astype(np.uint8)
