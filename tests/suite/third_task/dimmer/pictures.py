import numpy as np

from wearlab.io.datasets import SPLITS, DataFolder
from wearlab.io.images import write_image


class Pictures(DataFolder):
    title, expected, demo_module, demo_count = "picture", "lit/ with PNG files.", __name__, 12

    @classmethod
    def recognises(cls, folder):
        return (folder / "lit").is_dir()

    def files(self):
        return sorted(self.root.glob("lit/*.png"))

    def names(self, split):
        return [path.name for path in self.files()[SPLITS.index(split) :: 3]]

    def faults(self):
        return []

    def summary(self):
        return f"{len(self.files())} pictures"


def write(folder, count):
    for number in range(count):
        write_image(
            folder / "lit" / f"{number}.png", np.random.default_rng(number).integers(0, 256, (16, 16, 3), np.uint8)
        )
