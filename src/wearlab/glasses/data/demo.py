"""Procedural faces in CelebA's layout."""

from pathlib import Path

import cv2
import numpy as np

from wearlab.glasses.geometry import CELEBA_EYES, CELEBA_SIZE
from wearlab.glasses.pairs import overlays
from wearlab.glasses.pairs.frames import frame_types
from wearlab.io.files import write_text
from wearlab.io.images import write_image

CROP = np.s_[60:188, 25:153]  # The aligned square, in CelebA's pixels.
PHOTOS_EACH = 3


def draw_labels(rng: np.random.Generator) -> tuple[int, int, int]:
    return int(rng.integers(7)), int(rng.integers(2)), int(rng.integers(9))


def draw_face(labels: tuple[int, int, int], person: np.random.Generator, photo: np.random.Generator) -> np.ndarray:
    """The three labels are only drawing settings here: a tone, a hair length, and grey hair with lines."""
    tone, long_hair, age = labels
    canvas = np.tile(photo.uniform(60, 240, 3), (2 * CELEBA_SIZE[0], 2 * CELEBA_SIZE[1], 1)).astype(np.uint8)
    skin = np.array([250, 215, 190]) * (0.4 + 0.1 * (tone * 3 % 7)) ** np.array([0.8, 1, 1.15])
    hair = np.array([1, 0.7, 0.45]) * person.uniform(25, 120) * (1 - age / 10) + 20 * age
    width, iris, opening = person.uniform(39, 46), person.uniform(20, 130, 3), person.uniform(3.2, 4.6)

    def oval(x: float, y: float, a: float, b: float, colour: np.ndarray, arc: tuple[int, int] | None = None) -> None:
        centre, axes = (round(2 * x), round(2 * y)), (round(2 * a), round(2 * b))
        cv2.ellipse(canvas, centre, axes, 0, *(arc or (0, 360)), colour.tolist(), 4 if arc else -1, cv2.LINE_AA)

    oval(89, 105 + 28 * long_hair, width + 9 + 5 * long_hair, 52 + 30 * long_hair, hair)
    oval(89, 222, 72, 36, photo.uniform(20, 220, 3))
    oval(89, 178, 19, 22, skin * 0.85)
    oval(89, 124, width, 54, skin)
    oval(89 + person.uniform(-12, 12), 72, width - 4, person.uniform(11, 18), hair)
    gaze = photo.uniform(-2, 2)
    for x, y in CELEBA_EYES:
        oval(x, y, 8.5, opening, np.full(3, 240))
        oval(x + gaze, y, 3.8, opening - 0.3, iris)
        oval(x + gaze, y, 1.6, 1.6, np.zeros(3))
        oval(x, y - 7, 10, 4, hair * 0.7, (200, 340))
    for line in range(age // 3):
        oval(89, 98 - 4 * line, 20, 2, skin * 0.85, (200, 340))
    oval(89, 131, 7, 5, skin * 0.72, (20, 160))
    oval(89, 150, person.uniform(11, 16), photo.uniform(2, 7), skin * (0.8, 0.45, 0.45), (10, 170))
    return cv2.resize(canvas, CELEBA_SIZE[::-1], interpolation=cv2.INTER_AREA)


def write(folder: Path, count: int) -> None:
    rows = []
    for number in range(count):
        identity, wears = number // PHOTOS_EACH, number % PHOTOS_EACH == 0
        person, photo = np.random.default_rng([2, identity]), np.random.default_rng([3, number])
        face = draw_face(draw_labels(person), person, photo)
        if wears:
            types = frame_types("train")
            face[CROP] = overlays.rendered(face[CROP].copy(), types[photo.integers(len(types))], photo).image
        name = f"{number + 1:06d}.jpg"
        write_image(folder / "img_align_celeba" / name, face)
        rows.append((name, 1 if wears else -1, identity + 1, {0: 2, 1: 1}.get(identity % 11, 0)))
    attributes = "".join(f"{name} {wears:2d}\n" for name, wears, _, _ in rows)
    write_text(folder / "list_attr_celeba.txt", f"{count}\nEyeglasses\n{attributes}")
    write_text(folder / "identity_CelebA.txt", "".join(f"{name} {identity}\n" for name, _, identity, _ in rows))
    write_text(folder / "list_eval_partition.txt", "".join(f"{name} {split}\n" for name, _, _, split in rows))
