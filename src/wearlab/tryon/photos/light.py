"""The light on the new garment, from the face and the scene. The old garment has no say, or its colour would leak."""

import cv2
import numpy as np

from wearlab.tryon import labels
from wearlab.tryon.photos.framing import Labels

WHITE, DIMMEST = 245, 0.55
STRENGTH, CAST = 0.6, 0.25  # How much of the scene's dimness, and of its colour, is passed on.


def light_on(sample: Labels) -> np.ndarray:
    """A factor for each colour. It goes by highlights: a mean would take dark skin or a dark wall for dim light."""
    worn = cv2.dilate(np.isin(sample["parse"], labels.GARMENT).astype(np.uint8), np.ones((9, 9), np.uint8))
    if not len(scene := sample["person"][worn == 0]):
        return np.ones(3)
    brightness = scene.mean(1)
    white = (scene[brightness >= np.percentile(brightness, 96)].mean(0) / WHITE).clip(DIMMEST, 1)
    return white.max() ** STRENGTH * (white / white.max()) ** CAST
