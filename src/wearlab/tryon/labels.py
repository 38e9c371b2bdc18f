"""VITON-HD's three vocabularies: parse labels, DensePose parts and BODY_25 joints."""

import cv2
import numpy as np

# Parse labels: LIP's, except that 10 is the neck.
BACKGROUND, HAT, HAIR, TOP, TROUSERS, NECK, FACE, LEFT_ARM, RIGHT_ARM = 0, 1, 2, 5, 9, 10, 13, 14, 15
LABELS = 20
DRESS, COAT = 6, 7
GARMENT = (TOP, DRESS, COAT)
ARMS = (LEFT_ARM, RIGHT_ARM)
SKIN = (*ARMS, NECK)
HEADWEAR_AND_HAIR = (HAT, HAIR)
FACE_AND_GLASSES = (FACE, 4)
BOTTOMS = (TROUSERS, 12)
GLOVES = (3,)  # The annotator gives bags and other held things this label too.
LEGS_AND_FEET = (8, 16, 17, 18, 19)
LIP_PALETTE = np.frombuffer(
    bytes.fromhex(
        "000000 800000 fe0000 005500 a90033 fe5500 000055 0077dc 555500 005555 "
        "553300 345680 008000 0000fe 33a9dc 00fefe 55fea9 a9fe55 fefe00 fea900"
    ),
    np.uint8,
).reshape(LABELS, 3)

GARMENT_KINDS = ("a top", "a dress", "trousers or shorts", "a skirt", "shoes", "a hat")  # Of flat photos.

PARTS = 25  # The background and DensePose's 24.
TORSO_PARTS, HAND_PARTS, HEAD_PARTS = (1, 2), (3, 4), (23, 24)
LEG_PARTS, ARM_PARTS = tuple(range(5, 15)), tuple(range(15, 23))
_levels = (255 * np.arange(PARTS) // (PARTS - 1)).astype(np.uint8)
PART_COLOURS = cv2.applyColorMap(_levels[:, None], cv2.COLORMAP_PARULA)[:, 0, ::-1].copy()
PART_COLOURS[0] = 0

JOINTS = 25
NOSE, NECK_JOINT, MID_HIP = 0, 1, 8
SHOULDERS, ELBOWS, WRISTS, HIPS = (2, 5), (3, 6), (4, 7), (9, 12)  # The person's right, then left.
UPPER_JOINTS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12)


def _swapped(count: int, *pairs: tuple[int, int]) -> np.ndarray:
    order = np.arange(count)
    for a, b in pairs:
        order[[a, b]] = b, a
    return order


# What each index becomes in a mirrored photo.
MIRRORED_LABELS = _swapped(LABELS, (14, 15), (16, 17), (18, 19))
MIRRORED_PARTS = _swapped(PARTS, *((k, k + 1) for k in range(3, PARTS, 2)))
MIRRORED_JOINTS = _swapped(
    JOINTS, SHOULDERS, ELBOWS, WRISTS, HIPS, (10, 13), (11, 14), (15, 16), (17, 18), (19, 22), (20, 23), (21, 24)
)


def nearest_colour(picture: np.ndarray, palette: np.ndarray) -> tuple[np.ndarray, float]:
    """The palette index nearest to each pixel, and the share of pixels that are far from every entry."""
    pixels, colours = picture.reshape(-1, 3).astype(np.float32), palette.astype(np.float32)
    distance, index = cv2.batchDistance(pixels, colours, cv2.CV_32F, normType=cv2.NORM_L2, K=1)
    return index.reshape(picture.shape[:2]).astype(np.uint8), float((distance > 40).mean())
