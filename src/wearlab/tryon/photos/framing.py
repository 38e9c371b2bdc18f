"""Finding the person in a photo of any shape, and framing them 3:4 as VITON-HD does."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from wearlab.io.errors import WearlabError
from wearlab.io.images import Size, resize
from wearlab.tryon import labels

Labels = dict[str, np.ndarray]
Annotate = Callable[[np.ndarray, "Frame"], Labels]

# In VITON-HD, as shares of the frame's height: the neck's place, shoulder width and neck-to-hip length.
NECK_HEIGHT, SHOULDER_WIDTH, TORSO_LENGTH = 0.32, 0.25, 0.44
# How far a frame may be from the one that its pose asks for: across, down, and in size. The photo's own frame may
# differ as VITON-HD's do. One of our choosing must settle, as the warper has seen few people off centre.
AS_SHOT, SETTLED = (0.13, 0.275, 1.3), (0.04, 0.1, 1.2)


@dataclass(frozen=True)
class Frame:
    """In the photo's pixels. It may reach past the photo's edges."""

    left: int
    top: int
    height: int
    angle: float = 0  # In degrees against the clock, by which `cut` turns the photo about the frame's centre.
    aspect: float = 0.75  # Width over height. `cut` squeezes a wider frame to the size asked for.

    @property
    def width(self) -> int:
        return round(self.height * self.aspect)

    @classmethod
    def around(cls, x: float, y: float, height: float, angle: float = 0, aspect: float = 0.75) -> Frame:
        height = max(round(height), 8)
        return cls(round(x - height * aspect / 2), round(y - height / 2), height, angle, aspect)

    @classmethod
    def whole(cls, photo: np.ndarray) -> Frame:
        height, width = photo.shape[:2]
        return cls.around(width / 2, height / 2, max(height, width / 0.75))

    def overlap(self, photo: np.ndarray) -> tuple[slice, slice]:
        height, width = photo.shape[:2]
        return np.s_[
            max(self.top, 0) : min(self.top + self.height, height),
            max(self.left, 0) : min(self.left + self.width, width),
        ]

    def cut(
        self, photo: np.ndarray, size: Size, resample: Image.Resampling = Image.Resampling.BICUBIC, fill: str = "edge"
    ) -> np.ndarray:
        """The frame at `size`. Past the photo, its edge pixels go on, or zeros with `fill` "constant"."""
        if self.angle:
            diagonal = float(np.hypot(1, self.aspect))
            square = Frame.around(self.left + self.width / 2, self.top + self.height / 2, self.height * diagonal, 0, 1)
            side = round(size[0] * diagonal)
            picture, centre = square.cut(photo, (side, side), resample, fill), np.full(2, (side - 1) / 2)
            matrix = cv2.getRotationMatrix2D((0, 0), self.angle, 1) * [[size[1] / size[0] / self.aspect], [1]]
            matrix[:, 2] = (np.array(size[::-1]) - 1) / 2 - matrix[:, :2] @ centre
            return cv2.warpAffine(picture, matrix, size[::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        rows, columns = self.overlap(photo)
        spans = [
            (round((part.start - start) * count / length), round((part.stop - start) * count / length))
            for part, start, length, count in (
                (rows, self.top, self.height, size[0]),
                (columns, self.left, self.width, size[1]),
            )
        ]
        (top, bottom), (left, right) = (
            (min(a, count - 1), max(b, min(a, count - 1) + 1)) for (a, b), count in zip(spans, size)
        )
        inside = resize(photo[rows, columns], (bottom - top, right - left), resample)
        margins = [(top, size[0] - bottom), (left, size[1] - right), (0, 0)]
        return np.pad(inside, margins[: photo.ndim], fill)  # type: ignore[call-overload]

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        """From shares of the frame to the photo's pixels."""
        turn = cv2.getRotationMatrix2D((0, 0), self.angle, 1)[:, :2]
        return ((points - 0.5) * (self.width, self.height)) @ turn + (
            self.left + self.width / 2,
            self.top + self.height / 2,
        )


def person_share(found: Labels) -> float:
    """How much of the frame is a torso, if it has both shoulders."""
    return float(np.isin(found["parts"], (1, 2)).mean()) * bool(found["pose"][list(labels.SHOULDERS), 2].all())


def face(found: Labels) -> np.ndarray:
    return np.isin(found["parse"], labels.FACE_AND_GLASSES)


