"""Frame types and their outlines. The unit is the distance between the eyes; the origin lies midway between them."""

from dataclasses import dataclass
from itertools import product

import numpy as np

# Half-width, half-height, corner exponent (2 is an ellipse), narrowing toward the cheek, lift of the outer corner.
SHAPES = {
    "round": (0.37, 0.35, 2.0, 0.0, 0.0),
    "oval": (0.40, 0.25, 2.1, 0.0, 0.0),
    "rectangle": (0.42, 0.24, 4.5, 0.04, 0.0),
    "slim": (0.41, 0.18, 3.4, 0.05, 0.01),
    "square": (0.42, 0.35, 4.0, 0.05, 0.0),
    "wayfarer": (0.43, 0.31, 3.2, 0.16, 0.02),
    "aviator": (0.44, 0.38, 2.5, 0.14, -0.07),
    "cat_eye": (0.43, 0.28, 2.6, 0.14, 0.09),
    "oversized": (0.48, 0.42, 2.8, 0.06, 0.0),
    "panto": (0.39, 0.33, 2.3, 0.13, 0.0),
    "hexagon": (0.42, 0.34, 0.0, 0.0, 0.0),
}
BUILDS = {"wire": (0.018, 0.04), "acetate": (0.06, 0.12), "half_rim": (0.04, 0.09)}  # The range of the rim's thickness.
TEST_SHAPES = ("panto", "hexagon")  # No training or validation face ever wears these.


@dataclass(frozen=True)
class FrameType:
    shape: str
    build: str

    def __str__(self) -> str:
        return f"{self.shape}-{self.build}"


def frame_types(split: str) -> list[FrameType]:
    return [
        FrameType(shape, build)
        for shape, build in product(SHAPES, BUILDS)
        if (shape in TEST_SHAPES) == (split == "test")
    ]


def random_frame(split: str, rng: np.random.Generator) -> FrameType:
    types = frame_types(split)
    return types[rng.integers(len(types))]


def lens_outline(shape: str, points: int = 48) -> np.ndarray:
    """P×2 around the centre of the lens on the picture's right, from its outer edge round the bottom and the top."""
    half_width, half_height, exponent, narrowing, lift = SHAPES[shape]
    angle = np.linspace(0, 2 * np.pi, points, endpoint=False)
    if exponent:
        radius = (np.abs(np.cos(angle)) ** exponent + np.abs(np.sin(angle)) ** exponent) ** (-1 / exponent)
    else:
        radius = np.cos(np.pi / 6) / np.cos(angle % (np.pi / 3) - np.pi / 6)
    x, y = radius * np.cos(angle), radius * np.sin(angle)
    return np.stack([half_width * x * (1 - narrowing * (y + 0.4)), half_height * y - lift * x], 1)
