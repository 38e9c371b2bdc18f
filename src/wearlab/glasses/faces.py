"""Everything that needs dlib: finding faces, their eyes, and whose they are."""

import threading
from functools import cache
from typing import Any

import cv2
import numpy as np

from wearlab.glasses.geometry import CHIP_EYES, EYES, align
from wearlab.io import weights
from wearlab.io.errors import Unavailable

Face = tuple[np.ndarray, float]  # The eyes (2×2, in the photo's pixels), and the detector's score.

# The tilts searched, since the detector copes with about 15 degrees either way, and the picture's side for each.
# dlib finds faces from about 70 pixels wide.
USUAL = {0: 1600, 25: 704, -25: 704}
TILTED, FINE = {55: 704, -55: 704, 85: 704, -85: 704}, {0: 4600}
THRESHOLD = -0.4  # Glasses lower the detector's score, so its own threshold of 0 misses wearers.
_lock = threading.Lock()  # dlib's detector keeps state between calls.


def _dlib() -> Any:
    try:
        import dlib
    except ImportError as error:
        raise Unavailable("Finding faces needs dlib. Run `make install`, or pip install '.[faces]'.") from error
    return dlib


@cache
def _finders() -> tuple[Any, Any]:
    return _dlib().get_frontal_face_detector(), _dlib().shape_predictor(str(weights.fetch("dlib_landmarks")))


def find_eyes(photo: np.ndarray, searches: dict[int, int] = USUAL) -> list[Face]:
    """Largest first."""
    detector, predictor = _finders()
    whole, candidates = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), []
    for tilt, side in searches.items():
        scale = min(side / max(whole.shape), 1.3)
        if min(whole.shape) * scale < 32:
            continue
        grey = cv2.resize(
            whole, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        )
        turn = cv2.getRotationMatrix2D((grey.shape[1] / 2, grey.shape[0] / 2), tilt, 1)
        extent = (np.abs(turn[:, :2]) @ grey.shape[::-1]).astype(int) + 32
        turn[:, 2] += (extent - grey.shape[::-1]) / 2
        view = cv2.warpAffine(grey, turn, (int(extent[0]), int(extent[1])))
        with _lock:
            boxes, scores, _ = detector.run(view, 0, THRESHOLD)
        for box, score in zip(boxes, scores):
            corners = np.array([(point.x, point.y, 1) for point in predictor(view, box).parts()], float)
            eyes = np.stack([corners[2:4].mean(0), corners[:2].mean(0)]) @ cv2.invertAffineTransform(turn).T
            candidates.append(((eyes + 0.5) / scale, score))
    faces: list[Face] = []
    for eyes, score in sorted(candidates, key=lambda face: -face[1]):
        inside = ((eyes >= 0) & (eyes < photo.shape[1::-1])).all() and span(eyes) > 8
        if inside and not any(same_face(eyes, seen) for seen, _ in faces):
            faces.append((eyes, score))
    return sorted(faces, key=lambda face: -span(face[0]))


def same_face(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.linalg.norm((one - other).mean(0)) <= 1.3 * max(span(one), span(other)))


def span(eyes: np.ndarray) -> float:
    return float(np.linalg.norm(eyes[1] - eyes[0]))


@cache
def recogniser(download: bool = True) -> Any:
    return _dlib().face_recognition_model_v1(str(weights.fetch("dlib_recognition", download)))


def identity_code(model: Any, face: np.ndarray) -> np.ndarray:
    """dlib's 128 numbers for an aligned face. Two photos of one person lie under about 0.6 apart."""
    return np.array(model.compute_face_descriptor(align(face, np.array(EYES) * len(face), 150, CHIP_EYES)))