def _looks_flat(found: Labels) -> bool:
    """The annotator sees patches of garment in walls and faces too. A real one lies whole and even in the picture."""
    mask = found["garment_mask"] > 0
    if mask.mean() <= 0.1 or face(found).mean() > 0.01:
        return False
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    box, border = mask[y : y + height, x : x + width], np.r_[mask[0], mask[-1], mask[:, 0], mask[:, -1]]
    return bool(border.mean() < 0.15 and (box & box[:, ::-1]).sum() > 0.75 * (box | box[:, ::-1]).sum())


def _windows(photo: np.ndarray, shrink: int) -> list[Frame]:
    height, width = photo.shape[:2]
    tall = min(height, width / 0.75) / shrink
    xs, ys = (
        np.linspace(side / 2, extent - side / 2, min(int(np.ceil(2 * extent / side - 1.1)), 12))
        for extent, side in ((width, tall * 0.75), (height, tall))
    )
    return [Frame.around(x, y, tall) for y in ys for x in xs]


def _by_pose(frame: Frame, found: Labels) -> Frame:
    pose = found["pose"]
    points = frame.to_photo(pose[:, :2])
    shoulders = points[list(labels.SHOULDERS)]
    neck, height = shoulders.mean(0), float(np.linalg.norm(shoulders[1] - shoulders[0])) / SHOULDER_WIDTH
    if pose[labels.MID_HIP, 2]:
        height = max((height + float(np.linalg.norm(points[labels.MID_HIP] - neck)) / TORSO_LENGTH) / 2, 0.9 * height)
    # Joints are drawn to where the training photos have them; the torso's pixels less so.
    _, _, sizes, centres = cv2.connectedComponentsWithStats(np.isin(found["parts"], (1, 2)).astype(np.uint8))
    middle = (centres[1 + sizes[1:, cv2.CC_STAT_AREA].argmax(), 0] + 0.5) / found["parts"].shape[1]
    return Frame.around(frame.left + middle * frame.width, neck[1] + (0.5 - NECK_HEIGHT) * height, height)


def _within(frame: Frame, wanted: Frame, leeway: tuple[float, float, float]) -> bool:
    across = abs(wanted.left + wanted.width / 2 - frame.left - frame.width / 2) / frame.height
    zoom = max(wanted.height / frame.height, frame.height / wanted.height)
    return bool(np.less((across, abs(wanted.top - frame.top) / frame.height, zoom), leeway).all())


def find_person(photo: np.ndarray, name: str, annotate: Annotate) -> tuple[Frame, Labels]:
    """The largest person. A photo that is already framed like the training photos keeps its frame."""
    whole = Frame.whole(photo)
    first = annotate(photo, whole)
    frame, found = whole, first
    fits = abs(photo.shape[1] / photo.shape[0] - 0.75) < 0.1
    for shrink in (1, 2):
        if person_share(found) < 0.04 and not (shrink == 1 and fits) and (first["garment_mask"] > 0).mean() < 0.1:
            views = [(frame, found), *((window, annotate(photo, window)) for window in _windows(photo, shrink))]
            frame, found = max(views, key=lambda view: person_share(view[1]) * view[0].height ** 2)
    for _ in range(3):
        if not person_share(found):
            break
        wanted = _by_pose(frame, found)
        if fits and frame == whole and _within(frame, wanted, AS_SHOT):
            break
        # Slide it back over the photo's top or bottom edge, where a body would be cut off.
        spare = photo.shape[0] - wanted.height
        top = int(np.clip(wanted.top, min(0, spare), max(0, spare)))
        wanted = Frame(wanted.left, top if abs(top - wanted.top) < 0.15 * wanted.height else wanted.top, wanted.height)
        if frame != whole and _within(frame, wanted, SETTLED):
            break
        if any(part.stop <= part.start for part in wanted.overlap(photo)):
            break
        closer = annotate(photo, wanted)
        if person_share(closer) < 0.03 < person_share(found) and face(found).any():  # As in a coat that fills it.
            break
        frame, found = wanted, closer
    if person_share(found) < 0.03:
        hint = (
            "It looks like a flat garment: give the person first."
            if _looks_flat(first)
            else "Use a photo of one person, seen from the front, from head to hips."
        )
        raise WearlabError(f"No person was found in {name}. {hint}")
    return frame, found
