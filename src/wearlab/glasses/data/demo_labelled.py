"""Procedural faces with labels, in FairFace's layout. None of these people is in the built-in CelebA."""

from pathlib import Path

import numpy as np

from wearlab.glasses.data.demo import draw_face, draw_labels
from wearlab.glasses.data.labelled import AGES, GENDERS, RACES
from wearlab.glasses.geometry import CELEBA_EYES, CHIP_EYES, align
from wearlab.io.files import write_text
from wearlab.io.images import write_image


def write(folder: Path, count: int) -> None:
    for side, numbers in (("train", range(count * 5 // 6)), ("val", range(count * 5 // 6, count))):
        lines = ["file,age,gender,race,service_test"]
        for number in numbers:
            rng, name = np.random.default_rng([4, number]), f"{side}/{number + 1}.jpg"
            race, gender, age = labels = draw_labels(rng)
            write_image(folder / name, align(draw_face(labels, rng, rng), CELEBA_EYES, 112, CHIP_EYES))
            lines.append(f"{name},{AGES[age]},{GENDERS[gender]},{RACES[race]},False")
        write_text(folder / f"fairface_label_{side}.csv", "\n".join(lines) + "\n")
