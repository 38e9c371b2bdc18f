"""The aligned face: a square with the eyes at fixed places. In CelebA's own pixels it is 128 wide."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

Eyes = Sequence[Sequence[float]] | np.ndarray  # The eye on the picture's left, then the other, as (x, y).

EYES = ((0.35, 0.404), (0.65, 0.404))  # As shares of the square's side.
CHIP_EYES = ((0.318, 0.314), (0.669, 0.314))  # In dlib's face chip with padding 0.25.
CELEBA_SIZE, CELEBA_EYES = (218, 178), ((69.8, 111.7), (108.2, 111.7))


class Window(NamedTuple):
    """A part of the aligned square, as shares of its side."""

    top: float
    bottom: float
    left: float
    right: float

    def slices(self, side: int, down: int = 0, across: int = 0) -> tuple[slice, slice]:
        """Rows and columns, moved by so many pixels."""
        top, bottom, left, right = (int(share * side + 1e-6) for share in self)
        return slice(top + down, bottom + down), slice(left + across, right + across)


EYE_BOX = Window(1 / 4, 5 / 8, 1 / 8, 7 / 8)  # Where glasses sit.
EYE_BAND = Window(1 / 8, 3 / 4, 0, 1)  # With the forehead, the nose and the ears.
# What the critics see. They move it down and across at random, so that no fixed pattern can fool them.
EAR_TO_EAR, TEMPLE_TO_TEMPLE = Window(5 / 32, 21 / 32, 1 / 32, 29 / 32), Window(1 / 6, 5 / 8, 1 / 12, 5 / 6)
eye_box = EYE_BOX.slices


def eye_region(size: int) -> np.ndarray:
    """float32 HW: 1 over the eye box, fading to 0 just outside it."""
    region = np.zeros((size, size), np.float32)
    region[eye_box(size)] = 1
    return (cv2.GaussianBlur(region, (0, 0), size / 40) * 2).clip(0, 1)


def similarity(eyes: Eyes, to: Eyes) -> np.ndarray:
    """The 2×3 rotation, scale and shift that takes one pair of eyes to another. Points count from pixels' edges."""
    a, b = (np.asarray(pair, float) @ [1, 1j] for pair in (eyes, to))
    turn = (b[1] - b[0]) / (a[1] - a[0])
    shift = b[0] - turn * a[0] + (turn - 1) * (0.5 + 0.5j)  # OpenCV counts from pixels' centres.
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def align(photo: np.ndarray, eyes: Eyes, size: int, template: Eyes = EYES) -> np.ndarray:
    """The size×size square in which these eyes stand at `template`."""
    eyes, target = np.asarray(eyes, float), np.asarray(template) * size
    shrink = float(np.linalg.norm(eyes[1] - eyes[0]) / np.linalg.norm(target[1] - target[0]))
    if shrink > 1.5:  # warpAffine does not antialias, so a large face is first cut out and averaged down.
        low = np.maximum(eyes.mean(0) - shrink * size, 0).astype(int)
        high = (eyes.mean(0) + shrink * size).astype(int)
        window = photo[low[1] : high[1], low[0] : high[0]]
        photo = cv2.resize(window, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        eyes = (eyes - low) / shrink
    matrix = similarity(eyes, target)
    return cv2.warpAffine(photo, matrix, (size, size), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def resample(face: np.ndarray, size: int) -> np.ndarray:
    """Down to `size` and back: what a sound photo loses on its way through a small network's crop."""
    return cv2.resize(cv2.resize(face, (size, size), interpolation=cv2.INTER_AREA), face.shape[:2])
