"""The annotator's edges are a few pixels off, which would leave some of the old garment in the picture."""

import cv2
import numpy as np

from wearlab.tryon import labels

BINS = 12
REACH = 1 / 64  # How far from its label, as a share of the height, a piece of the garment is looked for.
NEIGHBOURS = (
    (labels.BACKGROUND,),
    (*labels.SKIN, *labels.FACE_AND_GLASSES),
    labels.HEADWEAR_AND_HAIR,
    (*labels.BOTTOMS, *labels.LEGS_AND_FEET),
)


def claim_remnants(photo: np.ndarray, parse: np.ndarray) -> np.ndarray:
    """Give the garment each pixel joined to it whose colour is far likelier in the garment than in its own label."""
    worn = np.isin(parse, labels.GARMENT).astype(np.uint8)
    distance = cv2.distanceTransform(1 - worn, cv2.DIST_L2, 3) / (REACH * len(parse))
    cells = np.ravel_multi_index(tuple((photo.astype(int) * BINS // 256).transpose(2, 0, 1)), (BINS,) * 3)

    def log_likelihood(region: np.ndarray) -> np.ndarray:
        return np.log(np.bincount(cells[region], minlength=BINS**3) / max(region.sum(), 1) + 1e-3)[cells]

    garment, claimed = log_likelihood(cv2.erode(worn, np.ones((5, 5), np.uint8)) > 0), worn.copy()
    for group in NEIGHBOURS:
        own = np.isin(parse, group)
        if (sure := own & (distance > 0.5)).any():
            claimed |= own & (distance < 1) & (garment - log_likelihood(sure) > 0.5 + 2.5 * distance)
    claimed = np.maximum(cv2.medianBlur(claimed, 3), worn)  # JPEG's ringing would fray the outline.
    pieces = cv2.connectedComponents(claimed)[1]
    claimed = np.isin(pieces, np.unique(pieces[worn > 0])).astype(np.uint8)
    # The last pixel before the waistband is a mix of both, and the new garment will reach over it.
    claimed |= (cv2.dilate(claimed, np.ones((3, 3), np.uint8)) > 0) & np.isin(parse, labels.BOTTOMS)
    return np.where(claimed > worn, labels.TOP, parse).astype(np.uint8)
