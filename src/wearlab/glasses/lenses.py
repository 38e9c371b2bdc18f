"""Telling dark lenses, behind which eyes are invented, from clear ones."""

import numpy as np

from wearlab.glasses.geometry import EYES

DARK = 0.45  # Lenses count as dark when what lies just under the eyes has less than this share of the nose's light.


def dark_lenses(face: np.ndarray) -> bool:
    def light(x: float, y: float) -> float:
        row, column, reach = round(y * len(face)), round(x * len(face)), len(face) // 24
        return float(np.median(face[row - reach : row + reach, column - reach : column + reach]))

    return float(np.mean([light(x, y + 0.04) for x, y in EYES])) < DARK * light(0.5, 0.55)
