"""What the old garment hid: the photo's own background, the top of the trousers, and skin."""

import cv2
import numpy as np

from wearlab.tryon import labels
from wearlab.tryon.photos.coverage import below_the_waist
from wearlab.tryon.photos.framing import Labels

STUDIO = 232  # The grey of VITON-HD's backdrop.
ROUND = 0.2  # How much darker an arm is at its edge than along its middle.


def blurred(layer: np.ndarray, sigma: float) -> np.ndarray:
    """`sigma` is in 256ths of the height."""
    return cv2.GaussianBlur(layer.astype(np.float32), (0, 0), sigma * len(layer) / 256)


def continued(photo: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The `known` pixels' colours, spread over the rest, with their texture mirrored along each row."""
    spread = np.zeros((*known.shape, 4), np.float32)
    for sigma, trust in ((2, 1.0), (6, 1e-2), (30, 1e-4)):
        spread += trust * blurred(np.dstack([photo * known[..., None], known]), sigma)
    colours = (spread[..., :3] + 1e-9 * STUDIO) / (spread[..., 3:] + 1e-9)
    width = known.shape[1]
    columns = np.arange(width)
    left = np.maximum.accumulate(np.where(known, columns, -3 * width), 1)
    right = np.minimum.accumulate(np.where(known, columns, 4 * width)[:, ::-1], 1)[:, ::-1]
    mirrored = (2 * np.where(columns - left < right - columns, left, right) - columns).clip(0, width - 1)
    return colours + np.take_along_axis((photo - colours) * known[..., None], mirrored[..., None], 1)


def shading(sample: Labels) -> np.ndarray:
    """HW factors for painted skin, which the network leaves flat: arms are round."""
    arms = np.isin(sample["parts"], (*labels.ARM_PARTS, *labels.HAND_PARTS))
    depth = cv2.distanceTransform(arms.astype(np.uint8), cv2.DIST_L2, 3) / (len(arms) / 32)
    facing = np.sqrt(1 - (1 - depth.clip(0, 1)) ** 2)
    return blurred(1 + arms * ROUND * (facing - 0.8), 1)


def under_layer(sample: Labels, painted: np.ndarray, figure: np.ndarray) -> np.ndarray:
    def grown(region: np.ndarray) -> np.ndarray:
        return cv2.dilate(region.astype(np.uint8), np.ones((2 * (len(region) // 170) + 3,) * 2, np.uint8)) > 0

    def over(under: np.ndarray, colours: np.ndarray, share: np.ndarray) -> np.ndarray:
        return under + (colours - under) * share[..., None]

    photo, parse, parts = sample["person"], sample["parse"], sample["parts"]
    colours = continued(photo, ~grown((parse > 0) | (parts > 0)))
    arms = blurred(np.isin(parts, labels.ARM_PARTS) & np.isin(parse, labels.GARMENT), 1.3)
    body = ((np.maximum(figure, arms) - 0.35) / 0.3).clip(0, 1)
    colours = over(colours, painted * shading(sample)[..., None], body)
    if (bottoms := ~grown(~np.isin(parse, labels.BOTTOMS))).any():  # A jacket hid trousers there, never skin.
        trousers = continued(photo.swapaxes(0, 1), bottoms.T).swapaxes(0, 1)
        on_hips = below_the_waist(sample) & ((body > 0) | np.isin(parts, labels.LEG_PARTS))
        colours = over(colours, trousers, blurred(on_hips & ~np.isin(parts, labels.HAND_PARTS), 0.6))
    return colours.round().clip(0, 255).astype(np.uint8)
