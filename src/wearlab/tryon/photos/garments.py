"""Finding a flat garment in a photo, standing it upright, and refusing what is no top."""

import cv2
import numpy as np
from PIL import Image

from wearlab.io.errors import WearlabError
from wearlab.tryon import labels
from wearlab.tryon.photos.framing import Annotate, Frame, Labels, face, person_share

GARMENT_FILL, SPREAD = 0.84, 1.15
PORTRAIT = 0.04  # The share of a frame from which a face is no print on a garment.
TOP, TURNED = 0.55, 0.7  # The least chance at which a garment counts as a top, and as lying sideways or upside down.
TILTS = np.arange(-24, 24.1, 1.5)


class NoTop(WearlabError):
    pass


def tilt(mask: np.ndarray) -> float:
    """The turn that makes it most like its mirror image, if that gains much: shops' garments are uneven too."""
    small = cv2.copyMakeBorder(cv2.resize(mask, (72, 96), interpolation=cv2.INTER_AREA), 16, 16, 28, 28, 0)
    moments = cv2.moments(small)
    centre = (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"])

    def evenness(angle: float) -> float:
        matrix = cv2.getRotationMatrix2D(centre, angle, 1)
        matrix[0, 2] += (small.shape[1] - 1) / 2 - centre[0]
        turned = cv2.warpAffine(small, matrix, small.shape[::-1])
        return float(np.minimum(turned, turned[:, ::-1]).sum() / turned.sum())

    best = float(max(TILTS, key=evenness))
    return best if abs(best) >= 3 and evenness(best) > evenness(0) + 0.012 else 0


def _around(frame: Frame, mask: np.ndarray, angle: float) -> Frame:
    """The frame that a shop would give this garment once it is turned by `angle`, which may be `frame` itself."""
    box, turn = np.array([frame.width, frame.height]), cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2]
    shares = (cv2.findNonZero((mask > 127).astype(np.uint8)).reshape(-1, 2) + 0.5) / mask.shape[::-1]
    points = ((shares - 0.5) * box) @ turn.T
    middle, (width, height) = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0) + 1
    # Sleeves spread on a bed make it far wider than a shop's, whose hang down. Squeezed, they slope as those do.
    aspect = 0.75 * min(width / height, 2) if width > SPREAD * height else 0.75
    needed = max(width / aspect, height)
    if (
        not angle
        and aspect == frame.aspect
        and needed > 0.7 * frame.height
        and (abs(middle) < box * (0.05, 0.12)).all()
    ):
        return frame
    x, y = frame.to_photo(middle @ turn / box + 0.5)
    return Frame.around(x, y, needed / GARMENT_FILL, frame.angle + angle, aspect)


def find_garment(photo: np.ndarray, name: str, annotate: Annotate, given: np.ndarray | None) -> tuple[Frame, Labels]:
    """The frame and its labels. A `given` mask of the whole photo wins over the annotator's."""

    def look(frame: Frame) -> Labels:
        found = annotate(photo, frame)
        if given is not None:
            mask = frame.cut(given, found["parse"].shape, Image.Resampling.BOX, "constant")
            if (face(found) & (mask > 127)).sum() > 2 * PORTRAIT * (mask > 127).sum():  # It would be a top of skin.
                raise _shows_person(name)
            return found | {"garment_mask": mask}
        if face(found).mean() > (0.002 if person_share(found) > 0.03 else PORTRAIT):
            raise _shows_person(name)
        count, pieces, sizes, _ = cv2.connectedComponentsWithStats(found["garment_mask"])
        areas = sizes[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
        return found | {"garment_mask": np.isin(pieces, np.flatnonzero(areas > areas.max() / 5)) * np.uint8(255)}

    frame = Frame.whole(photo)
    found = look(frame)
    for _ in range(2):  # A garment that lies sideways shows its tilt only once it is upright.
        if (found["garment_mask"] > 127).mean() < 0.003:
            break
        quarters = int(found["turn"].argmax()) if found["turn"].max() > TURNED and not frame.angle else 0
        wanted = _around(frame, found["garment_mask"], -90 * quarters or tilt(found["garment_mask"]))
        if wanted == frame or any(part.stop <= part.start for part in wanted.overlap(photo)):
            break
        frame, found = wanted, look(wanted)
        if not quarters:
            break
    if (found["garment_mask"] > 127).mean() < 0.08:
        raise WearlabError(f"No garment was found in {name}. Use a front view of one whole top, laid flat or hung up.")
    return frame, found


def require_a_top(found: Labels, name: str) -> None:
    if found["kind"][0] < TOP:
        other = labels.GARMENT_KINDS[1 + found["kind"][1:].argmax()]
        raise NoTop(
            f"{name} seems to show {other}, and this model puts on only tops. "
            "If it is a top, lay it flat with its sleeves in view, or give its mask with --garment-mask."
        )


def _shows_person(name: str) -> WearlabError:
    return WearlabError(f"{name} shows a person. Give the person first, then a photo of the garment alone.")
