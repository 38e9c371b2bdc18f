"""Try-on takes the old garment off, and must never leave anyone undressed. This looks at the masks that are pasted."""

import cv2
import numpy as np

from wearlab.io.errors import WearlabError
from wearlab.tryon import labels
from wearlab.tryon.data.agnostic import torso
from wearlab.tryon.photos.framing import Labels

Span = tuple[float, float]

# Across from the middle, in shoulder widths, and down from the shoulders, in torso lengths. Each side of the chest
# counts alone. A vest's neckline and a crop top's hem may cut into its rim, but not into its centre.
CHEST = (((0.12, 0.38), (0.25, 0.48), 0.7), ((0.19, 0.31), (0.32, 0.41), 0.9))  # And the least share that is covered.
WAIST = 0.85
SOME_BOTTOMS = 0.01  # As a share of the frame.
THIGHS = ((-0.6, 0.6), (1.3, 1.7))
LOOSE = 0.6  # How far, in shoulder widths, a person's own garment may hang from their torso and arms.


class Uncovered(WearlabError):
    pass


def _patch(body: Labels, across: Span, down: Span) -> np.ndarray:
    shape = body["parts"].shape
    shoulders, hips = torso(body["pose"], shape)
    top = shoulders.mean(0)
    axes = np.array([shoulders[1] - shoulders[0], hips.mean(0) - top])
    corners = top + np.array([(across[i], down[j]) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]) @ axes
    return cv2.fillPoly(np.zeros(shape, np.uint8), [corners.round().astype(np.int32)], 1) > 0


def chest_is_covered(body: Labels, removed: np.ndarray, covered: np.ndarray, in_front: np.ndarray) -> bool:
    """`body` gives the pose and parts, and the others are HW bool. Hair and arms in front count neither way."""
    exposed = (removed | np.isin(body["parts"], labels.TORSO_PARTS)) & ~in_front
    measured = 0
    for (inner, outer), down, least in CHEST:
        for side in (-1, 1):
            patch = _patch(body, (side * inner, side * outer), down)
            if (seen := patch & exposed).sum() > 0.2 * patch.sum():
                measured += 1
                if covered[seen].mean() < least:
                    return False
    # Where the pose finds no chest, it may be anywhere.
    return bool(measured or (covered & exposed).sum() > 0.7 * exposed.sum())


def skirt(body: Labels) -> np.ndarray:
    """What must stay of the old garment, if no trousers show that could be carried on under it."""
    return below_the_waist(body) & (np.isin(body["parse"], labels.BOTTOMS).mean() < SOME_BOTTOMS)


def below_the_waist(body: Labels) -> np.ndarray:
    return _patch(body, (-9, 9), (WAIST, 9)) & ~np.isin(body["parts"], labels.ARM_PARTS)


def in_a_long_coat(body: Labels) -> bool:
    thighs = _patch(body, *THIGHS)
    return bool((thighs & (body["parse"] == labels.COAT)).sum() > 0.3 * max(thighs.sum(), 0.01 * thighs.size))


def bystanders(body: Labels, old: np.ndarray) -> np.ndarray:
    """Other people's clothes, which the annotator labels like the subject's. `old` is HW bool."""
    shoulders, _ = torso(body["pose"], old.shape)
    span = max(float(np.linalg.norm(shoulders[1] - shoulders[0])), 0.2 * old.shape[1])
    figure = _patch(body, (-0.5, 0.5), (0, 1.3)).astype(np.uint8)
    for shoulder, *arm in zip(shoulders, labels.ELBOWS, labels.WRISTS):
        joints = [body["pose"][joint, :2] * old.shape[::-1] for joint in arm if body["pose"][joint, 2]]
        cv2.polylines(figure, [np.array([shoulder, *joints]).round().astype(np.int32)], False, 1, round(span / 5))
    distance = cv2.distanceTransform(1 - figure, cv2.DIST_L2, 3) / span
    pieces = cv2.connectedComponents(old.astype(np.uint8))[1]
    apart = ~np.isin(pieces, pieces[figure > 0])
    # Where two people touch, what is joined on reaches further from the subject than a loose garment does.
    pieces = cv2.connectedComponents((old & (distance > LOOSE / 2)).astype(np.uint8))[1]
    return old & (apart | np.isin(pieces, pieces[old & (distance > LOOSE)]))
