"""The annotator's training pictures: persons and garments, moved, shrunk and set down elsewhere, as users' are."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from wearlab.training.cache import Arrays
from wearlab.tryon import labels
from wearlab.tryon.data.module import moved_pose
from wearlab.tryon.data.street import Seen

EXACT = len(Seen)  # In place of a street map's group: the pixel's own parse label and part are known.
UNKNOWN = -1
# A street photo's figure over the height of its frame: from head to thighs as in VITON-HD, or with room around it.
NEAR, FAR = (1.4, 2.0), (0.65, 1.4)


@dataclass
class Scene:
    """Maps that are left out are empty."""

    photo: np.ndarray
    maps: Arrays = field(default_factory=dict)  # parse, parts, garment_mask, and `seen`: a street map's groups.
    pose: np.ndarray | None = None  # None where there is a person whose joints are unknown.
    kind: int = UNKNOWN  # Of a flat garment,
    turn: int = UNKNOWN  # and its quarter turns from upright, against the clock.
    masked: bool = True  # Whether `garment_mask` is known.

    def arrays(self) -> Arrays:
        empty = np.zeros(self.photo.shape[:2], np.uint8)
        maps = {"parse": empty, "parts": empty, "garment_mask": empty, "seen": empty + EXACT} | self.maps
        facts = np.array([self.kind, self.turn, self.masked, self.pose is not None])
        return {"person": self.photo, "pose": NOBODY if self.pose is None else self.pose, "facts": facts, **maps}


NOBODY = np.zeros((labels.JOINTS, 3), np.float32)


def _moved(array: np.ndarray, matrix: np.ndarray, size: tuple[int, ...], photo: bool = False) -> np.ndarray:
    flags, border = (cv2.INTER_LINEAR, cv2.BORDER_REPLICATE) if photo else (cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
    return cv2.warpAffine(array, matrix, (size[1], size[0]), flags=flags, borderMode=border)


def _placing(size: tuple[int, ...], angle: float, zoom: float, shift: np.ndarray) -> np.ndarray:
    matrix = cv2.getRotationMatrix2D((size[1] / 2, size[0] / 2), angle, zoom)
    return matrix + np.c_[np.zeros((2, 2)), shift * (size[1], size[0] * 0.7)]


def _over(photo: np.ndarray, mask: np.ndarray, behind: np.ndarray) -> np.ndarray:
    alpha = cv2.GaussianBlur((mask > 0).astype(np.float32), (3, 3), 0.6)
    return cv2.blendLinear(photo, behind, alpha, 1 - alpha)


def drawn_backdrop(size: tuple[int, ...], texture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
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


def emptied(photo: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """A street or a floor alone: shifted copies of it fill in for what stood or lay there."""
    height, width = subject.shape
    hole: np.ndarray = cv2.dilate(subject.astype(np.uint8), np.ones((height // 30 | 1,) * 2, np.uint8))
    for down, across in ((0, 1 / 2), (0, 1 / 4), (1 / 2, 0), (0, 1 / 8), (1 / 4, 0), (1 / 8, 0), (1 / 16, 1 / 16)):
        shift = (int(down * height), int(across * width))
        photo = cv2.copyTo(np.roll(photo, shift, (0, 1)), hole, photo.copy())
        hole = np.minimum(hole, np.roll(hole, shift, (0, 1)))
    return cv2.copyTo(np.full_like(photo, photo[0, 0]), hole, photo)


def studio_person(sample: Arrays, behind: np.ndarray, rng: np.random.Generator) -> Scene:
    size, far = sample["parse"].shape, rng.random() < 0.25  # Far, as the search for a person sees them.
    zoom = rng.uniform(0.4, 0.9) if far else rng.uniform(0.85, 1.15)
    matrix = _placing(size, rng.normal(0, 4), zoom, rng.normal(0, 0.2 if far else 0.03, 2))
    photo = _moved(sample["person"], matrix, size, photo=True)
    maps = {name: _moved(sample[name], matrix, size) for name in ("parse", "parts")}
    if far or rng.random() < 0.5:
        photo = _over(photo, maps["parse"], behind)
    return Scene(photo, maps, moved_pose(sample["pose"], matrix, (size[0], size[1])))


def street_person(photo: np.ndarray, seen: np.ndarray, size: tuple[int, ...], rng: np.random.Generator) -> Scene:
    left, top, width, height = cv2.boundingRect((seen != Seen.BACKGROUND).astype(np.uint8))
    seen = seen.copy()
    legs = seen[top + height * 5 // 8 :]
    legs[legs == Seen.SKIN] = Seen.LEGWEAR
    frame = max(height, 8) / rng.uniform(*(FAR if rng.random() < 0.2 else NEAR))
    centre = np.array([left + width / 2, min(top + 0.42 * frame, top + height / 2)]) + rng.normal(0, 0.04 * frame, 2)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), rng.normal(0, 3), size[0] / frame)
    matrix[:, 2] = matrix[:, 2] + (size[1] / 2, size[0] / 2) - centre
    smooth = cv2.GaussianBlur(photo, (0, 0), 0.35 * frame / size[0])  # warpAffine does not antialias.
    return Scene(_moved(smooth, matrix, size, photo=True), {"seen": _moved(seen, matrix, size)})


def flat_garment(
    photo: np.ndarray, mask: np.ndarray, kind: int, behind: np.ndarray | None, rng: np.random.Generator
) -> Scene:
    """On `behind`, or where it was photographed. An empty `mask` is unknown."""
    size, turn = mask.shape, int(rng.choice(4, p=[0.79, 0.08, 0.05, 0.08]))
    zoom = (rng.uniform(0.45, 0.8) if rng.random() < 0.15 else rng.uniform(0.8, 1.1)) * (0.8 if turn % 2 else 1)
    matrix = _placing(size, 90 * turn + rng.normal(0, rng.choice([2, 8])), zoom, rng.normal(0, 0.03, 2))
    photo, mask = _moved(photo, matrix, size, photo=True), _moved(mask, matrix, size)
    if behind is not None and mask.any():
        shade = 1 - rng.uniform(0, 0.5) / 255 * cv2.blur(np.roll(mask, rng.integers(-3, 4, 2).tolist(), (0, 1)), (9, 9))
        photo = _over(photo, mask > 127, (behind * shade[..., None]).astype(np.uint8))
    return Scene(photo, {"garment_mask": mask}, NOBODY, kind, turn, bool(mask.any()))
