"""Whether two photos of one name are a pair: the same picture, with glasses and without."""

from pathlib import Path

import cv2
import numpy as np

from wearlab.io.datasets import attempt_all
from wearlab.io.errors import WearlabError
from wearlab.io.files import file_digest, remembered
from wearlab.io.images import read_thumbnail

SIDE = 48
BAND = 0.45  # The most of a photo's height that glasses take up.
VISIBLE = 16  # A difference in levels of 255 that compression and noise do not reach at this size.
MOST_DIFFERENT = 0.15  # A pair with a shift of a pixel in 128 stays under it; CelebA's strangers start at 0.28.


def disagreement(first: Path, second: Path) -> float:
    """The share of pixels that differ, outside the band of rows that differ most."""
    a, b = (read_thumbnail(path, (SIDE, SIDE)).astype(np.float32) for path in (first, second))
    difference = a - b - np.median(a - b, (0, 1)).clip(-VISIBLE, VISIBLE)  # Editors shift the whole picture's tone.
    rows, band = (np.abs(cv2.blur(difference, (2, 2))).max(2) > VISIBLE).mean(1), round(BAND * SIDE)
    return float(rows.sum() - np.convolve(rows, np.ones(band), "valid").max()) / (SIDE - band)


def true_pairs(namesakes: dict[Path, Path]) -> dict[Path, Path]:
    """Those that agree. Every command that plans a run asks, so the answer is kept until a file changes."""
    if not namesakes:
        return {}
    files = [path for pair in namesakes.items() for path in pair if path.exists()]
    state = [(path, (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path in files]

    def compared() -> list[bool]:
        gaps = attempt_all(lambda pair: disagreement(*pair), list(namesakes.items()), "comparing")
        # One that cannot be read is named when it is decoded.
        return [isinstance(gap, WearlabError) or gap < MOST_DIFFERENT for gap in gaps]

    agree = remembered("twins", [state, file_digest(Path(__file__))], compared)
    return {worn: bare for (worn, bare), same in zip(namesakes.items(), agree, strict=True) if same}
