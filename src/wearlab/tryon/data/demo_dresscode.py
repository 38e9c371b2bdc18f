"""Procedural people in DressCode's layout and labels, for each of its categories. Joints are in 384×512, as there."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from wearlab.io.datasets import BUILT_IN, ORIGIN_FILE
from wearlab.io.files import write_json, write_text
from wearlab.io.images import write_image
from wearlab.tryon.data.dresscode import CATEGORIES, DRESS, HEAD, PAIRED, PANTS, SKIRT, TRAIN, UNPAIRED, UPPER

SIZE = (512, 384)
# Nose, neck, the right arm and the left, the right leg and the left, eyes and ears.
JOINTS = np.array(
    [(0, 55), (0, 105), (-42, 108), (-62, 180), (-50, 255), (42, 108), (62, 180), (50, 255), (-24, 255), (-27, 360),
     (-28, 465), (24, 255), (27, 360), (28, 465), (-9, 46), (9, 46), (-20, 50), (20, 50)]
)  # fmt: skip


def outline(label: int, rng: np.random.Generator) -> np.ndarray:
    """A garment's corners on the standing figure, whose middle is x = 0."""
    neckline, hem, flare = rng.uniform(108, 150), rng.uniform(320, 450), rng.uniform(55, 80)
    bodice = [(0, neckline), (16, 98), (48, 102), (58, 140), (42, 148)]
    halves: dict[int, Sequence[tuple[float, float]]] = {
        UPPER: [*bodice, (42, 250), (0, 250)],
        DRESS: [*bodice, (38, 230), (flare, hem), (0, hem)],
        SKIRT: [(0, 232), (40, 232), (flare, hem), (0, hem)],
        PANTS: [(0, 232), (40, 232), (48, hem), (8, hem), (0, 285)],
    }
    half = np.array(halves[label])
    return np.vstack([half, half[::-1] * (-1, 1)])


def draw(category: str, rng: np.random.Generator) -> tuple[list[np.ndarray], np.ndarray]:
    """The person, the flat garment, the label map and the DensePose parts; and the joints."""
    person, flat = np.full((*SIZE, 3), 238, np.uint8), np.full((*SIZE, 3), 255, np.uint8)
    atr, parts = np.zeros((2, *SIZE), np.uint8)
    zoom, shift = rng.uniform(0.9, 1), np.array([rng.uniform(165, 219), rng.uniform(0, 15)])
    joints, skin = JOINTS * zoom + shift, (np.array([250, 215, 190]) * rng.uniform(0.4, 1)).tolist()

    def limb(a: int, b: int, width: int, label: int, part: int, colour: list[float] = skin) -> None:
        for canvas, value in ((person, colour), (atr, [label]), (parts, [part])):
            cv2.line(canvas, *joints[[a, b]].astype(int).tolist(), value, width)  # type: ignore[call-overload]

    for arguments in (
        *((8, 9, 34, 13, 9), (11, 12, 34, 12, 10), (9, 10, 26, 13, 13), (12, 13, 26, 12, 14)),
        *((2, 8, 30, HEAD, 2), (5, 11, 30, HEAD, 2), (1, 8, 40, HEAD, 2), (1, 11, 40, HEAD, 2), (0, 1, 22, HEAD, 2)),
        *((2, 3, 20, 15, 16), (5, 6, 20, 14, 15)),
    ):
        limb(*arguments)
    lower = int(rng.choice([PANTS, SKIRT]))
    for label in (DRESS,) if category == "dresses" else (lower, UPPER):
        corners, (base, ink) = outline(label, rng), rng.uniform(20, 220, (2, 3))
        scale = (np.array([300, 420]) / np.ptp(corners, axis=0)).min()
        offset = np.array([192, 256]) - scale * (corners.max(0) + corners.min(0)) / 2
        cloth = np.where(np.arange(SIZE[0])[:, None, None] // rng.integers(20, 50) % 2, base, ink).repeat(SIZE[1], 1)
        mask = cv2.fillPoly(np.zeros(SIZE, np.uint8), [(corners * scale + offset).astype(np.int32)], 1)
        matrix = np.c_[np.eye(2) * zoom / scale, shift - offset * zoom / scale]
        where = cv2.warpAffine(mask, matrix, SIZE[::-1]) > 0
        person[where], atr[where] = cv2.warpAffine(cloth, matrix, SIZE[::-1])[where], label
        if (label == lower) == (category == "lower_body"):
            flat[mask > 0] = cloth[mask > 0]
    for arguments in ((3, 4, 16, 15, 20), (6, 7, 16, 14, 19), (4, 4, 22, 15, 3), (7, 7, 22, 14, 4)):
        limb(*arguments)
    limb(10, 10, 34, 10, 6, [40, 30, 30])
    limb(13, 13, 34, 9, 5, [40, 30, 30])
    limb(14, 15, 44, 2, 23, [70, 50, 30])
    limb(0, 0, 42, HEAD, 23)
    return [person, flat, atr, parts], joints


def write(folder: Path, count: int) -> None:
    """`count` samples in each category."""
    for place, category in enumerate(CATEGORIES):
        root, stems = folder / category, [f"{place * count + number:06d}" for number in range(count)]
        for stem in stems:
            (person, flat, atr, parts), joints = draw(category, np.random.default_rng([2, int(stem)]))
            write_image(root / "images" / f"{stem}_0.jpg", person)
            write_image(root / "images" / f"{stem}_1.jpg", flat)
            write_image(root / "label_maps" / f"{stem}_4.png", Image.fromarray(atr).convert("P"))
            write_image(root / "dense" / f"{stem}_5.png", parts)
            points = [[x, y, 0.9, float(joint)] for joint, (x, y) in enumerate(joints.round().tolist())]
            write_json(root / "keypoints" / f"{stem}_2.json", {"keypoints": [*points[:-1], [-1.0, -1.0, 0.0, -1.0]]})
        train, test = stems[: count * 9 // 10], stems[count * 9 // 10 :]
        for name, people, garments in ((TRAIN, train, train), (PAIRED, test, test), (UNPAIRED, test, test[1:] + test)):
            write_text(root / name, "".join(f"{a}_0.jpg\t{b}_1.jpg\n" for a, b in zip(people, garments)))
        write_json(root / ORIGIN_FILE, {"origin": BUILT_IN})
